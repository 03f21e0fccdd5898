"""Samples of more than eight bits to an 8-bit image. Colour is converted first, so that shadows keep their steps."""

import contextlib

import numpy as np
from PIL import Image

from .cicp import Cicp
from .light import highlight_peak, signal_to_srgb
from .opened import reduction

_PIXELS_AT_ONCE = 1 << 20  # bounds the memory that floating-point copies take
_PEAK_SAMPLES = 256  # along each side


def image_from_samples(
    samples: np.ndarray,
    levels: tuple[float, float],
    colour: Cicp | bytes | None,
    side: int | None,
    premultiplied: bool = False,
) -> Image.Image:
    """An sRGB image, large enough for a view `side` pixels square.

    `samples` is height × width, with grey or RGB and perhaps alpha on a third axis. `levels` are the values of black
    and white, and `colour` is a colour space or an ICC profile.
    """
    samples = _reduced(np.atleast_3d(samples), side)
    height, width, channels = samples.shape
    colours = 3 if channels >= 3 else 1
    has_alpha = channels > colours
    peak = 1.0
    if isinstance(colour, Cicp):
        sparse = samples[:: 1 + height // _PEAK_SAMPLES, :: 1 + width // _PEAK_SAMPLES, :colours]
        peak = highlight_peak(_as_rgb(_normalised(sparse, levels)), colour)

    pixels = np.empty((height, width, 4 if has_alpha else 3), np.uint8)
    rows = max(1, _PIXELS_AT_ONCE // width)
    for top in range(0, height, rows):
        strip = _normalised(samples[top : top + rows], levels)
        signal, alpha = strip[..., :colours], strip[..., colours : colours + 1]
        if has_alpha and premultiplied:
            signal = (signal / alpha.clip(1e-6)).clip(0, 1)
        pixels[top : top + rows] = np.dstack([_to_srgb(signal, colour, peak), alpha]) * 255 + 0.5
    return Image.fromarray(pixels)


def _reduced(samples: np.ndarray, side: int | None) -> np.ndarray:
    factors = reduction((samples.shape[1], samples.shape[0]), side)
    if factors == (1, 1):
        return samples
    planes = (Image.fromarray(plane.astype(np.float32)) for plane in np.moveaxis(samples, 2, 0))
    return np.dstack([np.asarray(plane.reduce(factors)) for plane in planes])


def _normalised(samples: np.ndarray, levels: tuple[float, float]) -> np.ndarray:
    black, white = levels
    return np.nan_to_num(((samples.astype(np.float32) - black) / (white - black)).clip(0, 1))


def _as_rgb(signal: np.ndarray) -> np.ndarray:
    return np.broadcast_to(signal, (*signal.shape[:2], 3))


def _to_srgb(signal: np.ndarray, colour: Cicp | bytes | None, peak: float) -> np.ndarray:
    if isinstance(colour, Cicp):
        return signal_to_srgb(_as_rgb(signal), colour, peak)
    if colour:
        import imagecodecs

        is_grey = signal.shape[2] == 1
        # Viewers assume sRGB where a profile is damaged or meant for other channels.
        with contextlib.suppress(imagecodecs.CmsError):
            return imagecodecs.cms_transform(
                np.ascontiguousarray(signal[..., 0] if is_grey else signal),
                colour,
                imagecodecs.cms_profile("srgb"),
                colorspace="gray" if is_grey else "rgb",
                outcolorspace="rgb",
            ).clip(0, 1)
    return _as_rgb(signal)
