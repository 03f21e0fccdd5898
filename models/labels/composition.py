"""How a picture is arranged: its symmetry, the subject's place in the frame, and what surrounds it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from .objects import Found, by_attention, coverage, salient_region
from .odds import Odds, above, all_of, first_that_holds

# In the order in which their rules are tried.
COMPOSITIONS = (
    "symmetry",
    "leading lines",
    "pattern",
    "group",
    "thirds",
    "centred",
    "foreground",
    "off-centre",
    "horizon",
    "close-up",
    "negative space",
)
_NOTICED, _GROUP_ATTENTION = 0.04, 0.4  # shares of the gaze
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


def measure_group(objects: Sequence[Found], saliency: np.ndarray, size: tuple[int, int]) -> int:
    """The most objects of one kind that share the gaze: each draws some, none half, and together much."""
    shares_by_kind = defaultdict(list)
    for found, share in by_attention(objects, saliency, size):
        if share >= _NOTICED:
            shares_by_kind[found["name"]].append(share)
    groups = (shares for shares in shares_by_kind.values() if max(shares) < 0.5 and sum(shares) >= _GROUP_ATTENTION)
    return max(map(len, groups), default=0)


def measure_empty_share(brightness: np.ndarray) -> np.ndarray:
    """How much of the picture is featureless, or 0 if nothing stands against that. `brightness` is photos × 32 × 32."""
    windows = np.lib.stride_tricks.sliding_window_view(brightness, (3, 3), axis=(1, 2))
    contrast = np.ptp(windows, axis=(3, 4))
    is_underexposed = (brightness < 0.06).mean((1, 2)) > 0.5
    return np.where((contrast.max((1, 2)) > 0.3) & ~is_underexposed, (contrast < 0.035).mean((1, 2)), 0)


def composition(measured: Mapping[str, np.ndarray], layout: Mapping[str, np.ndarray]) -> Odds:
    """`measured` holds columns of the table, and `layout` the encoder's belief in each class of that label set."""
    across, down = np.abs(measured["subject_x"] - 0.5), np.abs(measured["subject_y"] - 0.5)
    horizon = above(layout["horizon"], 0.55, 0.06)
    # In an open view the gaze gathers somewhere even if nothing is there, so a subject must draw more of it.
    stands_out = above(measured["subject_attention"], np.where(horizon > 0, 0.55, 0.43), 0.03)
    # The rules for the middle and the edge reach into this band, so that a subject on its border is not left out.
    on_a_third = all_of(above(across, 0.09, 0.008), -above(across, 0.26, 0.008))
    rules = {
        "symmetry": above(measured["symmetry"], 0.43, 0.025),
        "leading lines": above(layout["leading lines"], 0.62, 0.06),
        "pattern": above(layout["pattern"], 0.53, 0.06),
        "group": above(measured["group_size"], 2.5, 0.2),
        "thirds": all_of(stands_out, on_a_third, -above(down, 0.25, 0.015)),
        "centred": all_of(stands_out, -above(across, 0.125, 0.008), -above(down, 0.17, 0.015)),
        "foreground": above(measured.get("depth_gap", np.full(len(across), -np.inf)), 0.6, 0.04),
        "off-centre": all_of(stands_out, above(across, 0.225, 0.008)),
        "horizon": horizon,
        "close-up": above(layout["close-up"], 0.42, 0.06),
        "negative space": above(measured["empty_share"], 0.56, 0.02),
    }
    return first_that_holds({name: rules[name] for name in COMPOSITIONS})
