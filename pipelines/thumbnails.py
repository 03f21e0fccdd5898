"""Small JPEGs of the table's photos, without their metadata. Thumbnails are kept in the table's folder."""

import contextlib
import io
import logging
from collections.abc import Mapping
from typing import Any

from PIL import Image

from ..archive.table.table import Table
from ..archive.threads import map_ahead
from ..errors import PhotoError, PhotorayError
from .originals import Originals

log = logging.getLogger(__name__)
COLUMNS = ["uri", "content_hash", "width", "height"]
THUMBNAIL_SIDE, PREVIEW_SIDE = 560, 1800


def _folder(table: Table) -> str:
    return f"{table.extras}/thumbnails"


class Thumbnails:
    def __init__(self, table: Table) -> None:
        self.originals, self._table, self._keeps = Originals(table), table, True

    def thumbnail(self, row: Mapping[str, Any]) -> bytes:
        store, name = self._table.store, row["content_hash"]
        kept = f"{_folder(self._table)}/{name[:2]}/{name}.jpg"
        with contextlib.suppress(PhotoError):
            return store.read(kept)
        jpeg = self.jpeg(row, THUMBNAIL_SIDE)
        try:
            if self._keeps:
                store.write(kept, jpeg)
        except PhotorayError as error:
            self._keeps = False
            log.warning("Thumbnails will not be kept. %s", error)
        return jpeg

    def jpeg(self, row: Mapping[str, Any], side: int) -> bytes:
        """At most `side` pixels on the longer side. `row` has the COLUMNS."""
        longer = max(row["width"], row["height"])
        side, buffer = min(side, longer), io.BytesIO()
        size = max(1, round(side * row["width"] / longer)), max(1, round(side * row["height"] / longer))
        square = self.originals.square(row["uri"], row["content_hash"], side)
        square.resize(size, Image.Resampling.LANCZOS).save(buffer, "JPEG", quality=82)
        return buffer.getvalue()


def erase_thumbnails(table: Table) -> None:
    """All of them, since the table no longer knows which a photo had under earlier names and edits."""
    for _ in map_ahead(table.store.delete, (file.uri for file in table.store.files(_folder(table))), threads=32):
        pass
