"""What a second look at a photo shows: where it is sharp, and whether it is another photo over again."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter
from scipy import ndimage

from ...models.encoder.checkpoint import SALIENCY_SIDE

_SKETCH, _TILE = 128, 16
_PYRAMID = ((16, 8), (32, 4), (64, 3), (128, 1))  # sides, with the most steps of alignment at each
_FLAT = 0.01  # detail too faint to compare
_FARTHEST = 0.3  # as a share of the frame; an alignment that goes further has lost its way
_SHARED_OF_WIDER, _SHARED_OF_TIGHTER = 0.6, 0.8  # of each frame's area
# Copies agree to 0.98 and change by under 0.1; second shots of a scene agree to 0.9 at best and change by about 1.
_LEAST_AGREEMENT, _MOST_LOCAL_CHANGE = 0.95, 0.25


@dataclass(frozen=True)
class Look:
    sketch: Image.Image  # grey and _SKETCH square
    detail: np.ndarray  # for each cell of the saliency map, the strength of the finest structure

    @classmethod
    def at(cls, square: Image.Image) -> "Look":
        grey = square.convert("L")
        # The smoothing keeps noise and JPEG blocks from passing for detail.
        smooth = np.asarray(grey.filter(ImageFilter.SMOOTH), np.float32)
        curvature = np.diff(smooth, 2, 0)[:, 1:-1] ** 2 + np.diff(smooth, 2, 1)[1:-1] ** 2
        detail = Image.fromarray(curvature).resize((SALIENCY_SIDE, SALIENCY_SIDE), Image.Resampling.BOX)
        sketch = grey.resize((_SKETCH, _SKETCH), Image.Resampling.BILINEAR)
        return cls(sketch, np.sqrt(np.asarray(detail) / (np.asarray(sketch).var() + 1)))


def sharpness(looks: Sequence[Look], saliencies: Sequence[np.ndarray]) -> np.ndarray:
    """Of each look at one scene, where people look. All must have been taken at one size.

    One region serves for all, since a frame's own map would stray from a blurred subject to whatever is sharp.
    """
    details, gazes = [], []
    for look, saliency in zip(looks, saliencies, strict=True):
        # Unaligned, a slight turn of the camera would weigh as much as a slight blur.
        scale, shift = _align(looks[0].sketch, look.sketch)
        if max(*abs(scale - 1), *abs(shift)) > _FARTHEST:
            scale, shift = np.ones(2), np.zeros(2)
        details.append(_warp(look.detail, scale, shift, "nearest").ravel())
        gazes.append(_warp(saliency.reshape(look.detail.shape), scale, shift, "nearest").ravel())
    # Cell by cell against the best, or a crisp badge would outweigh a soft face.
    shares = (np.array(details) + _FLAT) / (np.max(details, axis=0) + _FLAT)
    return np.average(shares, axis=1, weights=np.mean(gazes, axis=0) ** 3 + 1e-6)


def same_picture(one: Look, other: Look) -> bool:
    """Whether a light crop and a resize lay one on the other, leaving no part different."""
    scale, shift = _align(one.sketch, other.sketch)
    fixed, moved = _level(one.sketch, _SKETCH), _warp(_level(other.sketch, _SKETCH), scale, shift)
    inside = np.isfinite(moved)
    of_wider, of_tighter = sorted(inside.mean() * np.array([1, scale.prod()]))
    if of_wider < _SHARED_OF_WIDER or of_tighter < _SHARED_OF_TIGHTER:
        return False
    first, second = _fine_structure(fixed, inside), _fine_structure(moved, inside)
    local_change = _by_tile((first - second) ** 2) / _by_tile((first**2 + second**2 + 1) / 2)
    return (first * second)[inside].mean() >= _LEAST_AGREEMENT and local_change.max() <= _MOST_LOCAL_CHANGE


def _by_tile(values: np.ndarray) -> np.ndarray:
    return values.reshape(_SKETCH // _TILE, _TILE, -1, _TILE).mean((1, 3))


def _level(sketch: Image.Image, side: int) -> np.ndarray:
    return ndimage.gaussian_filter(np.asarray(sketch.reduce(_SKETCH // side), np.float32), 0.8)


def _warp(image: np.ndarray, scale: np.ndarray, shift: np.ndarray, edge: str = "constant") -> np.ndarray:
    """Scaled about its centre and shifted by a share of its side. By default, what lies outside it is NaN."""
    offset = (len(image) - 1) / 2 * (1 - scale) + shift * len(image)
    return ndimage.affine_transform(image, scale, offset.tolist(), order=1, mode=edge, cval=np.nan)


def _align(one: Image.Image, other: Image.Image) -> tuple[np.ndarray, np.ndarray]:
    """Lucas–Kanade from coarse to fine, for a scale and a shift along each axis, and for exposure."""
    scale, shift = np.ones(2), np.zeros(2)
    for side, steps in _PYRAMID:
        fixed, moving = _level(one, side), _level(other, side)
        down, across = np.gradient(fixed)
        y, x = np.indices(fixed.shape) - (side - 1) / 2
        effects = np.stack([down * y, across * x, down * side, across * side, fixed, np.ones_like(fixed)], axis=-1)
        for _ in range(steps):
            moved = _warp(moving, scale, shift)
            inside = np.isfinite(moved)
            known = effects[inside]
            step = np.linalg.solve(known.T @ known + np.eye(6), known.T @ (fixed - moved)[inside])
            step = (step[:4] / max(1 - step[4], 0.3)).clip(-0.1, 0.1)
            scale, shift = scale * (1 + step[:2]), shift + scale * step[2:]
            if abs(step).max() * side < 0.02:
                break
    return scale, shift


def _fine_structure(image: np.ndarray, inside: np.ndarray) -> np.ndarray:
    weight = ndimage.uniform_filter(inside.astype(np.float32), 9)
    fine = np.where(inside, image - ndimage.uniform_filter(np.where(inside, image, 0), 9) / weight.clip(1e-3), 0)
    return fine / (fine[inside].std() + 1e-3)
