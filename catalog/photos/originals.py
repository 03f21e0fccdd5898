"""Going back from rows to their photos."""

import functools

import xxhash
from PIL import Image

from ...archive.decoding.photo import View
from ...archive.decoding.pool import DecoderPool
from ...archive.sources.listing import Listed, locate
from ...archive.sources.shards import Member, ShardIndex, shard_of
from ...archive.storage import File
from ...cluster.cores import usable_cores
from ...errors import PhotoError
from ..table.table import Table


class Originals:
    """Any thread may call it. A photo that is gone, or is no longer what was scored, raises PhotoError."""

    def __init__(self, table: Table) -> None:
        self._shards, self._decoders = ShardIndex(f"{table.extras}/shards"), DecoderPool(usable_cores())
        self._members = functools.lru_cache(16)(self._members_of)

    def _members_of(self, shard: File) -> dict[str, Member]:
        return {f"{shard.uri}/{member.name}": member for member in self._shards.members(shard)[0]}

    def locate(self, uri: str) -> Listed:
        shard = locate(name) if (name := shard_of(uri)) else None
        if shard and not shard.problem and (member := self._members(File(*shard[:3])).get(uri)):
            return Listed(uri, member.size, shard.version, None, shard.uri, member.offset)
        return locate(uri)

    def read(self, uri: str, content_hash: str) -> bytes:
        data = self.locate(uri).read()
        if xxhash.xxh3_128_hexdigest(data) != content_hash:
            raise PhotoError("it has changed since it was scored")
        return data

    def square(self, uri: str, content_hash: str, side: int) -> Image.Image:
        """Upright, in sRGB, and squashed to a square as the saliency map is."""
        photo = self._decoders.decode(self.read(uri, content_hash), [View(side)])
        return Image.frombytes("RGB", (side, side), photo.pixels[View(side)])

    def close(self) -> None:
        self._decoders.close()
