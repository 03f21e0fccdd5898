"""The members of a tar file, found from their headers alone."""

import contextlib
import io
import posixpath
import re
import tarfile
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import quote

ReadRange = Callable[[int, int], bytes]  # from a start and a length
_NOT_UTF8 = re.compile("[\udc80-\udcff]")  # as tarfile decodes such bytes
_LINKS_FOLLOWED = 40


class Member(NamedTuple):
    name: str
    offset: int = -1  # stays so for a link that leads to no file in the tar, and for a sparse file
    size: int = 0

    @property
    def has_bytes(self) -> bool:
        return self.offset >= 0


class _RangeReader(io.RawIOBase):
    """A file that fetches only the bytes asked for."""

    def __init__(self, read: ReadRange) -> None:
        self._read, self._position = read, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (self._position if whence == io.SEEK_CUR else 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._read(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def scan_tar(read: ReadRange) -> tuple[list[Member], str | None]:
    """The members, and what is wrong with the file if it ends before its end marker.

    As in unpacking, a later member replaces one of the same name, and a link has its target's bytes.
    """
    members: dict[str, Member] = {}  # by normalised path
    symlinks: dict[str, str] = {}
    damage = "the tar file is truncated, damaged or compressed"
    reader = io.BufferedReader(_RangeReader(read), 8192)
    with contextlib.suppress(tarfile.TarError), tarfile.open(fileobj=reader, mode="r:", encoding="utf-8") as tar:
        for entry in tar:
            name, path = entry.name.removeprefix("./").lstrip("/"), _normalised(entry.name)
            symlinks.pop(path, None)
            if entry.isreg():
                members[path] = Member(name) if entry.issparse() else Member(name, entry.offset_data, entry.size)
            elif entry.islnk():
                members[path] = members.get(_normalised(entry.linkname), Member(name))._replace(name=name)
            elif entry.issym():
                members[path] = Member(name)
                symlinks[path] = posixpath.normpath(posixpath.join(posixpath.dirname(path), entry.linkname))
        reader.seek(tar.offset)
        if reader.read(tarfile.BLOCKSIZE) == bytes(tarfile.BLOCKSIZE):
            damage = None
    for path in symlinks:
        if target := members.get(_followed(path, symlinks)):
            members[path] = target._replace(name=members[path].name)
    return _with_storable_names(list(members.values())), damage


def _normalised(name: str) -> str:
    return posixpath.normpath(name).lstrip("/")


def _followed(path: str, symlinks: dict[str, str]) -> str:
    for _ in range(_LINKS_FOLLOWED):
        if path not in symlinks:
            break
        path = symlinks[path]
    return path


def _with_storable_names(members: list[Member]) -> list[Member]:
    """A byte that is not UTF-8 becomes `%E9`, or `%25E9` if another member is really called that."""
    taken = {member.name for member in members}
    for index, member in enumerate(members):
        if _NOT_UTF8.search(member.name):
            name = _NOT_UTF8.sub(lambda byte: quote(byte[0], errors="surrogateescape"), member.name)
            while name in taken:
                name = name.replace("%", "%25")
            taken.add(name)
            members[index] = member._replace(name=name)
    return members
