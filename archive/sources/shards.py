"""The members of tar shards, found from their headers alone."""

import contextlib
import io
import json
import re
import tarfile
from typing import Any, NamedTuple

import xxhash

from ...errors import PhotoError
from ..storage import File, store_for


class Member(NamedTuple):
    name: str
    offset: int
    size: int


def shard_of(uri: str) -> str | None:
    found = re.match(r".*?\.tar(?=/)", uri, re.IGNORECASE | re.DOTALL)
    return found[0] if found else None


class _RangeReader(io.RawIOBase):
    """A file that fetches only the bytes asked for."""

    def __init__(self, uri: str) -> None:
        self._uri, self._position = uri, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (self._position if whence == io.SEEK_CUR else 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = store_for(self._uri).read(self._uri, self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def _scan(shard: File) -> tuple[list[Member], str | None]:
    """The members, and what is wrong with the shard if it ends before its end marker."""
    members: dict[str, Member] = {}
    reader = io.BufferedReader(_RangeReader(shard.uri), 8192)
    with contextlib.suppress(tarfile.TarError), tarfile.open(fileobj=reader, mode="r:", errors="replace") as tar:
        for entry in tar:
            if entry.isreg():
                name = entry.name.removeprefix("./").lstrip("/")
                members[name] = Member(name, entry.offset_data, entry.size)
        reader.seek(tar.offset)
        if reader.read(tarfile.BLOCKSIZE) == bytes(tarfile.BLOCKSIZE):
            return list(members.values()), None
    return list(members.values()), "the tar file is truncated, damaged or compressed"


class ShardIndex:
    """Remembers each shard's members in `folder`, since finding them again costs a request per member."""

    def __init__(self, folder: str | None = None, writable: bool = False) -> None:
        self._folder, self._writable = folder, writable

    def _uri(self, shard_uri: str) -> str:
        return f"{self._folder}/{xxhash.xxh3_128_hexdigest(shard_uri.encode())}.json"

    def members(self, shard: File) -> tuple[list[Member], str | None]:
        if not self._folder:
            return _scan(shard)
        store = store_for(self._folder)
        with contextlib.suppress(PhotoError, ValueError):
            version, members = json.loads(store.read(self._uri(shard.uri)))
            if version == shard.version:
                return [Member(*member) for member in members], None
        members, damage = _scan(shard)
        if self._writable and not damage:
            store.write(self._uri(shard.uri), json.dumps([shard.version, members]).encode())
        return members, damage

    def forget(self, member_uri: str) -> None:
        if self._folder and (shard := shard_of(member_uri)):
            store_for(self._folder).delete(self._uri(shard))
