"""How fine detail is stored: a coarse grid over the upright photo, with a few dozen bytes in each cell."""

from dataclasses import dataclass

import numpy as np

CELLS = 6  # along each side
BAND_EDGES = 0.5 * 2 ** np.linspace(-4, 0, 9)  # half octaves, in cycles per measured pixel
BANDS, DIRECTIONS = len(BAND_EDGES) - 1, 4
CHANNELS = BANDS * DIRECTIONS + 4
_STEPS_PER_OCTAVE, _LEAST = 8, 2**-7
_VALUES = (_LEAST * 2 ** (np.arange(256) / _STEPS_PER_OCTAVE)).astype(np.float32)


@dataclass(frozen=True)
class Detail:
    """Of one photo, or with a first axis for several. Brightness is in grey levels, 0–255."""

    power: np.ndarray  # cells × bands × directions, of each cell's busiest tile; white noise gives its variance
    noise: np.ndarray  # cells: the variance left in each cell's flattest patch
    blockiness: np.ndarray  # how much larger the steps are on JPEG's block grid than off it
    length: np.ndarray  # the photo's long side, in measured pixels
    reduction: np.ndarray  # how many of the photo's pixels lie along one measured pixel

    def pack(self) -> np.ndarray:
        """CELLS × CELLS × CHANNELS bytes, on a logarithmic scale."""
        whole = np.tile([self.blockiness, self.length, self.reduction], (CELLS**2, 1))
        values = np.column_stack([self.power.reshape(CELLS**2, -1), self.noise, whole])
        codes = np.log2(np.maximum(values, _LEAST) / _LEAST) * _STEPS_PER_OCTAVE
        return codes.round().clip(0, 255).astype(np.uint8).reshape(CELLS, CELLS, CHANNELS)

    @classmethod
    def unpack(cls, codes: np.ndarray) -> "Detail":
        """From a row of bytes for each photo."""
        values = _VALUES[codes.astype(np.uint8)].reshape(len(codes), CELLS**2, CHANNELS)
        power = values[..., :-4].reshape(len(codes), CELLS**2, BANDS, DIRECTIONS)
        return cls(power, values[..., -4], *values[:, 0, -3:].T)
