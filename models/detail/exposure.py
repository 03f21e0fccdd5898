"""Exposure, measured on the encoder's small sRGB picture."""

from dataclasses import dataclass

import numpy as np

GRID = 16  # cells along each side
BINS = 32
SHADOW, WHITE = 24, 248  # grey levels beyond which no detail shows
_LUMA = np.array([77, 150, 29], np.uint16)  # in 256ths


@dataclass(frozen=True)
class Tones:
    """What `measure_tones` gives, with a row for each photo."""

    histograms: np.ndarray
    peaks: np.ndarray
    whites: np.ndarray


def measure_tones(photo: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The share of pixels in each bin of grey, each cell's brightest level, and its share of white in 255ths."""
    sampled = photo[::2, ::2]
    grey = (sampled[..., 0] * _LUMA[0] + sampled[..., 1] * _LUMA[1] + sampled[..., 2] * _LUMA[2]) >> 8
    histogram = np.bincount(grey.ravel() // (256 // BINS), minlength=BINS) / grey.size
    step = len(grey) // GRID
    cells = grey.reshape(GRID, step, GRID, step).swapaxes(1, 2).reshape(GRID**2, -1)
    return histogram, cells.max(1), ((cells >= WHITE).mean(1) * 255).round()


def level_at(histograms: np.ndarray, share: float) -> np.ndarray:
    """For each photo, the grey level that `share` of its pixels lie below."""
    below = histograms.cumsum(1) - histograms
    filled = np.clip((share - below) / np.maximum(histograms, 1e-6), 0, 1)
    return np.minimum(filled.sum(1) * (256 // BINS), 255)
