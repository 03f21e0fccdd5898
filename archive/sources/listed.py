"""One photo's place, and how to find that from its URI alone."""

from typing import NamedTuple

from ...errors import PhotoError
from ..decoding.photo import check_bytes
from ..storage import File, store_for
from .shards import ShardIndex, shard_splits
from .tar import Member

NO_SUCH_FILE = "there is no such file"
_SHARDS = ShardIndex()  # for callers that have no table to keep an index in


class Listed(NamedTuple):
    uri: str
    size: int
    version: str
    id: str | None = None
    shard: str | None = None  # with `offset`, where a member's bytes lie
    offset: int = 0
    problem: str | None = None  # why it cannot be read for now, where listing already showed that

    @classmethod
    def in_shard(cls, shard: File, member: Member) -> "Listed":
        return cls(f"{shard.uri}/{member.name}", member.size, shard.version, None, shard.uri, member.offset)

    def read(self) -> bytes:
        if self.problem:
            raise PhotoError(self.problem, transient=True)
        check_bytes(self.size)
        if self.shard:
            return store_for(self.shard).read(self.shard, self.offset, self.size) if self.size else b""
        # One that was made from a table's row does not say whether it lies in a shard.
        member = locate_member(self.uri)
        return member.read() if member else store_for(self.uri).read(self.uri)


def locate(uri: str, own_id: str | None = None, shards: ShardIndex | None = None) -> Listed:
    """A file, or a member of a shard, that was named rather than found."""
    if member := locate_member(uri, shards):
        return member._replace(id=own_id)
    try:
        file = store_for(uri).stat(uri)
    except PhotoError as error:
        return Listed(uri, 0, "", own_id, problem=str(error))
    return Listed(*file, own_id) if file else Listed(uri, 0, "", own_id, problem=NO_SUCH_FILE)


def locate_member(uri: str, shards: ShardIndex | None = None) -> Listed | None:
    """None unless the URI names a member of a shard."""
    for shard_uri, name in shard_splits(uri):
        try:
            shard = store_for(shard_uri).stat(shard_uri)
        except PhotoError:  # it may be a prefix, about which S3 need not answer; the caller tries the whole URI
            continue
        try:
            if shard and (member := (shards or _SHARDS).member(shard, name)):
                return Listed.in_shard(shard, member)
        except PhotoError as error:
            return Listed(uri, 0, "", problem=str(error))
    return None
