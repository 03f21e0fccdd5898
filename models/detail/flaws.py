"""The flaws that a photo can have, and what a stored row says about each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

COLUMN = "flaw_measurements"  # the only column that `findings` and `exposure` read
_STEEPNESS = 6  # a measurement half as far again as its threshold has a confidence of 0.92


@dataclass(frozen=True)
class Rule:
    name: str
    threshold: float
    is_floor: bool  # whether the flaw is a measurement below the threshold, not above it
    unit: str  # in words that can follow the number


RULES = (
    Rule("soft", 32, True, "% of a crisp photo's fine detail, where people look"),
    Rule("shaken", 50, True, "% of the fine detail left along the most smeared direction"),
    Rule("noisy", 5, False, "grey levels of grain in the smoothest parts"),
    Rule("compressed", 0.35, False, "grey levels of extra step at the edges of JPEG blocks"),
    Rule("upscaled", 40, True, "% of the pixel-level detail that its coarser detail promises"),
    Rule("dark", 80, True, "out of 255 in the highlights"),
    Rule("blown", 30, False, "% pure white, where people look"),
)
FLAWS = tuple(rule.name for rule in RULES)
THRESHOLDS = {rule.name: rule.threshold for rule in RULES}
# The numbers in COLUMN. `focus` is below the threshold of `soft` exactly when a photo is soft or shaken.
MEASUREMENTS = (*FLAWS, "focus", "long_side", "median", "black_share", "white_share")


@dataclass(frozen=True)
class Finding:
    name: str
    is_present: bool  # as in the `flaws` column
    measurement: float
    threshold: float
    is_floor: bool
    unit: str
    confidence: float  # that it has the flaw: 0.5 at the threshold. It grows with the margin, and is not calibrated


@dataclass(frozen=True)
class Exposure:
    median: float  # grey level, 0–255
    highlights: float  # the level of the brightest hundredth, or of the brightest spots that people look at
    black_share: float  # of the whole picture, 0–1
    white_share: float
    white_share_of_gaze: float


def severities(measurements: np.ndarray) -> np.ndarray:
    """Photos × flaws: the natural logarithm of how many times past its threshold each measurement is."""
    ratios = np.maximum(measurements[:, : len(RULES)], 1e-3) / [rule.threshold for rule in RULES]
    return np.log(ratios) * [-1 if rule.is_floor else 1 for rule in RULES]


def extents(measurements: np.ndarray) -> np.ndarray:
    """Photos × flaws, 0–1. It rises from a little short of each threshold, so that no score jumps there."""
    margins = severities(measurements)
    # Blur costs the same whether or not it has a direction.
    blur = np.log(THRESHOLDS["soft"] / np.maximum(measurements[:, [MEASUREMENTS.index("focus")]], 1e-3))
    margins[:, [FLAWS.index("soft"), FLAWS.index("shaken")]] = blur
    return np.interp(margins, (-0.35, 0.1, 1), (0, 0.55, 1))


def sharpness(measurements: np.ndarray) -> np.ndarray:
    """From 0 to 1, and 0.5 where a photo turns soft or shaken."""
    detail = measurements[:, MEASUREMENTS.index("focus")]
    return detail / (detail + THRESHOLDS["soft"])


def findings(row: Mapping[str, Any]) -> dict[str, Finding]:
    """For every flaw, present or not. Empty for a row whose photo has not been measured yet."""
    if row.get(COLUMN) is None:
        return {}
    values = np.asarray(row[COLUMN], np.float32)
    margins = severities(values[None])[0]
    confidences = 1 / (1 + np.exp(-_STEEPNESS * margins))
    return {
        rule.name: Finding(rule.name, margin > 0, value, rule.threshold, rule.is_floor, rule.unit, confidence)
        for rule, value, margin, confidence in zip(
            RULES, values[: len(RULES)].tolist(), margins.tolist(), confidences.tolist(), strict=True
        )
    }


def exposure(row: Mapping[str, Any]) -> Exposure | None:
    """None for a row whose photo has not been measured yet."""
    if row.get(COLUMN) is None:
        return None
    values = dict(zip(MEASUREMENTS, np.asarray(row[COLUMN], np.float32).tolist(), strict=True))
    shares = values["black_share"], values["white_share"], values["blown"] / 100
    return Exposure(values["median"], values["dark"], *shares)
