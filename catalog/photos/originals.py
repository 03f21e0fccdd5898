"""Going back from rows to their photos."""

import xxhash
from PIL import Image

from ...archive.decoding.photo import View
from ...archive.decoding.pool import DecoderPool
from ...archive.sources.listed import Listed, locate
from ...archive.sources.shards import ShardIndex
from ...cluster.cores import usable_cores
from ...errors import PhotoError
from ..table.table import Table


class Originals:
    """Any thread may call it. A photo that is gone, or is no longer what was scored, raises PhotoError."""

    def __init__(self, table: Table) -> None:
        self._shards, self._decoders = ShardIndex(f"{table.extras}/shards"), DecoderPool(usable_cores())

    def locate(self, uri: str) -> Listed:
        return locate(uri, shards=self._shards)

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
