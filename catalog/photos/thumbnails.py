"""Small JPEGs of the table's photos, without their metadata. Thumbnails are kept in the table's folder."""

import base64
import contextlib
import io
import logging
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow.compute as pc
from PIL import Image

from ...archive.threads import map_ahead
from ...errors import PhotoError, PhotorayError
from ..runs.lease import TableBusyError, brief_lease
from ..table.table import Table
from .originals import Originals

log = logging.getLogger(__name__)
COLUMNS = ["uri", "content_hash", "width", "height"]
THUMBNAIL_SIDE, PREVIEW_SIDE = 560, 1800
# Red, green, blue and opacity, by gaze.
_HEAT = {
    0: (12, 8, 40, 120),
    0.12: (110, 30, 140, 110),
    0.35: (235, 65, 60, 130),
    0.65: (255, 170, 40, 155),
    1: (255, 250, 190, 175),
}


def _folder(table: Table) -> str:
    return f"{table.extras}/thumbnails"


class Thumbnails:
    def __init__(self, table: Table) -> None:
        self.originals, self._table, self._keeps = Originals(table), table, True

    def thumbnail(self, row: Mapping[str, Any], is_listed: Callable[[str], bool] | None = None) -> bytes:
        """`is_listed` says whether a URI is still in the table, for a caller that knows a quicker way than a scan."""
        name = row["content_hash"]
        uri = f"{_folder(self._table)}/{name[:2]}/{name}.jpg"
        with contextlib.suppress(PhotoError):
            return self._table.store.read(uri)
        jpeg = self.jpeg(row, THUMBNAIL_SIDE)
        if self._keeps:
            try:
                with contextlib.suppress(TableBusyError), brief_lease(self._table, "serve", wait_seconds=0):
                    # The photo may have been forgotten while it was being decoded.
                    if (is_listed or self._is_listed)(row["uri"]):
                        self._table.store.write(uri, jpeg)
            except PhotorayError as error:
                self._keeps = False
                log.warning("Thumbnails will not be kept. %s", error)
        return jpeg

    def _is_listed(self, uri: str) -> bool:
        return self._table.read(lambda dataset: dataset.count_rows(pc.field("uri") == uri)) > 0

    def jpeg(self, row: Mapping[str, Any], side: int) -> bytes:
        """At most `side` pixels on the longer side. `row` has the COLUMNS."""
        longer = max(row["width"], row["height"])
        side = min(side, longer)
        size = max(1, round(side * row["width"] / longer)), max(1, round(side * row["height"] / longer))
        square = self.originals.square(row["uri"], row["content_hash"], side)
        return encode(square.resize(size, Image.Resampling.LANCZOS))


def encode(image: Image.Image) -> bytes:
    """A JPEG, or a PNG where there is transparency."""
    buffer = io.BytesIO()
    image.save(buffer, "PNG" if image.has_transparency_data else "JPEG", quality=82)
    return buffer.getvalue()


def data_url(picture: bytes) -> str:
    return f"data:image/{'png' if picture[1:4] == b'PNG' else 'jpeg'};base64,{base64.b64encode(picture).decode()}"


def heat_map(saliency: np.ndarray) -> Image.Image:
    """A stored saliency map as a see-through square, to stretch over its photo."""
    square = saliency.reshape(math.isqrt(saliency.size), -1)
    gaze = np.asarray(Image.fromarray(square).resize((128, 128), Image.Resampling.BICUBIC))
    channels = [np.interp(gaze, list(_HEAT), levels) for levels in zip(*_HEAT.values(), strict=True)]
    return Image.fromarray(np.stack(channels, axis=-1).astype(np.uint8))


def erase_thumbnails(table: Table) -> None:
    """All of them, since the table no longer knows which a photo had under earlier names and edits."""
    for _ in map_ahead(table.store.delete, (file.uri for file in table.store.files(_folder(table))), threads=32):
        pass
