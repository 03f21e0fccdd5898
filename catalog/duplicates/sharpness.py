"""How sharp each frame of a burst is where people look."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

from ...models.encoder.checkpoint import SALIENCY_SIDE
from .alignment import COARSE_TO_FINE, SKETCH, WHOLE, align, size_of, warp

_FLAT = 0.01  # detail too faint to compare
_FARTHEST = 0.3  # as a share of the frame; an alignment that goes further has lost its way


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


def sharpness(frames: Sequence[Focus], saliencies: Sequence[np.ndarray]) -> np.ndarray:
    """Of each frame of one scene, where people look. All must have been measured at one size.

    One region serves for all, since a frame's own map would stray from a blurred subject to whatever is sharp.
    """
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
