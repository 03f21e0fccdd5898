"""Any other URL that fsspec knows, such as gs://, az://, sftp:// or https://."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import fsspec

from ...errors import PhotoError, PhotorayError, UsageError
from .litter import is_litter
from .store import File, Store, Walk

# File systems agree on no name for "what changes with the bytes".
_STAMPS = ("ETag", "etag", "md5Hash", "mtime", "modify", "last_modified", "Last-Modified", "updated", "created")


def _file(uri: str, info: dict[str, Any]) -> File:
    size = int(info.get("size") or 0)
    return File(uri, size, f"{size}-{next((info[name] for name in _STAMPS if info.get(name)), '')}")


def _reason(error: BaseException) -> str | None:
    """Why a request failed, without the file's own URL; None if the file is simply not there."""
    while isinstance(error, FileNotFoundError):
        # fsspec's HTTP back end raises this for every failure, with the real one as its cause.
        if error.__cause__ is None:
            return None
        error = error.__cause__
    if isinstance(status := getattr(error, "status", None), int):
        return None if status in (404, 410) else f"the server answered {status}"
    if isinstance(error, OSError) and error.errno == errno.ECONNREFUSED:
        return "the connection was refused"
    return str(error) or type(error).__name__


def _unreadable(error: Exception) -> PhotoError:
    return PhotoError(f"cannot be read: {_reason(error) or 'it is no longer there'}", transient=True)


class FsspecStore(Store):
    """Each fsspec back end raises its own exception types, hence the broad catches."""

    def __init__(self, scheme: str) -> None:
        try:
            fsspec.get_filesystem_class(scheme)
        except (ImportError, ValueError) as error:
            raise UsageError(f"Cannot read {scheme}:// URLs: {error}") from error

    def canonical(self, location: str) -> str:
        if urlsplit(location).password:
            raise UsageError(
                "A password in a URL would be stored with every row. Put it in fsspec's configuration instead."
            )
        scheme, rest = location.split("://", 1)
        return f"{scheme.lower()}://{rest.rstrip('/')}"

    def stat(self, uri: str) -> File | None:
        try:
            system, path = fsspec.url_to_fs(uri)
            info = system.info(path)
        except FileNotFoundError as error:
            if _reason(error):
                raise _unreadable(error) from error
            return None
        except Exception as error:
            raise _unreadable(error) from error
        return _file(uri, info) if info["type"] == "file" else None

    def is_folder(self, uri: str) -> bool:
        try:
            system, path = fsspec.url_to_fs(uri)
            return system.isdir(path)
        except Exception as error:
            raise PhotorayError(f"Cannot list {uri}: {_reason(error) or 'it is no longer there'}.") from error

    def walk(self, folder: str, gaps: Walk) -> Iterator[File]:
        try:
            system, root = fsspec.url_to_fs(folder)
            system.invalidate_cache()
            for path, folders, files in system.walk(root, detail=True, on_error="raise"):
                if all(map(is_litter, [*folders, *files])):
                    gaps.empty.append(f"{folder}/{path.removeprefix(root).lstrip('/')}".rstrip("/"))
                for info in files.values():
                    yield _file(f"{folder}/{info['name'].removeprefix(root).lstrip('/')}", info)
        except Exception as error:
            raise PhotorayError(f"Cannot list {folder}: {_reason(error) or 'it is no longer there'}.") from error

    def read(self, uri: str, start: int = 0, length: int | None = None) -> bytes:
        try:
            system, path = fsspec.url_to_fs(uri)
            with system.open(path) as file:
                if start:
                    file.seek(start)
                return file.read(-1 if length is None else length)
        except Exception as error:
            raise _unreadable(error) from error

    @contextmanager
    def fetched(self, uri: str) -> Iterator[Path]:
        with tempfile.NamedTemporaryFile() as copy:
            try:
                system, path = fsspec.url_to_fs(uri)
                system.get_file(path, copy.name)
            except Exception as error:
                raise _unreadable(error) from error
            yield Path(copy.name)

    @contextmanager
    def drafting(self, uri: str) -> Iterator[Path]:
        with tempfile.NamedTemporaryFile() as draft:
            yield Path(draft.name)
            try:
                system, path = fsspec.url_to_fs(uri)
                system.put_file(draft.name, path)
            except Exception as error:
                raise PhotorayError(f"Cannot write {uri}: {error}") from error

    def delete(self, uri: str) -> None:
        system, path = fsspec.url_to_fs(uri)
        system.rm_file(path)
