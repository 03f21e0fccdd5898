"""How a photo is lit."""

from collections.abc import Mapping

import numpy as np

from ...models import heads
from ...models.labels import light
from ...models.labels.odds import Odds
from ...models.model import Model, shipped
from ..builtin import Label
from ..columns import Batch, number
from ..stage import Stage, Values

_MEASUREMENTS = (
    number("dark_share", "How much of the picture is in deep shadow, 0–1"),
    number("bright_share", "How much is brightly lit"),
    number("against_light", "The encoder's belief that the light comes from behind the subject, 0–1"),
)


class Light(Label):
    inputs = "embedding", "brightness"

    def __init__(self) -> None:
        super().__init__(light.LIGHTS, _MEASUREMENTS)
        self.backlight, self.source = shipped("backlight"), shipped("light_source")
        self.version = 2, self.backlight.fingerprint, self.source.fingerprint

    def odds(self, batch: Batch) -> Odds:
        source = heads.classify(self.source, batch["embedding"]).by_class()
        return light.light(batch["brightness"], self._against_light(batch), source)

    def measure(self, batch: Batch) -> Values:
        return light.measure_light(batch["brightness"]) | {"against_light": self._against_light(batch)}

    def _against_light(self, batch: Batch) -> np.ndarray:
        return heads.classify(self.backlight, batch["embedding"]).probabilities[:, 0]


def stages(models: Mapping[str, Model]) -> list[Stage]:
    return [Light()]
