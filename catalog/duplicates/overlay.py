"""Whether two files show one picture, and how they differ where they do."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from .alignment import COARSE_TO_FINE, SKETCH, WHOLE, Placement, align, blurred, cut, find_inset, size_of
from .closeups import Closeup, Kind
from .marks import Marks, find_marks
from .patches import Patches, aligned_patches
from .traces import have_different_noise

_TILE = 16
_SHARED_OF_WIDER, _SHARED_OF_TIGHTER = 0.6, 0.8  # of each frame's area
# Copies agree to 0.98 and change by under 0.1; second shots of a scene agree to 0.9 at best and change by about 1.
_LEAST_AGREEMENT, _MOST_LOCAL_CHANGE = 0.95, 0.25
_ALREADY_ALIGNED = 0.99
_MOST_STRAY_PIXELS = {"photo": 30, "graphic": 10, "page": 1}  # that heavy compression may change
_WORTH_A_CLOSER_LOOK = 0.5  # a bold watermark takes the agreement down this far


@dataclass(frozen=True)
class Overlay:
    """Each pair of values is for the first file and the second."""

    placement: Placement  # of the first in the second
    framed: tuple[bool, bool]
    grey: tuple[bool, bool]  # while the other has colour
    marked: tuple[bool, bool]
    soft: tuple[bool, bool]  # clearly, even at the size of the smaller
    patches: Patches | None


def overlay(one: Closeup, other: Closeup) -> Overlay | None:
    """None unless one is a copy of the other, or both are copies of a third."""
    best, most = WHOLE, _agreement(*_shared(one.grey, other.grey, WHOLE, SKETCH))[0]
    if most < _ALREADY_ALIGNED:
        for guess in _guesses(one, other):
            if placement := _refined(one, other, guess, SKETCH, COARSE_TO_FINE):
                agreement, _ = _agreement(*_shared(one.grey, other.grey, placement, SKETCH))
                if agreement > most:
                    best, most = placement, agreement
            if most >= _LEAST_AGREEMENT:
                break
    return _examined(one, other, best) if most >= _WORTH_A_CLOSER_LOOK else None


def _guesses(one: Closeup, other: Closeup) -> Iterator[Placement]:
    yield WHOLE
    if (inside := _within_margins(one).inverse().then(_within_margins(other))).area != 1:
        yield inside
    if _has_plain_margin(other) and (inset := find_inset(one.grey, other.grey)):
        yield inset
    if _has_plain_margin(one) and (inset := find_inset(other.grey, one.grey)):
        yield inset.inverse()


def _within_margins(closeup: Closeup) -> Placement:
    """The part that is not the colour of the first corner."""
    differs = cv2.absdiff(closeup.grey, np.full_like(closeup.grey, closeup.grey[0, 0])) > 12
    columns, rows = (np.flatnonzero(differs.mean(axis) > 0.1) for axis in (0, 1))
    if min(len(columns), len(rows)) < 16:
        return WHOLE
    start, end = np.array([[columns[0], rows[0]], [columns[-1] + 1, rows[-1] + 1]]) / size_of(closeup.grey)
    return Placement(end - start, start)


def _has_plain_margin(closeup: Closeup) -> bool:
    grey = closeup.grey.astype(np.float32)
    return any(_is_plain(edge) for edge in (grey[0], grey[-1], grey[:, 0], grey[:, -1]))


def _is_plain(line: np.ndarray) -> bool:
    return bool(np.count_nonzero(abs(np.diff(line)) <= 2) > 0.7 * len(line))


def _shared(
    one: np.ndarray, other: np.ndarray, placement: Placement, size: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    part = placement.overlap()
    return cut(one, part, size), cut(other, part.then(placement), size)


def _refined(
    one: Closeup, other: Closeup, placement: Placement, size: np.ndarray, levels: tuple[tuple[int, int], ...]
) -> Placement | None:
    part = placement.overlap()
    correction = align(*_shared(one.grey, other.grey, placement, size), levels)
    refined = part.inverse().then(correction).then(part).then(placement)
    return refined if max(refined.overlap().area, refined.inverse().overlap().area) >= _SHARED_OF_TIGHTER else None


def _examined(one: Closeup, other: Closeup, rough: Placement) -> Overlay | None:
    part = rough.overlap()
    size = np.minimum(part.scale * size_of(one.grey), part.then(rough).scale * size_of(other.grey))
    size = size.round().astype(int).clip(16)
    is_exact = rough is WHOLE and np.array_equal(one.size, other.size)
    placement = rough if is_exact else _refined(one, other, rough, size, ((2, 3),))
    if placement is None:
        return None
    framed = _is_frame(one, placement.overlap()), _is_frame(other, placement.inverse().overlap())
    if not any(framed) and min(placement.overlap().area, placement.inverse().overlap().area) < _SHARED_OF_WIDER:
        return None
    # The plain surround of a screenshot makes any photo look like a page.
    kinds: set[Kind] = {side.kind for side, has_frame in zip((one, other), framed, strict=True) if not has_frame}
    marks = find_marks(*_shared(one.colour, other.colour, placement, size))
    if not _differ_only_by(marks, kinds):
        return None
    patches = aligned_patches(one, other, placement)
    if patches and have_different_noise(patches, strict=kinds != {"photo"} or any(marks.marked)):
        return None
    return Overlay(placement, framed, marks.grey, marks.marked, marks.soft, patches)


def _differ_only_by(marks: Marks, kinds: set[Kind]) -> bool:
    """A photo may have gained a watermark. On a page, any difference may be the one that matters."""
    is_excused = any(marks.marked) and "page" not in kinds
    if not is_excused and marks.changed_pixels > min((_MOST_STRAY_PIXELS[kind] for kind in kinds), default=1):
        return False
    sketches = (cut(image, WHOLE, SKETCH) for image in marks.without_watermark)
    agreement, local_change = _agreement(*sketches)
    return agreement >= _LEAST_AGREEMENT and local_change <= _MOST_LOCAL_CHANGE


def _agreement(one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """The correlation of two sketches' fine structure, and its largest change in any tile."""
    first, second = _fine_structure(one), _fine_structure(other)
    local_change = _by_tile((first - second) ** 2) / _by_tile((first**2 + second**2 + 1) / 2)
    return float((first * second).mean()), float(local_change.max())


