"""Reading candidates again, to see their pixels."""

import functools

import numpy as np
from PIL import Image

from ...archive.decoding.photo import View
from ...archive.decoding.pool import DecoderPool
from ...cluster.cores import usable_cores
from ..photos.originals import Originals
from ..table.table import Table
from .closeups import Closeup, Encoding, to_grey
from .sharpness import Focus
from .shots import Shot

_MOST_PIXELS, _MOST_RAW_PIXELS = 64e6, 4e6  # a RAW file is always the keeper, so its fine detail is not needed
_CLOSEUPS_KEPT = 128  # at 2 MB for a photo and 6 MB for a page


class Reader:
    """Any thread may call it. A photo that is gone or has changed raises PhotoError."""

    def __init__(self, table: Table) -> None:
        self.originals, self._decoders = Originals(table), DecoderPool(usable_cores())
        self._read = functools.lru_cache(_CLOSEUPS_KEPT)(self._read_closely)

    def examine(self, shot: Shot, side: int, closely: bool) -> None:
        """Measures sharpness at `side` pixels square. `closely` also has a closeup ready, from the same decoding."""
        shot.focus_side = side
        if closely:
            self.closeup(shot)
        else:
            shot.focus = Focus.of(Image.fromarray(self._decode(self._bytes(shot), View(side))))

    def closeup(self, shot: Shot) -> Closeup:
        return self._read(shot)

    def _read_closely(self, shot: Shot) -> Closeup:
        full_size, data = np.array([shot.width, shot.height]), self._bytes(shot)
        scale = min(1, np.sqrt((_MOST_RAW_PIXELS if shot.is_raw else _MOST_PIXELS) / full_size.prod()))
        width, height = (full_size * scale).round().astype(int).clip(1).tolist()
        pixels = self._decode(data, View(width, exact=scale == 1, oblongs=((width, height),)))
        if shot.taken_at and not shot.focus:
            side = shot.focus_side
            shot.focus = Focus.of(Image.fromarray(to_grey(pixels)).resize((side, side), Image.Resampling.BICUBIC))
        return Closeup.of(pixels, full_size, Encoding.of(data, has_camera_data=bool(shot.camera or shot.taken_at)))

    def _bytes(self, shot: Shot) -> bytes:
        return self.originals.read(shot.uris[0], shot.content_hash)

    def _decode(self, data: bytes, view: View) -> np.ndarray:
        photo = self._decoders.decode(data, [view])
        width, height = view.size_for(photo.facts)
        return np.frombuffer(photo.pixels[view], np.uint8).reshape(height, width, 3)

    def close(self) -> None:
        self._decoders.close()
        self.originals.close()
