"""Traces in the finest detail: whose compression, resampling and sensor noise a file carries."""

import numpy as np
from scipy.fft import dct, dctn

from .alignment import blurred
from .closeups import Closeup
from .patches import Patches

_BLOCK_DCT = np.asarray(dct(np.eye(8, dtype=np.float32), axis=0, norm="ortho"))
_FEWEST_BLOCKS = 100
_BANDING = 1500  # a JPEG this coarse, below quality 80, turns noise into bands that hardly follow it
_ROUNDING = 1  # how far decoding to 8-bit RGB may move a coefficient
_INHERITED = 0.215  # of a quantisation step; the picture that a JPEG was made from lies 0.25 away


def _blocks(patch: np.ndarray) -> np.ndarray:
    return patch.reshape(len(patch) // 8, 8, -1, 8).swapaxes(1, 2).reshape(-1, 8, 8)


def _coefficients(patches: Patches, first: Closeup) -> tuple[np.ndarray, np.ndarray]:
    """Blocks × 8 × 8 of `first` and of the other, as JPEG computes them. Clipping alters them, so it is avoided."""
    usable = np.logical_not(_blocks(patches.clipped).any((1, 2)))
    if usable.sum() < _FEWEST_BLOCKS:
        usable[:] = True
    small, large = (
        _BLOCK_DCT @ _blocks(patch)[usable] @ np.transpose(_BLOCK_DCT) for patch in (patches.of_small, patches.of_large)
    )
    return (small, large) if first is patches.small else (large, small)


def has_passed_on_its_compression(jpeg: Closeup, patches: Patches) -> bool:
    """Whether the other file has this JPEG's own rounding errors, and so was made from it."""
    if (steps := jpeg.encoding.steps) is None or jpeg.is_reduced:
        return False
    own, others = _coefficients(patches, jpeg)
    levels = abs(own / steps).round()
    # Low frequencies survive resampling, and small values are least changed by a change of contrast.
    telling = (levels >= 1) & (levels <= 4) & (steps >= 3)
    telling[:, 0, 0] = telling[:, 5:] = telling[:, :, 5:] = False
    if telling.sum() < 100:
        return False
    gain = ((own * others).sum(0) + 1) / ((own * own).sum(0) + 1)
    return bool(np.median((abs(others / gain.clip(0.3) - own) / steps)[telling]) < _INHERITED)


def unexplained(closeup: Closeup, patches: Patches) -> float:
    """The share of this file's coefficients that saving the other with its settings could not have given."""
    own, others = _coefficients(patches, closeup)
    steps = closeup.encoding.steps
    beyond = abs(own - others) > (1 if steps is None else steps) / 2 + _ROUNDING
    beyond[:, 0, 0] = False
    return float(beyond.sum() / max(beyond.size, 1))


def is_enlargement(patches: Patches, expected: bool) -> bool:
    """Whether the larger file was made from the smaller. Less proof is needed if metadata has made it `expected`."""
    assert patches.spectrum is not None
    if has_passed_on_its_compression(patches.small, patches):
        return True
    small = np.asarray(dctn(patches.of_small, norm="ortho"))
    axes = (small, patches.spectrum), (small.T, patches.spectrum.T)
    middle, high, novel, mirrored = np.mean([_spectral_signs(*axis, patches.zoom) for axis in axes], axis=0)
    if expected:
        return middle > 0.97 and novel < 0.3
    if high < 1.01:  # resampling softens, so the softer of the two came later
        return False
    # Unless the smaller was sharpened afterwards. That also lifts the middle frequencies, and mirrors nothing.
    return mirrored > 0.45 or (middle < 1.12 and novel < (0.2 if patches.zoom < 1.6 else 0.1))


def _spectral_signs(small: np.ndarray, large: np.ndarray, zoom: float) -> tuple[float, float, float, float]:
    """From two DCTs, along their first axis:

    - how strong the smaller picture is against the larger at middle frequencies, and at high ones;
    - the power that the larger has just beyond the smaller's highest frequency, against that just below it;
    - the share of that power which only mirrors what is below, as interpolation makes it.
    """
    count, across = len(small), small.shape[1] // 2
    small, large = small[:, :across], large[:, :across]

    def gain(start: float, end: float) -> float:
        band = slice(int(start * count), int(end * count))
        return (small[band] * large[band]).sum() / ((large[band] ** 2).sum() + 1e-6)

    distances = np.arange(2, max(int(count * min(0.3, zoom - 1)), 4))
    above, below = large[count + distances], small[count - distances]
    mirror = below * ((above * below).sum(1) / ((below**2).sum(1) + 1e-6))[:, None]
    novel = ((above - mirror) ** 2).sum() / ((below**2).sum() + 1e-6)
    return gain(0.2, 0.4), gain(0.6, 0.85), novel, (mirror**2).sum() / ((above**2).sum() + 1e-6)


def _grain(patch: np.ndarray) -> np.ndarray:
    return blurred(patch, 0.6) - blurred(patch, 2)


def relative_grain(closeup: Closeup, patches: Patches) -> float:
    """The strength of this file's finest detail against the other's."""
    ratio = float((_grain(patches.of_small).std() + 0.1) / (_grain(patches.of_large).std() + 0.1))
    return ratio if closeup is patches.small else 1 / ratio


def have_different_noise(patches: Patches, strict: bool) -> bool:
    """Two exposures have unrelated noise in their flat parts. A copy has its original's noise, or has lost it."""
    first, second = _grain(patches.of_small), _grain(patches.of_large)
    powers = np.array([_blocks(product).mean((1, 2)) for product in (first * first, second * second, first * second)])
    total = powers[0] + powers[1]
    one, other, shared = powers[:, total <= np.quantile(total, 0.4)].mean(1)
    floor = np.quantile(powers[:2], 0.1, axis=1).min()  # noise is everywhere, unlike ringing
    faintest, least_correlation = (0.12, 0.25) if strict else (0.35, 0.15)
    if max(patches.small.encoding.coarseness, patches.large.encoding.coarseness) > _BANDING:
        least_correlation = 0.05
    return bool(floor > faintest**2 and shared < least_correlation * np.sqrt(one * other))
