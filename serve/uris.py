"""Reading a photo that a client names, only below the prefixes that the operator allows."""

import os
import re
import stat
from collections.abc import Sequence
from pathlib import PurePath
from urllib.parse import unquote

import httpx2

from ..archive.storage import canonical, is_local, store_for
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
        # httpx2 follows no redirect unless told to.
        self._web = httpx2.Client(timeout=self._limits.request_seconds, headers={"Accept-Encoding": "identity"})

    def read(self, uri: str) -> bytes:
        if is_local(uri):
            return self._read_file(path_of(uri))
        if not self._covers(uri) or _WAY_OUT.search(unquote(_path_of_url(uri))):
            raise Refusal(403, _NOT_ALLOWED)
        return self._download(uri) if uri.startswith("http") else self._read_object(uri)

    def _covers(self, location: str) -> bool:
        return any(location.startswith(prefix.rstrip("/") + "/") for prefix in self.prefixes)

    def _check_size(self, size: int) -> None:
        if size > self._limits.max_bytes:
            raise Refusal(413, f"The file is larger than the limit of {self._limits.max_upload_mb} MB.")

    def _read_file(self, path: str) -> bytes:
        # `..` is refused outright: where it leads would tell the client which folders exist.
        if "\0" in path or not os.path.isabs(path) or ".." in PurePath(path).parts:
            raise Refusal(403, _NOT_ALLOWED)
        if not self._covers(real := os.path.realpath(path)):
            raise Refusal(403, _NOT_ALLOWED)
        try:
            with open(real, "rb", opener=_open_without_links) as file:
                info = os.fstat(file.fileno())
                if not stat.S_ISREG(info.st_mode):
                    raise Refusal(404, _ABSENT)
                self._check_size(info.st_size)
                return file.read(info.st_size)
        except PermissionError as error:
            raise Refusal(403, "The server has no permission to read this file.") from error
        except OSError as error:
            raise Refusal(404, _ABSENT) from error

    def _read_object(self, uri: str) -> bytes:
        store = store_for(uri)
        if not (file := store.stat(uri)):
            raise Refusal(404, _ABSENT)
        self._check_size(file.size)
        return store.read(uri, 0, file.size) if file.size else b""

    def _download(self, url: str) -> bytes:
        data = bytearray()
        try:
            with self._web.stream("GET", url) as response:
                if (code := response.status_code) != 200:
                    ours = 403 if code < 400 else 404 if code < 500 else 503
                    raise Refusal(ours, f"The URL answered {code}{', and redirects are not followed' * (code < 400)}.")
                for chunk in response.iter_raw():
                    data += chunk
                    self._check_size(len(data))
        except httpx2.InvalidURL as error:
            raise Refusal(422, f"The URL is not valid: {error}") from error
        except httpx2.HTTPError as error:
            raise Refusal(503, f"The URL cannot be read: {error}") from error
        return bytes(data)


def _path_of_url(url: str) -> str:
    """Only on the web does a `?` end the path."""
    path = "/" + url.split("/", 3)[3]
    return re.split("[?#]", path)[0] if url.startswith("http") else path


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
