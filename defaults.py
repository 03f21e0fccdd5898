"""Defaults that the command line and the Python API share."""

import os

from .errors import UsageError

TABLE = "photoray.lance"


def seconds(name: str, default: float) -> float:
    return amount(name, "seconds", default)


def amount(name: str, unit: str, default: float) -> float:
    """One that the variable PHOTORAY_<name>_<unit> may override."""
    variable = f"PHOTORAY_{name}_{unit.upper()}"
    text = os.environ.get(variable) or str(default)
    if not text.replace(".", "", 1).isdecimal():
        raise UsageError(f"{variable} must be a number of {unit}, not {text!r}.")
    return float(text)
