"""Defaults that the command line and the Python API share."""

import os

from .errors import UsageError

TABLE = "photoray.lance"


def seconds(name: str, default: float) -> float:
    """A duration that the variable PHOTORAY_<name>_SECONDS may override."""
    variable = f"PHOTORAY_{name}_SECONDS"
    text = os.environ.get(variable) or str(default)
    if not text.replace(".", "", 1).isdecimal():
        raise UsageError(f"{variable} must be a number of seconds, not {text!r}.")
    return float(text)
