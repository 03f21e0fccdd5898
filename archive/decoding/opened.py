"""What the reader of each format gives, and the refusals that they share."""

from dataclasses import dataclass

from PIL import Image

from ...errors import PhotoError
from .exif import Exif
from .photo import SHARED_SIDE


@dataclass(frozen=True)
class Opened:
    """`image` may be a reduced decode; `size` is the full one. Both are before EXIF orientation."""

    image: Image.Image
    size: tuple[int, int]
    exif: Exif
    preview_size: tuple[int, int] | None = None  # in full, if `image` is a RAW file's preview


def detail_reduction(size: tuple[int, int]) -> int:
    """Fine detail is measured at half size, but in a small picture at its own size, and in a huge one at a quarter."""
    if min(size) < 1400:
        return 1
    return 2 if min(size) < 5600 else 4


def reduction(size: tuple[int, int], side: int | None) -> tuple[int, int]:
    """By how much a reader may average down each axis, with no loss to any view that shares the decode."""
    if side is None:
        return 1, 1
    if side == SHARED_SIDE:
        return detail_reduction(size), detail_reduction(size)
    return max(1, size[0] // (3 * side)), max(1, size[1] // (3 * side))


def truncated() -> PhotoError:
    return PhotoError("the file is truncated; copy it again")


def unsupported(what: str) -> PhotoError:
    return PhotoError(f"its format is not supported: {what}")
