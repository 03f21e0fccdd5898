"""JPEG, at the smallest scale that serves. libjpeg paints whatever a short file lacks, so that is checked here."""

import io
import re

from PIL import Image

from .containers import START_OF_SCAN, jpeg_segments
from .exif import read_exif
from .opened import Opened, detail_reduction, truncated
from .photo import SHARED_SIDE

_END_MARKER = b"\xff\xd9"
_NEXT_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # neither an escaped byte nor a restart
_SEQUENTIAL, _PROGRESSIVE = (b"\xc0", b"\xc1"), b"\xc2"  # the frames with Huffman coding
_PAINTED = (128, (128, 128, 128), (128, 128, 128, 255))


def open_jpeg(image: Image.Image, data: bytes, side: int | None) -> Opened:
    if data.rfind(_END_MARKER) < image.fp.tell():  # pyright: ignore[reportAttributeAccessIssue]
        data = data.removesuffix(b"\xff") + _END_MARKER
        if not _has_every_scan(data) or _first_warning(data, image.mode):
            raise truncated()
        image = Image.open(io.BytesIO(data), formats=["JPEG"])
    size, factor = image.size, _scale_for(image.size, side)
    if side == SHARED_SIDE and factor > 1 and _is_usual(image):
        decoded = _decode_directly(image, data, factor)
    else:
        decoded = image
        image.draft(None, (size[0] // factor, size[1] // factor))
        image.decodermaxblock = len(data)  # pyright: ignore[reportAttributeAccessIssue]
        image.load()
    last_pixel = decoded.getpixel((decoded.width - 1, decoded.height - 1))
    if last_pixel in _PAINTED and "premature end" in _first_warning(data, image.mode):
        raise truncated()
    return Opened(decoded, size, read_exif(image))


def _scale_for(size: tuple[int, int], side: int | None) -> int:
    """The factor by which libjpeg may reduce the photo as it decodes."""
    if side is None:
        return 1
    if side == SHARED_SIDE:
        return detail_reduction(size)
    # Scaled decoding softens detail near its own size, so it needs a margin. Only the eighth scale, which skips
    # most of the work, is worth a thin one.
    if min(size) >= 8 * (side * 9 // 8):
        return 8
    return next((factor for factor in (4, 2) if min(size) >= factor * (side * 3 // 2)), 1)


def _is_usual(image: Image.Image) -> bool:
    """simplejpeg knows only the common ways to subsample colour."""
    sampling = [component[1:3] for component in image.layer]  # pyright: ignore[reportAttributeAccessIssue]
    return sampling[1:] == [(1, 1), (1, 1)] and max(sampling[0]) <= 2


def _decode_directly(image: Image.Image, data: bytes, factor: int) -> Image.Image:
    """The same pixels as Pillow's, a tenth sooner, since they are not copied line by line."""
    import simplejpeg

    least = {"min_width": image.width // factor, "min_height": image.height // factor}
    pixels = simplejpeg.decode_jpeg(data, "RGBX", strict=False, **least)
    decoded = Image.frombuffer("RGBX", (pixels.shape[1], pixels.shape[0]), pixels, "raw", "RGBX", 0, 1)
    decoded.info = image.info
    return decoded


def _first_warning(jpeg: bytes, mode: str) -> str:
    """libjpeg's, in lower case. Pillow does not pass warnings on."""
    import simplejpeg

    try:
        simplejpeg.decode_jpeg(jpeg, "cmyk" if mode == "CMYK" else "gray", min_height=1, min_width=1, strict=True)
    except ValueError as warning:
        return str(warning).lower()
    return ""


def _has_every_scan(jpeg: bytes) -> bool:
    """Whether each coefficient of each component gets its last bit. A file cut between scans causes no warning."""
    wanted: set[tuple[int, int]] = set()
    complete: set[tuple[int, int]] = set()
    is_progressive, position = False, 2
    while marker := _NEXT_MARKER.search(jpeg, position):
        position = len(jpeg)
        for segment in jpeg_segments(jpeg, marker.start()):
            header = segment.read(jpeg)
            if segment.kind in (*_SEQUENTIAL, _PROGRESSIVE):
                is_progressive = segment.kind == _PROGRESSIVE
                wanted = {(component, index) for component in header[6::3] for index in range(64)}
            elif segment.kind == START_OF_SCAN and segment.end < len(jpeg):
                first, last, bit_positions = header[-3:] if is_progressive else (0, 63, 0)
                if bit_positions % 16 == 0:
                    complete |= {(component, index) for component in header[1:-3:2] for index in range(first, last + 1)}
                position = segment.end
    return bool(wanted) and wanted <= complete
