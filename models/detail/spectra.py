"""Blur and enlargement, from how fast the tiles' power falls with frequency.

In a crisp photo it falls at much the same rate whatever the scene, so a steeper fall is the lens's or the hand's doing.
"""

import numpy as np

from .grid import BAND_EDGES, BANDS, Detail

_FREQUENCIES = np.sqrt(BAND_EDGES[1:] * BAND_EDGES[:-1])
_SLOPE = 2.6  # a crisp photo's power falls with this power of the frequency
_FINE_CYCLES = 480  # along the photo: detail that a large screen shows plainly
_FINEST = 0.21  # in cycles per pixel of the photo. Beyond it, even good lenses and mild JPEG keep little
_FINEST_WHEN_SMALL = 0.27  # a picture that is measured at its own size has mostly been scaled down, and keeps more
_FAINTEST = 0.05  # the power that rounding to eight bits hides


def noise_variance(detail: Detail) -> np.ndarray:
    """From the smoothest eighth of the cells, since texture only ever adds to it."""
    return np.sort(detail.noise, axis=1)[:, detail.noise.shape[1] // 8]


def cycles_judged(detail: Detail) -> np.ndarray:
    """How fine the detail is that `fine_detail` looks at, in cycles along the photo."""
    return np.minimum(_FINE_CYCLES, np.maximum(_finest(detail), _FINEST_WHEN_SMALL) * detail.length)


def fine_detail(detail: Detail, gaze: np.ndarray) -> np.ndarray:
    """Photos × directions: the contrast of fine detail as a share of a crisp photo's. `gaze` weighs the cells."""
    noise = noise_variance(detail)[:, None, None]
    frequency = cycles_judged(detail) / detail.length
    fine, coarse = (_levelled(detail, at, 1.5 * noise) for at in (frequency, frequency / 4))
    # Where a scene is too faint for its fine detail to show, as in fog, this pulls the share towards 1.
    unseen = (_FAINTEST + 0.1 * noise) * frequency[:, None, None] ** _SLOPE
    return _share(fine + unseen, coarse + unseen, gaze[..., None])


def pixel_detail(detail: Detail) -> np.ndarray:
    """The share that the finest detail keeps. Enlarging leaves a cliff there, with no noise at its foot."""
    finest = _finest(detail)

    def kept(frequency: np.ndarray) -> np.ndarray:
        return _share(_levelled(detail, frequency), _levelled(detail, frequency / 2.8), np.ones(1)).mean(1)

    # Blur starts its fall an octave earlier, and that much is not enlargement's doing.
    return kept(finest) / np.minimum(kept(finest / 2) / 0.35, 1) ** 2


def _finest(detail: Detail) -> np.ndarray:
    return _FINEST * np.minimum(detail.reduction, 2)


def _levelled(detail: Detail, frequency: np.ndarray, noise: np.ndarray | float = 0) -> np.ndarray:
    """Photos × cells × directions: the power at each photo's own frequency, with a crisp photo's slope taken out."""
    position = np.interp(np.log(frequency), np.log(_FREQUENCIES), np.arange(BANDS))
    lower = np.minimum(position.astype(int), BANDS - 2)
    photos, levelled = np.arange(len(position)), np.zeros((), np.float32)
    for band, weight in ((lower, lower + 1 - position), (lower + 1, position - lower)):
        scale = (weight * _FREQUENCIES[band] ** _SLOPE).astype(np.float32)
        levelled = levelled + np.maximum(detail.power[photos, :, band] - noise, 0) * scale[:, None, None]
    return levelled


def _share(fine: np.ndarray, coarse: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The ratio of their amplitudes. Tiles with more contrast are better evidence, and count for more."""
    # The window leaks a little of a straight edge's power into the other directions.
    ratios = fine / (coarse + 0.02 * coarse.mean(2, keepdims=True))
    weights = weights * np.sqrt(coarse)
    return np.sqrt((ratios * weights).sum(1) / weights.sum(1))
