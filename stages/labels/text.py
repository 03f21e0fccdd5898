"""Whether text can be read in a photo."""

from collections.abc import Mapping

import numpy as np

from ...archive.decoding.photo import View
from ...models.model import Model
from ...models.runtime.runtime import Hardware
from ..builtin import PIXEL_VERSION, BuiltIn, rounded
from ..columns import Batch, number
from ..stage import Stage, Values


class Text(BuiltIn):
    version = PIXEL_VERSION, 1, "text"
    columns = (number("text_confidence", "How surely a line of three characters or more was read, 0–1"),)
    view = View(640, oblongs=((896, 640), (640, 896)))
    memory, may_fail, uses_gpu = 0.3e9, True, False

    def setup(self, device: Hardware) -> None:
        from ...models.labels.text import TextFinder

        self.find = TextFinder()

    def __call__(self, batch: Batch) -> Values:
        return rounded({"text_confidence": np.array([self.find(photo) for photo in batch["pixels"]])})


def stages(models: Mapping[str, Model]) -> list[Stage]:
    return [Text()]
