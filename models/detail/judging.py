"""From a photo's stored grids and its saliency map to the measurement behind each flaw."""

import numpy as np

from . import spectra
from .exposure import BINS, GRID, SHADOW, WHITE, Tones, level_at
from .flaws import MEASUREMENTS, THRESHOLDS
from .grid import CELLS, Detail


def measurements(detail: Detail, tones: Tones, saliency: np.ndarray) -> np.ndarray:
    """A row for each photo, with a column for each of `MEASUREMENTS`."""
    measured = _of_detail(detail, saliency) | _of_exposure(tones, saliency)
    return np.column_stack([measured[name] for name in MEASUREMENTS])


def _of_detail(detail: Detail, saliency: np.ndarray) -> dict[str, np.ndarray]:
    by_direction = 100 * spectra.fine_detail(detail, gaze_on(saliency, CELLS))
    least, most = by_direction.min(1), by_direction.max(1)
    # A scene's own lines favour one direction too, so detail beyond what a sound photo needs counts only by its root.
    enough = 100 * THRESHOLDS["soft"] / THRESHOLDS["shaken"]
    evenness = 100 * least / np.minimum(most, np.sqrt(most * enough))
    return {
        "long_side": np.minimum(detail.length * detail.reduction, 60_000),  # within float16
        "focus": np.minimum(least, evenness * enough / 100),
        # Blur that has a direction is shake, and the photo is soft as well only if its best direction is.
        "soft": np.where(evenness < THRESHOLDS["shaken"], most, least),
        "shaken": evenness,
        "noisy": np.sqrt(spectra.noise_variance(detail)) * detail.reduction,
        # Halving a picture smooths the steps between its blocks.
        "compressed": detail.blockiness / np.where(detail.reduction == 1, 3.5, 1),
        "upscaled": 100 * spectra.pixel_detail(detail),
    }


def _of_exposure(tones: Tones, saliency: np.ndarray) -> dict[str, np.ndarray]:
    attention = gaze_on(saliency, GRID)
    attention /= attention.sum(1, keepdims=True)
    return {
        # A silhouette or a night scene has highlights, if only where people look. An underexposed photo has none.
        "dark": np.maximum(level_at(tones.histograms, 0.99), (tones.peaks * attention).sum(1)),
        "blown": 100 * (tones.whites * attention).sum(1) / 255,
        "median": level_at(tones.histograms, 0.5),
        "black_share": tones.histograms[:, : SHADOW * BINS // 256].sum(1),
        "white_share": tones.histograms[:, WHITE * BINS // 256 :].sum(1),
    }


def gaze_on(saliency: np.ndarray, cells: int) -> np.ndarray:
    """The saliency maps averaged down to a coarser grid, with 1 at each one's peak."""
    side = round(saliency.shape[1] ** 0.5)
    starts = np.linspace(0, side, cells + 1).round().astype(int)
    maps = saliency.reshape(-1, side, side)
    sums = np.add.reduceat(np.add.reduceat(maps, starts[:-1], 1), starts[:-1], 2)
    means = (sums / np.outer(np.diff(starts), np.diff(starts))).reshape(len(maps), -1) + 1e-6
    return means / means.max(1, keepdims=True)
