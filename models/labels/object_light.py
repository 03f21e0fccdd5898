"""The light on one object, from the photo's coarse map of brightness and the object's box."""

from dataclasses import dataclass

import numpy as np

from .objects import coverage
from .odds import Odds, above, all_of, first_that_holds

_CORE = 0.7  # of the box's sides, since its edges are mostly background
_AROUND = 1.6


@dataclass(frozen=True)
class ObjectLight:
    """Mean grey levels, 0–1. They cannot tell a dark coat from a shadow."""

    own: float
    left: float
    right: float
    surroundings: float | None  # None for an object that fills the frame


def _scaled(box: np.ndarray, factor: float) -> np.ndarray:
    centre = np.tile((box[:2] + box[2:]) / 2, 2)
    return (centre + factor * (box - centre)).clip(0, 1)


def measure_object_light(brightness: np.ndarray, box: np.ndarray) -> ObjectLight:
    """`brightness` is the square grid, and `box` is in shares of the picture."""
    left, top, right, bottom = _scaled(box, _CORE)
    middle = (left + right) / 2
    parts = np.array([[left, top, middle, bottom], [middle, top, right, bottom], box, _scaled(box, _AROUND)])
    left_half, right_half, whole, wider = coverage(parts, len(brightness))

    def mean(weights: np.ndarray) -> float:
        return float(np.average(brightness, weights=weights + 1e-12))

    ring = wider - whole
    has_surroundings = ring.sum() > 0.1 * whole.sum()
    return ObjectLight(
        mean(left_half + right_half), mean(left_half), mean(right_half), mean(ring) if has_surroundings else None
    )


def object_light(light: ObjectLight, against_light: float) -> Odds:
    """`against_light` is the encoder's belief in a light behind the subject; a black cat in snow is not backlit."""
    own, darker_by = np.array([light.own]), np.array([(light.surroundings or 0) - light.own])
    return first_that_holds(
        {
            "backlight": all_of(above(darker_by, 0.12, 0.03), above(np.array([against_light]), 0.5, 0.08)),
            "blown": above(own, 0.92, 0.015),
            "side": above(np.array([abs(light.left - light.right)]), 0.2, 0.03),
            "shadow": -above(own, 0.22, 0.025),
            "bright": above(own, 0.65, 0.03),
            "even": np.array([np.inf]),
        }
    )
