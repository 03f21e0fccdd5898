"""Any other URL that fsspec knows, such as gs://, az://, sftp:// or https://."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import fsspec

from ...errors import PhotoError, PhotorayError, UsageError
from .store import File, Store, Walk

# File systems agree on no name for "what changes with the bytes".
_STAMPS = ("ETag", "etag", "md5Hash", "mtime", "modify", "last_modified", "Last-Modified", "updated", "created")


def _file(uri: str, info: dict[str, Any]) -> File:
    size = int(info.get("size") or 0)
    return File(uri, size, f"{size}-{next((info[name] for name in _STAMPS if info.get(name)), '')}")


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
        except FileNotFoundError:
            return None
        except Exception as error:
            raise PhotoError(f"cannot be read: {error}", transient=True) from error
        return _file(uri, info) if info["type"] == "file" else None

    def is_folder(self, uri: str) -> bool:
        try:
            system, path = fsspec.url_to_fs(uri)
            return system.isdir(path)
        except Exception as error:
            raise PhotorayError(f"Cannot list {uri}: {error}") from error

    def walk(self, folder: str, gaps: Walk) -> Iterator[File]:
        try:
            system, root = fsspec.url_to_fs(folder)
            system.invalidate_cache()
            for _, _, files in system.walk(root, detail=True, on_error="raise"):
                for info in files.values():
                    yield _file(f"{folder}/{info['name'].removeprefix(root).lstrip('/')}", info)
        except Exception as error:
            raise PhotorayError(f"Cannot list {folder}: {error}") from error

    def read(self, uri: str, start: int = 0, length: int | None = None) -> bytes:
        try:
            system, path = fsspec.url_to_fs(uri)
            with system.open(path) as file:
                if start:
                    file.seek(start)
                return file.read(-1 if length is None else length)
        except Exception as error:
            raise PhotoError(f"cannot be read: {error or type(error).__name__}", transient=True) from error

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
