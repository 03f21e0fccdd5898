"""The best crop for an aspect ratio, from a gaze map and any boxes. It needs no pixels."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import UsageError
from .labels.objects import Found, main_subject

Size = tuple[int, int]  # width and height, in upright pixels
_NAMED_ASPECTS = {"square": 1.0}
_ASPECT = re.compile(r"(\d*\.?\d+)(?:\s*(?:[:x×/]|by|to)\s*(\d*\.?\d+))?")
_MOST_EXTREME = 100
_MARGIN = 0.01  # room around the main object, as a share of the photo's side, since boxes are tight
_CENTRING = 0.02  # the share of the gaze that it is worth to move the gaze from a crop's edge to its middle
_TIE_BREAK = 1e-4  # among equal crops, the most central wins


@dataclass(frozen=True)
class Crop:
    box: tuple[int, int, int, int]  # left, top, right and bottom, in upright pixels
    gaze_kept: float  # the share of the predicted gaze that falls inside, 0–1
    subject: str | None  # the main object's name; None if there are no boxes, or none draws the eye
    cuts_subject: bool | None  # true only if it is too large for the crop; None with no `subject`


def parse_aspect(text: str) -> float:
    """Width over height, from `4:5`, `16x9`, `1.91` or `square`."""
    typed = text.strip().lower()
    if typed in _NAMED_ASPECTS:
        return _NAMED_ASPECTS[typed]
    found = _ASPECT.fullmatch(typed)
    width, height = (float(found[1]), float(found[2] or 1)) if found else (0, 0)
    if not (height and 1 / _MOST_EXTREME <= width / height <= _MOST_EXTREME):
        raise UsageError(
            f"{text[:40]!r} is no aspect ratio. Give width and height, such as 4:5, "
            f"from 1:{_MOST_EXTREME} to {_MOST_EXTREME}:1."
        )
    return width / height


def best_crop(saliency: np.ndarray, size: Size, aspect: float, objects: Sequence[Found] | None = None) -> Crop:
    """The largest crop of this width over height that keeps most gaze, with the main object whole if it fits.

    `saliency` is the square gaze map, rows from the top. Such a crop spans one side of the photo and slides along the
    other, so the search is in one dimension.
    """
    width, height = size
    axis = 0 if aspect < width / height else 1
    length = size[axis]
    span = max(1, round(height * aspect if axis == 0 else width / aspect))

    starts = np.arange(length - span + 1)
    gaze = saliency.astype(np.float64) + 1e-9
    profile = gaze.sum(axis)
    kept, off_centre = _gaze_in_windows(profile / profile.sum(), starts / length, span / length)
    merit = kept - _CENTRING * off_centre - _TIE_BREAK * np.abs(starts - starts.mean()) / length

    subject, _ = main_subject(objects or [], gaze, size)
    cuts_subject = None
    if subject:
        low, high = subject["box"][axis], subject["box"][axis + 2]
        cuts_subject = math.ceil(high) - math.floor(low) > span
        if not cuts_subject:
            merit[~_holding(starts, span, math.floor(low), math.ceil(high), length)] = -np.inf

    start = int(merit.argmax())
    box = (start, 0, start + span, height) if axis == 0 else (0, start, width, start + span)
    return Crop(box, round(float(kept[start]), 4), subject["name"] if subject else None, cuts_subject)


def _gaze_in_windows(profile: np.ndarray, starts: np.ndarray, span: float) -> tuple[np.ndarray, np.ndarray]:
    """Each window's share of the gaze, and how far that lies from its middle, from 0 to 1 at its edge.

    `profile` is the gaze in each strip of the photo, and `starts` and `span` are shares of its side.
    """
    edges = np.linspace(0, 1, len(profile) + 1)
    middles = (edges[:-1] + edges[1:]) / 2

    def inside(values: np.ndarray) -> np.ndarray:
        running = np.concatenate([[0], values.cumsum()])
        return np.interp(starts + span, edges, running) - np.interp(starts, edges, running)

    kept = inside(profile)
    centre_of_gaze = inside(profile * middles) / kept
    return kept, (np.abs(centre_of_gaze - starts - span / 2) / (span / 2)).clip(max=1)


def _holding(starts: np.ndarray, span: int, low: int, high: int, length: int) -> np.ndarray:
    """Which windows hold all from `low` to `high`, with as much of a margin as there is room for."""
    margin = min(int(_MARGIN * length), (span - (high - low)) // 2)
    return (starts <= max(low - margin, 0)) & (starts + span >= min(high + margin, length))
