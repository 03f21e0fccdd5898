"""The light, from a coarse map of brightness and what the encoder takes for its source."""

from collections.abc import Mapping

import numpy as np

from .odds import Odds, above, all_of, first_that_holds

LIGHTS = ("backlight", "low key", "high key", "split", "golden hour", "sunlight", "overcast", "indoor", "broad")
_DARK, _BRIGHT = 0.2, 0.72


def measure_light(brightness: np.ndarray) -> dict[str, np.ndarray]:
    """`brightness` is photos × cells, 0–1."""
    return {"dark_share": (brightness < _DARK).mean(1), "bright_share": (brightness > _BRIGHT).mean(1)}


def light(brightness: np.ndarray, against_light: np.ndarray, source: Mapping[str, np.ndarray]) -> Odds:
    """`against_light` is the encoder's belief in a light behind the subject, and `source` in each kind of light.

    Darkness alone would make every night scene backlit, and dark against bright every black cat in snow.
    """
    shares = measure_light(brightness)
    dark, bright = shares["dark_share"], shares["bright_share"]
    darkest, lit = np.quantile(brightness, [0.06, 0.85], axis=1)
    return first_that_holds(
        {
            "backlight": all_of(
                above(against_light, 0.6, 0.08), above(lit, 0.42, 0.03), above(lit - darkest, 0.35, 0.03)
            ),
            "low key": all_of(above(dark, 0.52, 0.025), -above(bright, 0.1, 0.012)),
            "high key": all_of(above(bright, 0.62, 0.025), -above(dark, 0.06, 0.008)),
            "split": all_of(
                above(dark, 0.24, 0.02),
                above(bright, 0.14, 0.015),
                -above(bright, 0.45, 0.02),
                above(dark + bright, 0.5, 0.025),
            ),
            "golden hour": above(source["golden hour"], 0.45, 0.05),
            "sunlight": above(source["sunlight"], 0.47, 0.05),
            "overcast": above(source["overcast"], 0.55, 0.05),
            "indoor": above(source["indoor"], 0.55, 0.05),
            "broad": np.full(len(dark), np.inf),
        }
    )
