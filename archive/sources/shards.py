"""Shards: files that hold photos, each with the URI `SHARD/MEMBER`."""

import contextlib
import functools
import json
import re
import threading
from collections import OrderedDict
from collections.abc import Iterator

import xxhash

from ...errors import PhotoError
from ..storage import File, store_for
from .tar import Member, ReadRange, scan_tar

_SHARD_END = re.compile(r"\.tar(?=/)", re.IGNORECASE)
_INDEX_FORMAT = 2  # the first left out links
_MEMBERS_IN_MEMORY = 500_000


def shard_splits(uri: str) -> Iterator[tuple[str, str]]:
    """Each way to read a URI as a shard and a member's name. A mere folder may be called `x.tar` too."""
    for found in _SHARD_END.finditer(uri):
        yield uri[: found.end()], uri[found.end() + 1 :]


def shard_of(uri: str) -> str | None:
    return next((shard for shard, _ in shard_splits(uri)), None)


class ShardIndex:
    """Remembers each shard's members, in `folder` too, since finding them again costs a request per member."""

    def __init__(self, folder: str | None = None, writable: bool = False) -> None:
        self._folder, self._writable = folder, writable
        self._recent: OrderedDict[File, dict[str, Member]] = OrderedDict()
        self._recent_members = 0
        self._lock = threading.Lock()

    def _uri(self, shard_uri: str) -> str:
        return f"{self._folder}/{xxhash.xxh3_128_hexdigest(shard_uri.encode())}.json"

    def members(self, shard: File, read: ReadRange | None = None) -> tuple[list[Member], str | None]:
        """The members, and what is wrong with the shard, if anything. `read` replaces the shard's own store."""
        read = read or functools.partial(store_for(shard.uri).read, shard.uri)
        if not self._folder:
            return scan_tar(read)
        store = store_for(self._folder)
        with contextlib.suppress(PhotoError, ValueError):
            stamp, members = json.loads(store.read(self._uri(shard.uri)))
            if stamp == [_INDEX_FORMAT, shard.version]:
                return [Member(*member) for member in members], None
        members, damage = scan_tar(read)
        if self._writable and not damage:
            store.write(self._uri(shard.uri), json.dumps([[_INDEX_FORMAT, shard.version], members]).encode())
        return members, damage

    def member(self, shard: File, name: str, read: ReadRange | None = None) -> Member | None:
        """Any thread may call it, and many that want the same shard scan it once."""
        if (members := self._recent.get(shard)) is None:
            with self._lock:
                if (members := self._recent.get(shard)) is None:
                    members = {member.name: member for member in self.members(shard, read)[0] if member.has_bytes}
                    self._remember(shard, members)
        return members.get(name)

    def _remember(self, shard: File, members: dict[str, Member]) -> None:
        while self._recent and self._recent_members + len(members) > _MEMBERS_IN_MEMORY:
            self._recent_members -= len(self._recent.popitem(last=False)[1])
        self._recent[shard] = members
        self._recent_members += len(members)

    def forget(self, member_uri: str) -> None:
        if self._folder:
            for shard, _ in shard_splits(member_uri):
                store_for(self._folder).delete(self._uri(shard))
