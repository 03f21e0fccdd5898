"""Naming an object's colour, and a picture's warmth."""

import numpy as np
from PIL import Image

from .odds import Odds, above, first_that_holds

_NEUTRAL = ("black", "white", "grey")
COLOURS: tuple[str, ...] = (*_NEUTRAL, "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown")
_SAMPLE = 24
_STEPS = np.linspace(-1, 1, _SAMPLE)
# The edges of a box are mostly background.
_WEIGHTS = np.exp(-(_STEPS[:, None] ** 2 + _STEPS**2) / (2 * 0.45**2)).ravel()
_LMS = np.array([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]])
_OKLAB = np.array([[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]])
_WARMEST_HUE = np.radians(55)


def oklab(rgb: np.ndarray) -> np.ndarray:
    """From 0–255 to lightness, 0–1, and two axes of colour, in which equal distances look about equal."""
    return np.cbrt((rgb / 255) ** 2.2 @ _LMS.T) @ _OKLAB.T


def _names(rgb: np.ndarray) -> np.ndarray:
    light, a, b = oklab(rgb).T
    chroma, hue = np.hypot(a, b), np.degrees(np.arctan2(b, a)) % 360
    # Shade and foliage tint grey things blue and green, so those hues need more chroma to count.
    dull = chroma < 0.03 + 0.02 * ((light > 0.7) | ((hue > 100) & (hue < 320)))
    reddish = (hue < 38) | (hue > 345)
    rules = {
        "black": (light < 0.2) | (dull & (light < 0.38)),
        "white": dull & (light > 0.74),
        "grey": dull,
        "pink": ((hue < 25) & (light > 0.68)) | ((hue > 335) & (light > 0.58)),
        "red": reddish & ((chroma > 0.1) | (hue < 22) | (hue > 345)),
        "orange": (hue < 72) & (chroma > 0.125) & (light > 0.56),
        "yellow": (hue >= 72) & (hue < 112) & (chroma > 0.09) & (light > 0.62),
        "brown": hue < 105,
        "green": hue < 190,
        "blue": hue < 290,
    }
    return np.select(list(rules.values()), [COLOURS.index(name) for name in rules], COLOURS.index("purple"))


def _sampled(photo: Image.Image, box: np.ndarray) -> np.ndarray:
    return np.asarray(photo.resize((_SAMPLE, _SAMPLE), Image.Resampling.BOX, tuple(box))).reshape(-1, 3)


def _surroundings(photo: Image.Image, box: np.ndarray) -> np.ndarray:
    """Each colour's share of a band around the box. Grass that is all around a dog also shows between its legs."""
    wider = (box + 0.2 * (box - np.roll(box, 2))).clip(0, photo.size * 2)
    x, y = (np.interp(_STEPS, [-1, 1], wider[axis::2]) for axis in (0, 1))
    outside = ((y < box[1]) | (y > box[3]))[:, None] | (x < box[0]) | (x > box[2])
    return np.bincount(_names(_sampled(photo, wider)), outside.ravel(), len(COLOURS)) / max(outside.sum(), 2 * _SAMPLE)


def main_colour(photo: Image.Image, box: tuple[float, ...]) -> tuple[str, list[int], np.ndarray]:
    """The colour that covers most of a box, its mean RGB, and every colour's share.

    Each pixel is named before any is averaged, since the mean of a whole object is nearly always mud.
    """
    rgb = _sampled(photo, np.array(box))
    names = _names(rgb)
    # Shadows and highlights are neutral whatever the object's colour.
    shares = np.bincount(names, _WEIGHTS, len(COLOURS)) * [0.7, 0.9, 0.6, *[1.3] * 7, 1]
    shares = shares * (1 - 0.75 * _surroundings(photo, np.array(box)) ** 0.5)
    chosen = names == shares.argmax()
    mean = np.average(rgb[chosen], 0, _WEIGHTS[chosen]).round().astype(int).tolist()
    return COLOURS[shares.argmax()], mean, shares / shares.sum()


def measure_tone(small: np.ndarray) -> dict[str, np.ndarray]:
    """`small` is photos × pixels × RGB."""
    _, a, b = np.moveaxis(oklab(small), -1, 0)
    return {
        "warmth": 100 * (a * np.cos(_WARMEST_HUE) + b * np.sin(_WARMEST_HUE)).mean(1),
        "colourfulness": 100 * np.quantile(np.hypot(a, b), 0.98, axis=1),
    }


def tone(warmth: np.ndarray, colourfulness: np.ndarray) -> Odds:
    return first_that_holds(
        {
            "monochrome": -above(colourfulness, 1.2, 0.15),
            "warm": above(warmth, 2.6, 0.3),
            "cold": -above(warmth, -1.2, 0.25),
            "neutral": np.full(len(warmth), np.inf),
        }
    )
