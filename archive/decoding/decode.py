"""One photo, from bytes or a PIL image, to the views that models take."""

import re
import threading
from collections.abc import Iterable

from PIL import Image

from ...errors import PhotoError
from .colour import adobe_rgb, to_eight_bits, to_srgb
from .exif import read_exif
from .formats import open_photo
from .opened import Opened, reduction, unsupported
from .photo import Facts, Photo, View

_READING_IMAGE = threading.Lock()  # a caller may pass one lazily opened image twice
_LACKS_SUPPORT = re.compile(r"unsupported|not supported|not implemented|no decoding plugin|no codec", re.IGNORECASE)
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def decode(source: bytes | Image.Image, views: Iterable[View]) -> Photo:
    """Each view is decoded on its own, so that its pixels never depend on which others are wanted."""
    pixels: dict[View, bytes] = {}
    facts = None
    try:
        for view in views:
            if isinstance(source, bytes):
                opened = open_photo(source, None if view.exact else view.side)
            else:
                with _READING_IMAGE:
                    source.load()
                    opened = Opened(source, source.size, read_exif(source))
            facts = _facts(opened)
            pixels[view] = _render(opened, view, view.size_for(facts))
    except PhotoError:
        raise
    except ImportError as error:
        raise PhotoError(f"its codec cannot be loaded: {error}", transient=True) from error
    except MemoryError as error:
        raise PhotoError("too large to decode within the memory limit") from error
    except Exception as error:  # each codec has its own ways to say that a file is broken
        reason = str(error).strip() or type(error).__name__
        if isinstance(error, NotImplementedError) or _LACKS_SUPPORT.search(reason):
            raise unsupported(reason) from error
        raise PhotoError(f"damaged or truncated: {reason}") from error
    assert facts, "at least one view is needed"
    return Photo(facts, pixels)


def _facts(opened: Opened) -> Facts:
    exif = opened.exif
    width, height = opened.size[::-1] if exif.orientation > 4 else opened.size
    return Facts(width, height, exif.taken_at, exif.taken_offset, exif.camera)


def _render(opened: Opened, view: View, size: tuple[int, int]) -> bytes:
    profile = opened.image.info.get("icc_profile") or (adobe_rgb() if opened.exif.adobe_rgb else None)
    image = to_eight_bits(opened.image)
    if not view.exact:
        image = image.reduce(reduction(image.size, view.side))
    if opened.exif.orientation in _TURNS:
        image = image.transpose(_TURNS[opened.exif.orientation])
    return to_srgb(image.resize(size, Image.Resampling.BICUBIC), profile).tobytes()
