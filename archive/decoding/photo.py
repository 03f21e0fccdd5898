"""What decoding is asked for, what it gives, and what it refuses."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from ... import defaults
from ...errors import PhotoError

if TYPE_CHECKING:
    import numpy as np
    from PIL import Image

MAX_BYTES = 1 << 30
MAX_PIXELS = int(defaults.amount("MAX", "megapixels", 300) * 10**6)
# A view of this side, which is the encoder's, comes from the same decode as the measurements of fine detail.
SHARED_SIDE = 256


@dataclass(frozen=True)
class View:
    """A photo squashed to `side` pixels square, or to one of the `oblongs` if that is nearer its own shape.

    Unless `exact`, the decoder may skip detail that would be lost.
    """

    side: int
    exact: bool = False
    oblongs: tuple[tuple[int, int], ...] = ()

    @property
    def channels(self) -> int:
        return 3

    def size_for(self, facts: "Facts") -> tuple[int, int]:
        sizes = ((self.side, self.side), *self.oblongs)
        return min(sizes, key=lambda size: abs(math.log(size[0] * facts.height / (size[1] * facts.width))))


@dataclass(frozen=True, kw_only=True)
class MeasuredView(View):
    """In place of pixels, a grid of `side` × `side` cells with `depth` bytes in each, measured by the decoder.

    `measure` takes the photo, large but not yet upright, and the factor by which it has been averaged down.
    """

    measure: Callable[["Image.Image", int], "np.ndarray"]
    depth: int

    @property
    def channels(self) -> int:
        return self.depth


@dataclass(frozen=True)
class Facts:
    width: int  # upright
    height: int
    taken_at: datetime | None = None  # the camera's local time
    taken_offset: str | None = None  # from UTC, such as +02:00
    camera: str | None = None


@dataclass(frozen=True)
class Photo:
    facts: Facts
    pixels: dict[View, bytes]  # height × width × channels, uint8; sRGB unless measured


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise PhotoError(f"larger than the limit of {MAX_BYTES >> 30} GiB")


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise PhotoError(f"larger than the limit of {MAX_PIXELS // 10**6} megapixels")
