"""Files on a mounted disk. Their URI is the absolute path."""

import errno
import glob
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote_from_bytes, unquote_to_bytes

from ...errors import PhotoError, PhotorayError
from .litter import TABLE_EXTRAS, is_litter
from .store import File, Store, Walk


def path_of(uri: str) -> str:
    if uri[:7].lower() != "file://":
        return uri
    return os.fsdecode(unquote_to_bytes(uri[7:].removeprefix("localhost")))


def _uri_of(path: str) -> str:
    """A name that is not valid UTF-8 cannot be stored as text, so it becomes an escaped file:// URL."""
    try:
        path.encode()
    except UnicodeEncodeError:
        return "file://" + quote_from_bytes(os.fsencode(path))
    return path


def _file(path: str, info: os.stat_result) -> File:
    return File(path if path.isascii() else _uri_of(path), info.st_size, f"{info.st_size}-{info.st_mtime_ns}")


def _split_at_file(location: str) -> tuple[str, str] | None:
    """The file that a location leads into, such as a tar, and the rest."""
    head = location.rpartition("/")[0]
    while head and not os.path.exists(os.path.expanduser(path_of(head))):
        head = head.rpartition("/")[0]
    return (head, location[len(head) :]) if os.path.isfile(os.path.expanduser(path_of(head))) else None


def _is_table(entries: list[os.DirEntry[str]]) -> bool:
    return {TABLE_EXTRAS, "_versions"} <= {entry.name for entry in entries}


class LocalStore(Store):
    def canonical(self, location: str) -> str:
        path = os.path.expanduser(path_of(location))
        if os.path.isdir(path):
            return _uri_of(os.path.realpath(path))
        folder, name = os.path.split(path)
        # What follows a file's name is no path, and stays as it is.
        if not os.path.isdir(folder) and (parts := _split_at_file(location)) and parts[1].strip("/"):
            return self.canonical(parts[0]) + parts[1]
        # A link to a file keeps its own name: the target's is often a hash, as in git-annex.
        return _uri_of(os.path.normpath(os.path.join(os.path.realpath(folder), name)))

    def stat(self, uri: str) -> File | None:
        path = path_of(uri)
        try:
            info = os.stat(path)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG):
                return None
            raise PhotoError(f"cannot be read: {error.strerror}", transient=True) from error
        return _file(path, info) if stat.S_ISREG(info.st_mode) else None

    def is_folder(self, uri: str) -> bool:
        return os.path.isdir(path_of(uri))

    def is_empty(self, folder: str) -> bool:
        try:
            with os.scandir(path_of(folder)) as entries:
                return all(is_litter(entry.name) for entry in entries)
        except OSError as error:
            raise PhotorayError(f"Cannot list {folder}: {error.strerror}.") from error

    def walk(self, folder: str, gaps: Walk) -> Iterator[File]:
        pending = [path_of(folder)]
        root, visited = pending[0], set(pending)
        while pending:
            current = pending.pop()
            try:
                with os.scandir(current) as scan:
                    entries = list(scan)
            except OSError:
                gaps.unreadable.append(_uri_of(current))
                continue
            if current != root and _is_table(entries):
                continue
            if all(is_litter(entry.name) for entry in entries):
                gaps.empty.append(_uri_of(current))
            for entry in entries:
                try:
                    info = entry.stat()
                except OSError:  # such as a link to a disk that is not mounted
                    gaps.unreadable += {_uri_of(entry.path), _uri_of(os.path.realpath(entry.path))}
                    continue
                if stat.S_ISREG(info.st_mode):
                    yield _file(entry.path, info)
                elif stat.S_ISDIR(info.st_mode):
                    below = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
                    if below not in visited:
                        visited.add(below)
                        pending.append(below)
                        if entry.is_symlink():
                            gaps.linked.append(_uri_of(below))

    def glob(self, base: str, pattern: str) -> Iterator[File]:
        for match in glob.iglob(pattern, root_dir=path_of(base), recursive=True):
            uri = self.canonical(os.path.join(path_of(base), match))
            if file := self.stat(uri):
                yield file
            elif self.is_folder(uri) and not pattern.endswith("**"):
                yield from self.walk(uri, Walk())

    def read(self, uri: str, start: int = 0, length: int | None = None) -> bytes:
        try:
            with open(path_of(uri), "rb") as file:
                if start:
                    file.seek(start)
                return file.read(length)
        except OSError as error:
            raise PhotoError(f"cannot be read: {error.strerror}", transient=True) from error

    @contextmanager
    def fetched(self, uri: str) -> Iterator[Path]:
        yield Path(path_of(uri))

    @contextmanager
    def drafting(self, uri: str) -> Iterator[Path]:
        path = Path(path_of(uri))
        draft = path.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                yield draft
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
        except OSError as error:
            raise PhotorayError(f"Cannot write {uri}: {error.strerror or error}.") from error

    def delete(self, uri: str) -> None:
        Path(path_of(uri)).unlink(missing_ok=True)
