"""Borders around a picture."""

import numpy as np

_SAME = 14  # of 255, which allows for JPEG's ringing


def _margin(lines: np.ndarray) -> int:
    """How many lines at the start are one flat colour, if a straight edge ends them; a plain backdrop has none."""
    differs = (np.abs(lines[: len(lines) // 3] - np.median(lines[0], axis=0)) > _SAME).any(2).mean(1)
    flat = int((differs > 0.02).argmax())
    return flat if flat and differs[flat : flat + 3].max() > 0.7 else 0


def measure_border(pixels: np.ndarray) -> float:
    """The thinner of two opposite borders, as a share of the picture's side, or 0."""
    rows = pixels.astype(np.int16)
    return max(min(_margin(lines), _margin(lines[::-1])) for lines in (rows, rows.transpose(1, 0, 2))) / len(rows)
