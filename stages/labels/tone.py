"""A photo's overall colour."""

from collections.abc import Mapping

from ...models.labels import colour
from ...models.labels.odds import Odds
from ...models.model import Model
from ..builtin import Label
from ..columns import Batch
from ..stage import Stage


class Tone(Label):
    version = 1
    inputs = "warmth", "colourfulness"

    def odds(self, batch: Batch) -> Odds:
        return colour.tone(batch["warmth"], batch["colourfulness"])


def stages(models: Mapping[str, Model]) -> list[Stage]:
    return [Tone(("monochrome", "warm", "cold", "neutral"))]
