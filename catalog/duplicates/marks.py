"""What is left between two aligned pictures once tone, colour and sharpness are matched."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from .alignment import blurred, robust_fit, sample_of
from .closeups import contrast_of, to_grey

_RIM = 3  # pixels at the edge, into which a frame bleeds
_FAINTEST_MARK = 11  # grey levels
_SMALLEST_MARK, _LARGEST_MARK = 12, 0.2  # in pixels, and as a share of the picture
_ONE_SIDED = 0.45
_SOFT = 0.5  # sharpening alone can make the other picture seem to have only 0.6 of the detail


@dataclass(frozen=True)
class Marks:
    """Each pair of values is for the first picture and the second."""

    grey: tuple[bool, bool]
    soft: tuple[bool, bool]
    marked: tuple[bool, bool]
    changed_pixels: int
    without_watermark: tuple[np.ndarray, np.ndarray]


def find_marks(one: np.ndarray, other: np.ndarray) -> Marks:
    """Takes two RGB pictures of one size, as floats."""
    one, other = one[_RIM:-_RIM, _RIM:-_RIM], other[_RIM:-_RIM, _RIM:-_RIM]
    chromas = _chroma(one), _chroma(other)
    grey = chromas[0] < 0.25 * chromas[1] - 0.2, chromas[1] < 0.25 * chromas[0] - 0.2
    first = _grey_like(one, other) if grey[1] else to_grey(one)
    second = _grey_like(other, one) if grey[0] else to_grey(other)
    detail = _relative_detail(first, second)
    first, second = _matched(first, second) if detail > 1 else _matched(second, first)[::-1]

    difference = first - second
    # Compression and resampling leave errors too, most of all along edges that both pictures have.
    least = max(_FAINTEST_MARK, 6 * float(np.median(abs(difference.flat[sample_of(difference)]))))
    changed = abs(difference) > least + 0.35 * np.minimum(contrast_of(first), contrast_of(second))
    marked = False, False
    if _SMALLEST_MARK <= changed.sum() <= _LARGEST_MARK * changed.size:
        covered = cv2.dilate(changed.astype(np.uint8), np.ones((15, 15), np.uint8)) > 0
        banners = _banner_rows(first, second), _banner_rows(second, first)
        marked = bool(banners[0].any()), bool(banners[1].any())
        if marked[0] == marked[1]:
            outline = covered & (contrast_of((abs(difference) > least).astype(np.uint8)) > 0)
            bearer = _bearer(first, second, outline)
            marked = bearer > _ONE_SIDED, bearer < -_ONE_SIDED
        else:
            covered = np.maximum(*banners)[:, None]
        if any(marked):
            first = np.where(covered, second, first)
    soft = detail < _SOFT, detail > 1 / _SOFT
    return Marks(grey, soft, marked, int(changed.sum()), (first, second))


def _banner_rows(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The rows of the first picture under a caption's banner, which mutes the texture right across them."""
    first, second = (np.median(abs(np.diff(image)), axis=1) + 0.1 for image in (one, other))
    least = max(len(one) // 30, 3)
    # Lettering on a plain sky also leaves the other picture the smoother, but it changes little of each row.
    muted = (first < 0.7 * second) & (np.quantile(abs(one - other), 0.2, axis=1) > 4)
    muted = ndimage.binary_opening(ndimage.binary_closing(muted, iterations=2), np.ones(least))
    places, rows = np.flatnonzero(muted), np.arange(len(one))
    if len(places) and places[0] > 0.75 * len(one):
        return rows > places[0] - least
    if len(places) and places[-1] < 0.25 * len(one):
        return rows < places[-1] + least
    return np.zeros_like(muted)


def _bearer(one: np.ndarray, other: np.ndarray, outline: np.ndarray) -> float:
    """Near 1 if the edges along `outline` are in the first picture, near -1 if in the second.

    Where something has moved or been replaced, each has edges of its own, and the result is near 0.
    """
    first, second = (
        np.stack([cv2.Sobel(image, -1, 1, 0)[outline], cv2.Sobel(image, -1, 0, 1)[outline]]) for image in (one, other)
    )
    change = first - second
    weight = np.hypot(*change)
    return float((weight * (first**2 - second**2)).sum() / ((weight * change**2).sum() + 1e-6))


def _chroma(pixels: np.ndarray) -> float:
    """The mean distance from grey."""
    red, green, blue = pixels[::6, ::6].reshape(-1, 3).T.astype(np.float64)
    return float(np.hypot(red - green, blue - green).mean())


def _grey_like(colour: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Programs mix the channels differently to make grey."""
    sampled = colour[::5, ::5].reshape(-1, 3).astype(np.float64)
    weights = robust_fit(np.column_stack([sampled, np.ones(len(sampled))]), grey[::5, ::5, 1].ravel())
    return cv2.transform(colour, weights[None])


def _relative_detail(one: np.ndarray, other: np.ndarray) -> float:
    """Above 1 if the first is the sharper. It is a median over strong edges, so a watermark does not sway it."""
    sample = sample_of(one)
    first, second = (
        (image - cv2.blur(image, (5, 5))).flat[sample] / (image.flat[sample].std() + 1) for image in (one, other)
    )
    shared = first * second
    strong = shared >= np.quantile(shared, 0.9)
    return float(np.median((abs(first[strong]) + 1e-4) / (abs(second[strong]) + 1e-4)))


def _matched(sharper: np.ndarray, softer: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first with the second's tone curve and sharpness, and the second. Both are smoothed a little."""
    sharper, softer = blurred(sharper, 0.7), blurred(softer, 0.7)
    bands = sharper - blurred(sharper, 1), sharper - cv2.blur(sharper, (7, 7))
    sample = sample_of(softer)
    tones = np.vander(sharper.flat[sample].astype(np.float64) / 128 - 1, 4)
    weights = robust_fit(np.column_stack([tones, *(band.flat[sample] for band in bands)]), softer.flat[sample])
    cubic, square, linear, constant, fine, coarse = weights.tolist()
    tone = sharper / 128 - 1
    return ((cubic * tone + square) * tone + linear) * tone + constant + fine * bands[0] + coarse * bands[1], softer
