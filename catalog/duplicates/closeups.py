"""What is kept of a decoded photo in order to compare it with its copies."""

import io
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from PIL import ExifTags, Image

from .alignment import Placement, resized, size_of

_PHOTO_SIDE, _GRAPHIC_SIDE = 640, 1400  # on a page, single digits matter
_PATCH_SIDE = 768
_HEIF_BRANDS = (b"heic", b"heix", b"hevc", b"mif1", b"msf1")
Kind = Literal["photo", "graphic", "page"]  # a graphic is a chart or a screen; a page is print on a light ground


@dataclass(frozen=True)
class Encoding:
    format: Literal["JPEG", "HEIF", "lossless", "other"] = "other"
    steps: np.ndarray | None = None  # a JPEG's 8 × 8 quantisation table for luma, turned upright
    orientation: int = 1
    declared_pixels: int | None = None  # by EXIF, which most programs copy unchanged when they resize
    has_profile: bool = False
    has_camera_data: bool = False

    @property
    def coarseness(self) -> float:
        """Orders encodings from lossless to the most compressed JPEG."""
        if self.steps is not None:
            return float(self.steps.sum())
        return ("lossless", "HEIF", "other").index(self.format)

    @classmethod
    def of(cls, data: bytes, has_camera_data: bool) -> "Encoding":
        """Reads only the header."""
        if data[4:8] == b"ftyp" and data[8:12] in _HEIF_BRANDS:
            return cls("HEIF", has_profile=b"colrprof" in data[:65536], has_camera_data=has_camera_data)
        try:
            image = Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "TIFF", "BMP", "PPM"))
            exif = Image.Exif()
            exif.load(image.info.get("exif", b""))
            camera = exif.get_ifd(ExifTags.IFD.Exif)
            pixels = int(camera.get(ExifTags.Base.ExifImageWidth, 0) * camera.get(ExifTags.Base.ExifImageHeight, 0))
        except (OSError, ValueError, TypeError, SyntaxError, Image.DecompressionBombError):
            return cls(has_camera_data=has_camera_data)
        orientation, has_profile = exif.get(ExifTags.Base.Orientation, 1), bool(image.info.get("icc_profile"))
        if not (tables := getattr(image, "quantization", None)):
            return cls("lossless", None, 1, pixels or None, has_profile, has_camera_data)
        steps = np.array(tables[min(tables)], np.float32).reshape(8, 8).clip(1)
        if orientation in (5, 6, 7, 8):
            steps = steps.T
        return cls("JPEG", steps, orientation, pixels or None, has_profile, has_camera_data)

    def first_block(self, size: np.ndarray) -> np.ndarray:
        """Where a JPEG's grid of blocks starts in the upright picture: turning may bring the ragged edge first."""
        return size % 8 * [self.orientation in (2, 3, 6, 7), self.orientation in (3, 4, 7, 8)]


@dataclass(frozen=True, eq=False)
class Closeup:
    size: np.ndarray  # width and height of the upright photo
    colour: np.ndarray  # the whole photo, reduced
    grey: np.ndarray  # the same in grey
    patch: np.ndarray  # the middle in grey, pixel for pixel, starting on a JPEG block
    patch_place: Placement
    is_reduced: bool  # then the patch is not pixel for pixel
    clipped: np.ndarray  # the patch's pixels in which a channel is at the end of its range
    kind: Kind
    encoding: Encoding

    @classmethod
    def of(cls, pixels: np.ndarray, full_size: np.ndarray, encoding: Encoding) -> "Closeup":
        """`pixels` are height × width × 3, upright sRGB."""
        size = size_of(pixels)
        colour = _within(pixels, _PHOTO_SIDE)
        if (kind := _kind_of(to_grey(colour))) != "photo":
            colour = _within(pixels, _GRAPHIC_SIDE)
        left, top = corner = (size - _PATCH_SIDE).clip(0) // 16 * 8 + encoding.first_block(size) * (size > 8)
        middle = pixels[top : top + _PATCH_SIDE, left : left + _PATCH_SIDE]
        patch, clipped = to_grey(middle), cv2.inRange(middle, np.full(3, 1), np.full(3, 254)) == 0
        place, is_reduced = Placement(size_of(patch) / size, corner / size), bool(size.prod() < full_size.prod())
        return cls(full_size, colour, to_grey(colour), patch, place, is_reduced, clipped, kind, encoding)


def to_grey(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def contrast_of(grey: np.ndarray, side: int = 3) -> np.ndarray:
    """The range of values in a square around each pixel."""
    return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))


def _within(pixels: np.ndarray, side: int) -> np.ndarray:
    size = size_of(pixels) * min(1, side / max(pixels.shape[:2]))
    while pixels.shape[1] >= 4 * size[0] and min(pixels.shape[:2]) > 1:  # OpenCV halves far faster than it resizes
        pixels = resized(pixels, size_of(pixels) / 2)
    return resized(pixels, size)


def _kind_of(grey: np.ndarray) -> Kind:
    """A graphic is mostly blank, and the rest of it is mostly hard edges. In a photo, soft shading outweighs them."""
    contrast = contrast_of(grey, 5)
    blank, hard = contrast < 14, np.mean(contrast > 45)
    shaded = 1 - blank.mean() - hard
    if blank.mean() < 0.4 or hard < (0.5 if blank.mean() > 0.7 else 0.9) * shaded:  # small print blurs into shading
        return "photo"
    # Closing wipes out dark print, but not an object on a white ground.
    unprinted = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8))
    is_print = np.mean(contrast_of(unprinted, 5) >= 14) < 0.6 * (1 - blank.mean())
    return "page" if is_print and np.median(grey) > 150 else "graphic"
