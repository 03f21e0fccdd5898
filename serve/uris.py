"""Reading a photo that a client names, only below the prefixes that the operator allows."""

import contextlib
import functools
import os
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from urllib.parse import unquote

import httpx2

from ..archive.sources.shards import ShardIndex, shard_splits
from ..archive.sources.tar import ReadRange
from ..archive.storage import File, canonical, is_local, store_for
from ..archive.storage.local import path_of
from ..errors import UsageError
from .problems import Refusal
from .settings import Limits

# Not sftp:// and its like, whose servers follow links.
_REMOTE = re.compile(r"(https?|s3|gs|az|abfss?)://[^/?#@\\]+(/[^?#]*)?")
# What a server or fsspec might read as a step up, a separator or a chain to another URL, even after decoding twice.
_WAY_OUT = re.compile(r"/\.\.?(/|;|$)|\\|::|%(2e|2f|5c|25)|[\x00-\x1f\x7f]", re.IGNORECASE)
_NOT_ALLOWED, _ABSENT = "This URI is not below a prefix that the server may read (--allow).", "There is no such file."


class AllowedUris:
    def __init__(self, prefixes: Sequence[str] = (), limits: Limits | None = None) -> None:
        self._limits = limits or Limits()
        self.prefixes = list(map(_checked, prefixes))
        self._shards = ShardIndex()
        # httpx2 follows no redirect unless told to.
        self._web = httpx2.Client(timeout=self._limits.request_seconds, headers={"Accept-Encoding": "identity"})

    def read(self, uri: str) -> bytes:
        for shard, name in shard_splits(uri.partition("?")[0] if _is_web(uri) else uri):
            if (data := self._read_member(shard, name)) is not None:
                return data
        if _is_web(uri):
            return self._download(self._allowed_url(uri))
        with self._opened(uri) as opened:
            if not opened:
                raise Refusal(404, _ABSENT)
            file, read = opened
            self._check_size(file.size)
            return read(0, file.size) if file.size else b""

    def _read_member(self, shard: str, name: str) -> bytes | None:
        """None if there is no such shard. It is the shard that must be allowed: a member's name leads nowhere else."""
        with self._opened(shard) as opened:
            if not opened:
                return None
            file, read = opened
            if not (member := self._shards.member(file, name, read)):
                raise Refusal(404, _ABSENT)
            self._check_size(member.size)
            return read(member.offset, member.size) if member.size else b""

    @contextlib.contextmanager
    def _opened(self, uri: str) -> Iterator[tuple[File, ReadRange] | None]:
        """The file with a way to read it, or None if there is none."""
        if is_local(uri):
            with self._opened_file(path_of(uri)) as opened:
                yield opened
        elif _is_web(self._allowed_url(uri)):
            file = self._web_file(uri)
            yield file and (file, lambda start, length: self._download(uri, range(start, start + length)))
        else:
            store = store_for(uri)
            file = store.stat(uri)
            yield file and (file, functools.partial(store.read, uri))

    def _allowed_url(self, url: str) -> str:
        if not self._covers(url) or _WAY_OUT.search(unquote(_path_of_url(url))):
            raise Refusal(403, _NOT_ALLOWED)
        return url

    def _covers(self, location: str) -> bool:
        return any(location.startswith(prefix.rstrip("/") + "/") for prefix in self.prefixes)

    def _check_size(self, size: int) -> None:
        if size > self._limits.max_bytes:
            raise Refusal(413, f"The file is larger than the limit of {self._limits.max_upload_mb} MB.")

    @contextlib.contextmanager
    def _opened_file(self, path: str) -> Iterator[tuple[File, ReadRange] | None]:
        # `..` is refused outright: where it leads would tell the client which folders exist.
        if "\0" in path or not os.path.isabs(path) or ".." in PurePath(path).parts:
            raise Refusal(403, _NOT_ALLOWED)
        if not self._covers(real := os.path.realpath(path)):
            raise Refusal(403, _NOT_ALLOWED)
        try:
            descriptor = _open_without_links(real, os.O_RDONLY)
        except PermissionError as error:
            raise Refusal(403, "The server has no permission to read this file.") from error
        except OSError:
            yield None
            return
        try:
            info = os.fstat(descriptor)
            file = File(real, info.st_size, f"{info.st_size}-{info.st_mtime_ns}")
            is_ordinary = stat.S_ISREG(info.st_mode)
            yield (file, lambda start, length: os.pread(descriptor, length, start)) if is_ordinary else None
        finally:
            os.close(descriptor)

    @contextlib.contextmanager
    def _requested(self, method: str, url: str, headers: dict[str, str]) -> Iterator[httpx2.Response]:
        try:
            with self._web.stream(method, url, headers=headers) as response:
                yield response
        except httpx2.InvalidURL as error:
            raise Refusal(422, f"The URL is not valid: {error}") from error
        except httpx2.HTTPError as error:
            raise Refusal(503, f"The URL cannot be read: {error}") from error

    def _web_file(self, url: str) -> File | None:
        with self._requested("HEAD", url, {}) as response:
            if response.status_code != 200:
                return None
            size = response.headers.get("Content-Length", "")
            stamp = response.headers.get("ETag") or response.headers.get("Last-Modified")
            return File(url, int(size) if size.isdecimal() else 0, f"{size}-{stamp}")

    def _download(self, url: str, part: range | None = None) -> bytes:
        data = bytearray()
        headers = {"Range": f"bytes={part.start}-{part.stop - 1}"} if part else {}
        with self._requested("GET", url, headers) as response:
            code = response.status_code
            if part and code == 416:  # past the end
                return b""
            if part and code == 200:
                raise Refusal(503, "The web server cannot send part of a file, which reading from a shard needs.")
            if code != (206 if part else 200):
                if code < 400:
                    raise Refusal(403, f"The URL answered {code}, and redirects are not followed.")
                raise Refusal(404 if code < 500 else 503, f"The URL answered {code}.")
            for chunk in response.iter_raw():
                data += chunk
                self._check_size(len(data))
        return bytes(data[: len(part)] if part else data)


def _is_web(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def _path_of_url(url: str) -> str:
    """Only on the web does a `?` end the path."""
    path = "/" + url.split("/", 3)[3]
    return re.split("[?#]", path)[0] if _is_web(url) else path


def _checked(prefix: str) -> str:
    if is_local(prefix) and not os.path.isdir(os.path.expanduser(path_of(prefix))):
        raise UsageError(f"Cannot allow {prefix!r}: there is no such folder.")
    if not is_local(prefix) and not _REMOTE.fullmatch(prefix):
        raise UsageError(f"Cannot allow {prefix!r}. Give a folder, or an s3, gs, az or http(s) URL with no query.")
    return canonical(prefix)


def _open_without_links(path: str, flags: int) -> int:
    """Step by step, so that a link put in after the path was checked is not followed. A pipe does not block it."""
    descriptor = os.open("/", os.O_RDONLY)
    *folders, name = PurePath(path).parts[1:]
    try:
        for folder in folders:
            above = descriptor
            descriptor = os.open(folder, getattr(os, "O_PATH", 0) | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=above)
            os.close(above)
        return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
    finally:
        os.close(descriptor)
