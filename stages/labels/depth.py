"""Whether a photo has a foreground, by a depth model if one is chosen."""

from collections.abc import Mapping

from ...models.labels.composition import measure_depth_gap
from ...models.model import Model
from ..builtin import PIXEL_VERSION, ModelStage, rounded
from ..columns import Batch, number
from ..stage import Stage, Values


class Depth(ModelStage):
    columns = (number("depth_gap", "With `--depth`: how far the top and bottom thirds differ, 0–1"),)
    may_fail = True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.version = PIXEL_VERSION, 1, model.fingerprint

    def __call__(self, batch: Batch) -> Values:
        return rounded({"depth_gap": measure_depth_gap(self.graph(batch["pixels"])["depth"])})


def stages(models: Mapping[str, Model]) -> list[Stage]:
    return [Depth(models["depth"])] if "depth" in models else []
