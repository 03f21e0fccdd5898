"""Local disks, S3 and other fsspec file systems behind one interface."""

import functools
import re

from .local import LocalStore
from .store import File, Store, Walk, patience

__all__ = ["File", "Store", "Walk", "canonical", "is_local", "patience", "store_for"]

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")


def _scheme(uri: str) -> str:
    found = _SCHEME.match(uri)
    return found[1].lower() if found else "file"


@functools.cache
def _store(scheme: str) -> Store:
    # Imported late: boto3 and fsspec would add a third of a second to every local run.
    if scheme == "file":
        return LocalStore()
    if scheme in ("s3", "s3a"):
        from .s3 import S3Store

        return S3Store()
    from .other import FsspecStore

    return FsspecStore(scheme)


def store_for(uri: str) -> Store:
    return _store(_scheme(uri))


def is_local(uri: str) -> bool:
    return _scheme(uri) == "file"


def canonical(location: str) -> str:
    """The one spelling under which a file or folder is known."""
    return store_for(location).canonical(location)
