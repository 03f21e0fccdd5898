"""From a CICP colour space, through linear light, to sRGB. Arrays are float32, height × width × 3."""

import numpy as np

from .cicp import BT709, GAMMAS, HLG, PQ, PRIMARIES, Cicp

_WHITE_NITS = 203  # diffuse white in HDR, by ITU-R BT.2408
_HLG_PEAK_NITS, _HLG_SYSTEM_GAMMA = 1000, 1.2  # the reference display of BT.2100
_KNEE = 0.5  # the share of white up to which tone mapping changes nothing
_PEAK_PERCENTILE = 99.9  # so that a few glints do not dim the picture


def highlight_peak(signal: np.ndarray, space: Cicp) -> float:
    """The luminance of the highlights, where diffuse white is 1."""
    if not space.is_hdr:
        return 1.0
    return float(np.percentile(_luminance(_to_linear(signal, space), space), _PEAK_PERCENTILE))


def signal_to_srgb(signal: np.ndarray, space: Cicp, peak: float) -> np.ndarray:
    to_bt709 = np.linalg.inv(_to_xyz(BT709)) @ _to_xyz(space.primaries)
    to_bt709 /= to_bt709.sum(1, keepdims=True)  # white stays white
    light = _tone_map(_to_linear(signal, space) @ to_bt709.T, peak).clip(0, 1)
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def _to_xyz(primaries: int) -> np.ndarray:
    x, y = np.array(PRIMARIES.get(primaries, PRIMARIES[BT709]), np.float32).T
    xyz = np.stack([x / y, np.ones_like(y), (1 - x - y) / y])
    colours, white = xyz[:, :3], xyz[:, 3]
    return colours * np.linalg.solve(colours, white)


def _luminance(light: np.ndarray, space: Cicp) -> np.ndarray:
    return light @ _to_xyz(space.primaries)[1]


def _to_linear(signal: np.ndarray, space: Cicp) -> np.ndarray:
    """Displayed light, where diffuse white is 1. The constants are those of BT.2100 and of sRGB."""
    if space.transfer == PQ:
        power = signal ** (1 / 78.84375)
        nits = 10_000 * ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
        return nits / _WHITE_NITS
    if space.transfer == HLG:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        gain = _luminance(scene, space)[..., None] ** (_HLG_SYSTEM_GAMMA - 1)
        return scene * gain * (_HLG_PEAK_NITS / _WHITE_NITS)
    if space.transfer in GAMMAS:
        return signal ** GAMMAS[space.transfer]
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _tone_map(light: np.ndarray, peak: float) -> np.ndarray:
    """Reinhard's extended curve above the knee, which brings `peak` down to white and keeps hues."""
    if peak <= 1:
        return light
    brightest = light.max(-1, keepdims=True).clip(_KNEE)
    excess, most = (brightest - _KNEE) / (1 - _KNEE), (peak - _KNEE) / (1 - _KNEE)
    compressed = _KNEE + (1 - _KNEE) * excess * (1 + excess / most**2) / (1 + excess)
    return light * (compressed / brightest)
