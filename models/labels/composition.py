"""Symmetry, the subject's place in the frame, and foreground."""

import numpy as np

from .objects import coverage, salient_region
from .odds import Odds, above, all_of, first_that_holds

_WINDOW = 8
_FILLS_FRAME = 0.75
_STEADIER = 2 * (0.03 * 255) ** 2  # twice SSIM's constant, so that faint gradients count for little


def _ssim(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """SSIM's contrast and structure term, with windows weighted by their detail: two empty skies prove nothing."""
    photos, height, width = one.shape
    one, other = (half.reshape(photos, height // _WINDOW, _WINDOW, width // _WINDOW, _WINDOW) for half in (one, other))
    # Each row loses its mean: a horizon matches its mirror image, but nobody would call that symmetry.
    one, other = (half - half.mean(4, keepdims=True) for half in (one, other))
    variance, covariance = (one**2 + other**2).mean((2, 4)), (one * other).mean((2, 4))
    weights = np.sqrt(variance) + 1e-6
    return (weights * 2 * covariance / (variance + _STEADIER)).sum((1, 2)) / weights.sum((1, 2))


def measure_symmetry(grey: np.ndarray) -> np.ndarray:
    """`grey` is photos × 64 × 64. The better of left-right and top-bottom, about an axis near the middle."""
    best = []
    for picture in (grey, grey.transpose(0, 2, 1)):
        for axis in range(2 * 29, 2 * 35 + 1):  # in half pixels
            left, right = picture[:, :, axis // 2 - 24 : axis // 2], picture[:, :, -(-axis // 2) :][:, :, :24]
            best.append(_ssim(left, right[:, :, ::-1]))
    return np.max(best, axis=0)


def measure_depth_gap(depth: np.ndarray) -> np.ndarray:
    """How far the top and bottom thirds of depth maps differ, 0–1. Models disagree on which way depth counts."""
    flat = depth.reshape(len(depth), 3, -1)
    low, high = np.quantile(flat, [0.02, 0.98], axis=(1, 2))
    return (np.abs(np.median(flat[:, 2], 1) - np.median(flat[:, 0], 1)) / (high - low + 1e-9)).clip(0, 1)


def measure_subject(boxes: np.ndarray, saliency: np.ndarray) -> dict[str, np.ndarray]:
    """Where the subject is: midway between its box's centre and where in that box people look."""
    cells, fills_frame = saliency.shape[1], (boxes[:, 2:] - boxes[:, :2]).prod(1) > _FILLS_FRAME
    # What fills the frame has no place in it, but the part that people look at has.
    boxes = np.stack(
        [salient_region(gaze) if fills else box for box, gaze, fills in zip(boxes, saliency, fills_frame, strict=True)]
    )
    gaze, places = coverage(boxes, cells) * saliency + 1e-12, (np.arange(cells) + 0.5) / cells
    drawn = gaze.sum((1, 2))
    x, y = ((gaze.sum(1 + axis) * places).sum(1) / drawn for axis in (0, 1))
    return {
        "subject_x": (x + (boxes[:, 0] + boxes[:, 2]) / 2) / 2,
        "subject_y": (y + (boxes[:, 1] + boxes[:, 3]) / 2) / 2,
        "subject_attention": drawn / saliency.sum((1, 2)),
    }


def composition(symmetry: np.ndarray, subject: dict[str, np.ndarray], depth_gap: np.ndarray | None) -> Odds:
    across, down = np.abs(subject["subject_x"] - 0.5), np.abs(subject["subject_y"] - 0.5)
    stands_out = above(subject["subject_attention"], 0.5, 0.04)
    on_a_third = -above(np.abs(across - 1 / 6 - 0.01), 0.07, 0.01)
    rules = {
        "symmetry": above(symmetry, 0.43, 0.025),
        "thirds": all_of(stands_out, on_a_third, -above(down, 0.25, 0.015)),
        "centred": all_of(stands_out, -above(across, 0.065, 0.01), -above(down, 0.16, 0.015)),
    }
    return first_that_holds(rules | ({} if depth_gap is None else {"foreground": above(depth_gap, 0.6, 0.04)}))
