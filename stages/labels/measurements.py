"""Plain measurements of the pixels, from which composition, tone and light are decided."""

from collections.abc import Mapping

import numpy as np

from ...archive.decoding.photo import View
from ...models.encoder.checkpoint import SALIENCY_SIDE, SIDE
from ...models.labels import colour, composition, frame
from ...models.model import Model
from ..builtin import PIXEL_VERSION, BuiltIn, rounded
from ..columns import Batch, number, vector
from ..stage import Stage, Values

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def _shrunk(photos: np.ndarray, side: int) -> np.ndarray:
    step = photos.shape[1] // side
    return photos.reshape(len(photos), side, step, side, step, -1).mean((2, 4), dtype=np.float32)


class Measurements(BuiltIn):
    version = PIXEL_VERSION, 1, "pixels"
    columns = (
        number("symmetry", "SSIM between a half and the other's mirror image, left-right or top-bottom"),
        number("warmth", "Mean colour towards orange (above 0) or blue, in hundredths of OKLab"),
        number("colourfulness", "The chroma that 2% of the picture exceeds, in the same unit"),
        number("border", "The width of a flat border on two opposite sides, as a share of the picture"),
        vector("brightness", "Grey levels, 0–1, on the grid of `saliency`", SALIENCY_SIDE**2),
    )
    view = View(SIDE)  # the encoder's, so that it costs no decoding
    uses_gpu = False

    def __call__(self, batch: Batch) -> Values:
        pixels = batch["pixels"]
        small = _shrunk(pixels, 64)
        grey = (small * _LUMA).sum(-1)
        return rounded(
            {
                **colour.measure_tone(small.reshape(len(small), -1, 3)),
                "symmetry": composition.measure_symmetry(grey),
                "border": np.array([frame.measure_border(photo) for photo in pixels]),
                "brightness": _shrunk(grey, SALIENCY_SIDE) / 255,
            }
        )


def stages(models: Mapping[str, Model]) -> list[Stage]:
    return [Measurements()]
