"""Sparing a command the imports that its libraries make just in case, which are a tenth of a small job's time."""

import contextlib
import gc
import sys
from collections.abc import Iterator

# Models are converted in a process of their own.
_unwanted = {"openvino.tools.ovc"}


class _Refuser:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name in _unwanted:
            raise ModuleNotFoundError(name=name)


def lighten() -> None:
    gc.set_threshold(50_000)  # importing makes many objects and no garbage
    sys.meta_path.insert(0, _Refuser())


@contextlib.contextmanager
def without_pandas() -> Iterator[None]:
    """Arrow looks for pandas as Lance is imported, and looks again only if it is asked for a data frame."""
    _unwanted.add("pandas")
    try:
        yield
    finally:
        _unwanted.remove("pandas")
