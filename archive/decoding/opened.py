"""What the reader of each format gives, and the refusals that they share."""

from dataclasses import dataclass

from PIL import Image

from ...errors import PhotoError
from .exif import Exif


@dataclass(frozen=True)
class Opened:
    """`image` may be a reduced decode; `size` is the full one. Both are before EXIF orientation."""

    image: Image.Image
    size: tuple[int, int]
    exif: Exif


def reduction(size: tuple[int, int], side: int | None) -> tuple[int, int]:
    """By how much each axis may be averaged down before the final resize, with no visible loss."""
    if side is None:
        return 1, 1
    return max(1, size[0] // (3 * side)), max(1, size[1] // (3 * side))


def truncated() -> PhotoError:
    return PhotoError("the file is truncated; copy it again")


def unsupported(what: str) -> PhotoError:
    return PhotoError(f"its format is not supported: {what}")
