"""Whole networks from `photoray train --recipe`, in place of the saliency decoder or the aesthetic head."""

from collections.abc import Sequence

import pyarrow as pa

from ...models.model import Model
from ..builtin import PIXEL_VERSION, ModelStage, rounded
from ..columns import Batch
from ..stage import Values


class WholeNetwork(ModelStage):
    def __init__(self, name: str, model: Model, columns: Sequence[pa.Field]) -> None:
        super().__init__(model)
        self.name, self.columns = name, columns
        self.outputs = [field.name for field in columns]
        self.version = PIXEL_VERSION, model.fingerprint, *self.outputs

    def __call__(self, batch: Batch) -> Values:
        outputs = self.graph(batch["pixels"])
        # A network that was taught only means gives no spread.
        return rounded({name: outputs.get(name) for name in self.outputs})
