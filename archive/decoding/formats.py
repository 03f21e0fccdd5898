"""Opening a file by its content, whatever its name says."""

import functools
import io
from dataclasses import dataclass, replace

from PIL import ExifTags, Image, UnidentifiedImageError

from ...errors import PhotoError
from .exif import Exif, read_exif
from .photo import check_pixels

_COMMON = ("JPEG", "PNG")
# Named so that Pillow never hands a file to an outside program, as it would PostScript.
_OTHERS = ("WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP", "JPEG2000", "PPM")
_JPEG_XL = (b"\xff\x0a", b"\0\0\0\x0cJXL ")
_TIFF = (b"II*\0", b"MM\0*")
_LIBRAW_ORIENTATION = {3: 3, 5: 8, 6: 6}
_TRUNCATED = "the file is truncated; copy it again"
SMALLEST_PREVIEW = 600


@dataclass(frozen=True)
class Opened:
    """`image` may be a reduced decode; `size` is the full one. Both are before EXIF orientation."""

    image: Image.Image
    size: tuple[int, int]
    exif: Exif


def open_photo(data: bytes, side: int | None) -> Opened:
    """Decodes enough for a view `side` pixels square, or everything if None."""
    if not data:
        raise PhotoError("the file is empty")
    if data.startswith(_JPEG_XL):
        return _open_jpeg_xl(data)
    image = _identify(data)
    # Most RAW formats are TIFF files whose first page is a small thumbnail.
    may_be_raw = image is None or (data.startswith(_TIFF) and _names_a_camera(image))
    if may_be_raw and (raw := _open_raw(data, read_exif(image) if image else None, side)):
        return raw
    if image is None:
        raise PhotoError("not an image in a format that photoray reads")
    check_pixels(*image.size)
    size = image.size
    if image.format in ("JPEG", "MPO"):
        _load_jpeg(image, data, side)
    else:
        image.load()  # for TIFF and HEIF this also applies the orientation, and clears it
        size = image.size
    return Opened(image, size, read_exif(image))


@functools.cache
def _register_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(decode_threads=1, thumbnails=False, depth_images=False, aux_images=False)


def _identify(data: bytes) -> Image.Image | None:
    try:
        return Image.open(io.BytesIO(data), formats=_COMMON)
    except UnidentifiedImageError:
        _register_heif()
    try:
        return Image.open(io.BytesIO(data), formats=_OTHERS)
    except UnidentifiedImageError:
        return None


def _load_jpeg(image: Image.Image, data: bytes, side: int | None) -> None:
    # libjpeg paints whatever is missing and only warns, so the two signs of a short file are checked here.
    if data.rfind(b"\xff\xd9") < image.fp.tell():  # pyright: ignore[reportAttributeAccessIssue]
        raise PhotoError(_TRUNCATED)
    if side:
        # Scaled decoding softens detail near its own size, so it needs a margin. Only the eighth scale, which
        # skips most of the work, is worth a thin one.
        tight = side * 9 // 8
        least = tight if min(image.size) >= 8 * tight else side * 3 // 2
        image.draft(None, (least, least))
    image.decodermaxblock = len(data)  # pyright: ignore[reportAttributeAccessIssue]
    image.load()
    if image.getpixel((image.width - 1, image.height - 1)) in (128, (128, 128, 128)) and _ends_early(data):
        raise PhotoError(_TRUNCATED)


def _ends_early(jpeg: bytes) -> bool:
    import simplejpeg

    try:
        simplejpeg.decode_jpeg(jpeg, "gray", min_height=1, min_width=1, strict=True)
    except ValueError as warning:
        return "premature end" in str(warning).lower()
    return False


def _open_jpeg_xl(data: bytes) -> Opened:
    import imagecodecs
    import numpy as np

    values = imagecodecs.jpegxl_decode(data, index=0, numthreads=1)
    check_pixels(values.shape[1], values.shape[0])
    if values.dtype == np.uint16:
        values = values >> 8
    elif values.dtype != np.uint8:
        values = values.clip(0, 1) * 255 + 0.5
    image = Image.fromarray(values.astype(np.uint8, copy=False))
    return Opened(image, image.size, Exif())


def _names_a_camera(tiff: Image.Image) -> bool:
    tags = tiff.getexif()
    return ExifTags.Base.DNGVersion in tags or ExifTags.Base.Make in tags


def _strips_are_whole(raw: bytes) -> bool:
    """False where the file is not a TIFF inside, so that its header cannot tell."""
    import tifffile

    try:
        with tifffile.TiffFile(io.BytesIO(raw)) as tiff:
            pages = [page for top in tiff.pages for page in (top, *(top.pages or ()))]
            ends = [sum(strip) for page in pages for strip in zip(page.dataoffsets, page.databytecounts, strict=True)]
    except ValueError:
        return False
    if max(ends, default=0) > len(raw):
        raise PhotoError(_TRUNCATED)
    return max(ends, default=0) > len(raw) // 2


def _open_raw(data: bytes, exif: Exif | None, side: int | None) -> Opened | None:
    """The camera's own preview where it is large enough, else a plain development. None if this is not RAW."""
    import rawpy

    try:
        raw = rawpy.imread(io.BytesIO(data))
    except rawpy.LibRawError:  # pyright: ignore[reportPrivateImportUsage]
        return None
    with raw:
        size = (raw.sizes.width, raw.sizes.height)
        check_pixels(*size)
        orientation = _LIBRAW_ORIENTATION.get(raw.sizes.flip, 1)
        try:
            thumb = raw.extract_thumb().data
            preview = open_photo(thumb, side) if isinstance(thumb, bytes) else None
        except (rawpy.LibRawError, PhotoError, OSError):  # pyright: ignore[reportPrivateImportUsage]
            preview = None
        exif = replace(exif or (preview.exif if preview else Exif()), orientation=orientation)
        if preview and min(preview.size) >= SMALLEST_PREVIEW:
            if not _strips_are_whole(data):
                raw.unpack()  # slow, but fails if the sensor data is cut short
            return Opened(preview.image, size, exif)
        half = side is not None and min(size) >= 4 * side
        developed = raw.postprocess(half_size=half, use_camera_wb=True, user_flip=0)
        return Opened(Image.fromarray(developed), size, replace(exif, adobe_rgb=False))
