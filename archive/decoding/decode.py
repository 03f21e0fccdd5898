"""One photo, from bytes or a PIL image, to the views that models take."""

import re
import threading
from collections.abc import Iterable

import numpy as np
from PIL import Image

from ...errors import PhotoError
from .colour import adobe_rgb, to_eight_bits, to_srgb
from .exif import read_exif
from .formats import open_photo
from .opened import Opened, detail_reduction, unsupported
from .photo import SHARED_SIDE, Facts, MeasuredView, Photo, View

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
    """Views share a decode only if each would ask for that very one, so no view's pixels depend on the others."""
    by_side: dict[int | None, list[View]] = {}
    for view in views:
        by_side.setdefault(_side_to_decode(view), []).append(view)
    pixels: dict[View, bytes] = {}
    facts = None
    try:
        for side, sharing in by_side.items():
            opened = _open(source, side)
            facts = _facts(opened)
            for view in sharing:
                if isinstance(view, MeasuredView):
                    pixels[view] = _measure(opened, view)
                else:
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


def _side_to_decode(view: View) -> int | None:
    if view.exact:
        return None
    return SHARED_SIDE if isinstance(view, MeasuredView) else view.side


def _open(source: bytes | Image.Image, side: int | None) -> Opened:
    if isinstance(source, bytes):
        return open_photo(source, side)
    with _READING_IMAGE:
        source.load()
        return Opened(source, source.size, read_exif(source))


def _facts(opened: Opened) -> Facts:
    exif = opened.exif
    width, height = opened.size[::-1] if exif.orientation > 4 else opened.size
    return Facts(width, height, exif.taken_at, exif.taken_offset, exif.camera)


def _render(opened: Opened, view: View, size: tuple[int, int]) -> bytes:
    profile = opened.image.info.get("icc_profile") or (adobe_rgb() if opened.exif.adobe_rgb else None)
    image = to_eight_bits(opened.image)
    if not view.exact:
        image = _shrunk(image, view.side, is_reduced=image.size != opened.size)
    return to_srgb(_upright(image, opened).resize(size, Image.Resampling.BICUBIC), profile).tobytes()


def _shrunk(image: Image.Image, side: int, is_reduced: bool) -> Image.Image:
    """Averaged down as far as the final resize allows with no visible loss."""
    if not is_reduced:
        return image.reduce((max(1, image.width // (3 * side)), max(1, image.height // (3 * side))))
    # Each pixel is an average already, so where many go into one, every other row and column will do.
    if min(image.size) >= 4 * side:
        image = image.resize((image.width // 2, image.height // 2), Image.Resampling.NEAREST)
    return image.reduce(max(1, 8 * min(image.size) // (9 * side)))


def _upright(image: Image.Image, opened: Opened) -> Image.Image:
    turn = _TURNS.get(opened.exif.orientation)
    return image if turn is None else image.transpose(turn)


def _measure(opened: Opened, view: MeasuredView) -> bytes:
    image, full_size = to_eight_bits(opened.image), opened.preview_size or opened.size
    if image.mode.endswith("A"):
        image = to_srgb(image, None)
    reduced = round(min(full_size) / min(image.size))
    if (further := detail_reduction(full_size) // reduced) > 1:
        image, reduced = image.reduce(further), reduced * further
    cells = view.measure(image, reduced).reshape(view.side**2, view.depth)
    # Turning the grid costs nothing beside turning the picture.
    numbers = Image.fromarray(np.arange(view.side**2, dtype=np.int32).reshape(view.side, view.side))
    return cells[np.asarray(_upright(numbers, opened))].tobytes()
