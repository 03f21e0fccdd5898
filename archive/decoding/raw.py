"""Camera RAW: the camera's own preview where it is large enough, else a plain development."""

import io
from dataclasses import replace

import rawpy
from PIL import Image

from ...errors import PhotoError
from .embedded import CANON_EXIF, CANON_MAIN, canon_directories
from .exif import Exif, parse_exif
from .jpeg import open_jpeg
from .opened import Opened, truncated, unsupported
from .photo import check_pixels
from .tiff import end_of, pages_of

SMALLEST_PREVIEW = 600
_ORIENTATIONS = {3: 3, 5: 8, 6: 6}  # from LibRaw's to EXIF's
_TIFF_MAGIC = {b"II": b"II*\0", b"MM": b"MM\0*"}
_LibRawError = rawpy.LibRawError  # pyright: ignore[reportPrivateImportUsage]


def open_raw(data: bytes, side: int | None) -> Opened | None:
    """None if LibRaw does not know the file."""
    try:
        raw = rawpy.imread(io.BytesIO(data))
    except _LibRawError:
        return None
    with raw:
        size = _size_in_square_pixels(raw)
        check_pixels(*size)
        preview = _preview(raw, side)
        exif = _exif(raw, data, preview)
        try:
            if preview and min(preview.size) >= SMALLEST_PREVIEW:
                if not _strips_are_whole(data):
                    raw.unpack()  # slow, but fails if the sensor data is cut short
                return Opened(preview.image, size, exif, preview.size)
            half = side is not None and min(size) >= 4 * side
            developed = raw.postprocess(half_size=half, use_camera_wb=True, user_flip=0)
        except rawpy.LibRawFileUnsupportedError as error:  # pyright: ignore[reportPrivateImportUsage]
            raise unsupported("this camera's RAW") from error
        return Opened(Image.fromarray(developed), size, replace(exif, adobe_rgb=False))


def _size_in_square_pixels(raw: rawpy.RawPy) -> tuple[int, int]:  # pyright: ignore[reportPrivateImportUsage]
    width, height, aspect = raw.sizes.width, raw.sizes.height, raw.sizes.pixel_aspect
    return (round(width * aspect), height) if aspect >= 1 else (width, round(height / aspect))


def _preview(raw: rawpy.RawPy, side: int | None) -> Opened | None:  # pyright: ignore[reportPrivateImportUsage]
    try:
        data = raw.extract_thumb().data
        if not isinstance(data, bytes):
            return None
        image = Image.open(io.BytesIO(data), formats=["JPEG"])
        check_pixels(*image.size)
        return open_jpeg(image, data, side)
    except (_LibRawError, PhotoError, OSError):
        return None


def _exif(raw: rawpy.RawPy, data: bytes, preview: Opened | None) -> Exif:  # pyright: ignore[reportPrivateImportUsage]
    """Each field from the first place that has it: the file's own tags, its preview's, or LibRaw's reading."""
    canon = canon_directories(data)
    places = [parse_exif(canon[name]) for name in (CANON_MAIN, CANON_EXIF) if name in canon]
    if magic := _TIFF_MAGIC.get(data[:2]):
        # Olympus and Panasonic change only the magic number of TIFF.
        places.append(parse_exif(data if data.startswith(magic) else magic + data[4:]))
    if preview:
        places.append(preview.exif)
    timed = next((place for place in places if place.taken_at), None)
    if timed is None:
        time = raw.other.timestamp
        timed = Exif(taken_at=time if time and time.timestamp() > 0 else None)
    return replace(
        timed,
        orientation=_ORIENTATIONS.get(raw.sizes.flip, 1),
        camera=next((place.camera for place in places if place.camera), None),
        adobe_rgb=any(place.adobe_rgb for place in places),
    )


def _strips_are_whole(data: bytes) -> bool:
    """False where the file is not a TIFF inside, so that its header cannot tell."""
    end = max(map(end_of, pages_of(data)), default=0)
    if end > len(data):
        raise truncated()
    return end > len(data) // 2
