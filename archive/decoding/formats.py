"""Opening a file by its content, whatever its name says. The rarer formats' readers are imported on first use."""

import functools
import io

from PIL import Image, UnidentifiedImageError

from ...errors import PhotoError
from .containers import PNG_SIGNATURE
from .embedded import JPEG_XL_SIGNATURES
from .exif import read_exif
from .heif import open_avif, open_heif
from .jpeg import open_jpeg
from .opened import Opened, unsupported
from .photo import check_pixels
from .png import open_png

# Named so that Pillow never hands a file to an outside program, as it would PostScript.
_RARER = ("WEBP", "AVIF", "HEIF", "GIF", "BMP", "JPEG2000", "PPM")
_READERS = {"JPEG": open_jpeg, "MPO": open_jpeg, "HEIF": open_heif, "AVIF": open_avif}
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_UNSUPPORTED = {
    b"8BPS": "Photoshop",
    b"v/1\x01": "OpenEXR",
    b"#?RADIANCE": "Radiance HDR",
    b"II\xbc": "JPEG XR",
    b"%PDF": "PDF",
    b"gimp xcf": "GIMP",
    b"qoif": "QOI",
}


def open_photo(data: bytes, side: int | None) -> Opened:
    """Decodes enough for a view `side` pixels square, or everything if None."""
    if not data:
        raise PhotoError("the file is empty")
    if data.startswith(PNG_SIGNATURE):
        return open_png(data, side)
    if data.startswith(JPEG_XL_SIGNATURES):
        from .jpeg_xl import open_jpeg_xl

        return open_jpeg_xl(data, side)
    if data.startswith(_TIFF_SIGNATURES):
        return _open_tiff_or_raw(data, side)
    try:
        image = _identify(data)
    except OSError as error:
        if "BMP bitfields" not in str(error):
            raise
        from .bmp import open_bit_fields

        return open_bit_fields(data)
    if image is None:
        return _open_unidentified(data, side)
    check_pixels(*image.size)
    if image.format in _READERS:
        return _READERS[image.format](image, data, side)
    image.load()
    return Opened(image, image.size, read_exif(image))


@functools.cache
def _register_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(decode_threads=1, thumbnails=False, depth_images=False, aux_images=False)


def _identify(data: bytes) -> Image.Image | None:
    try:
        return Image.open(io.BytesIO(data), formats=["JPEG"])
    except UnidentifiedImageError:
        _register_heif()
    try:
        return Image.open(io.BytesIO(data), formats=_RARER)
    except UnidentifiedImageError:
        return None


def _open_tiff_or_raw(data: bytes, side: int | None) -> Opened:
    from .tiff import may_be_raw, open_tiff, refuse_sensor_data

    if may_be_raw(data):
        from .raw import open_raw

        if raw := open_raw(data, side):
            return raw
        refuse_sensor_data(data)
    return open_tiff(data, side)


def _open_unidentified(data: bytes, side: int | None) -> Opened:
    from .raw import open_raw

    for signature, name in _UNSUPPORTED.items():
        if data.startswith(signature):
            raise unsupported(name)
    if raw := open_raw(data, side):
        return raw
    raise PhotoError("not an image, or its format is not supported")
