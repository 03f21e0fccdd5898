"""How sharp each frame of a burst is where people look.

The measurement behind the `sharpness` column decides. It moves by a tenth or so when the camera turns a little, so
frames that it finds close are aligned and compared cell by cell.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

from ...models.detail import spectra
from ...models.detail.grid import CELLS, Detail
from ...models.detail.judging import gaze_on
from ...models.encoder.checkpoint import SALIENCY_SIDE
from .alignment import COARSE_TO_FINE, SKETCH, WHOLE, align, size_of, warp

_FLAT = 0.01  # detail too faint to compare
_FARTHEST = 0.3  # as a share of the frame; an alignment that goes further has lost its way


def stored_sharpness(grids: np.ndarray, saliencies: np.ndarray) -> np.ndarray:
    """From the `detail_grid` and the `saliency` of each frame of one scene.

    One region serves for all, since a frame's own map would stray from a blurred subject to whatever is sharp.
    """
    detail = Detail.unpack(grids)
    by_direction = spectra.fine_detail(detail, gaze_on(saliencies.mean(0, keepdims=True), CELLS))
    # A small picture is measured at its own size, but beside a larger frame it is the softer one.
    return by_direction.min(1) * spectra.cycles_judged(detail)


@dataclass(frozen=True)
class Focus:
    sketch: np.ndarray  # grey, small and square
    detail: np.ndarray  # for each cell of the saliency map, the strength of the finest structure

    @classmethod
    def of(cls, square: Image.Image) -> "Focus":
        grey = square.convert("L")
        # The smoothing keeps noise and JPEG blocks from passing for detail.
        smooth = np.asarray(grey.filter(ImageFilter.SMOOTH), np.float32)
        curvature = np.diff(smooth, 2, 0)[:, 1:-1] ** 2 + np.diff(smooth, 2, 1)[1:-1] ** 2
        detail = Image.fromarray(curvature).resize((SALIENCY_SIDE, SALIENCY_SIDE), Image.Resampling.BOX)
        sketch = np.asarray(grey.resize(SKETCH.tolist(), Image.Resampling.BILINEAR), np.float32)
        return cls(sketch, np.sqrt(np.asarray(detail) / (sketch.var() + 1)))


def aligned_sharpness(frames: Sequence[Focus], saliencies: Sequence[np.ndarray]) -> np.ndarray:
    """Of each frame of one scene, in one region for all. They must have been measured at one size."""
    details, gazes = [], []
    for frame, saliency in zip(frames, saliencies, strict=True):
        # Unaligned, a slight turn of the camera would weigh as much as a slight blur.
        placement = align(frames[0].sketch, frame.sketch, COARSE_TO_FINE)
        if abs(placement.corners - WHOLE.corners).max() > _FARTHEST:
            placement = WHOLE
        size = size_of(frame.detail)
        details.append(warp(frame.detail, placement, size).ravel())
        gazes.append(warp(saliency.reshape(frame.detail.shape), placement, size).ravel())
    # Cell by cell against the best, or a crisp badge would outweigh a soft face.
    shares = (np.array(details) + _FLAT) / (np.max(details, axis=0) + _FLAT)
    return np.average(shares, axis=1, weights=np.mean(gazes, axis=0) ** 3 + 1e-6)