def _fine_structure(sketch: np.ndarray) -> np.ndarray:
    smooth = blurred(sketch, 0.9)
    fine = smooth - cv2.blur(smooth, (9, 9))
    return fine / (fine.std() + 1e-3)


def _by_tile(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values) // _TILE, _TILE, -1, _TILE).mean((1, 3))


def _is_frame(closeup: Closeup, inner: Placement) -> bool:
    """Whether what surrounds `inner` is plain and ends in a straight edge. What a crop cuts off runs on instead."""
    (left, top), (right, bottom) = (inner.corners * size_of(closeup.grey)).round().astype(int)
    grey, (width, height) = closeup.grey.astype(np.float32), size_of(closeup.grey)
    across, down = grey[:, left:right], grey[top:bottom].T
    sides = ((across, top), (across[::-1], height - bottom), (down, left), (down[::-1], width - right))
    plain, uniform, steps = [], [], []
    for lines, margin in sides:  # each is turned so that its first `margin` lines lie outside
        if 2 <= margin < len(lines) - 6:
            outside, inside, deeper = lines[max(margin - 3, 0)], lines[margin + 1], lines[margin + 5]
            plain.append(_is_plain(outside) or _is_plain(lines[margin // 2]))
            uniform.append(outside.std() < 2)
            steps.append(np.mean(abs(outside - inside) > 2 * abs(inside - deeper) + 6))
    if not plain or not all(plain):
        return False
    if all(uniform) and abs(left - (width - right)) <= 2 and abs(top - (height - bottom)) <= 2:
        return True  # a white frame leaves no edge around a photo that is white there too
    return max(steps) > (0.25 if len(steps) > 1 else 0.7)  # a horizon can make one straight edge
