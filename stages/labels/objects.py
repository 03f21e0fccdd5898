"""The objects in a photo, by a transformers detector."""

from collections.abc import Mapping

import pyarrow as pa

from ...models.labels import objects
from ...models.model import Model
from ..builtin import PIXEL_VERSION, ModelStage
from ..columns import Batch, column
from ..stage import Stage, Values

BOX = pa.list_(pa.float64())
_OBJECT = pa.struct(
    {
        "name": pa.string(),
        "confidence": pa.float64(),
        "box": BOX,
        "colour": pa.string(),
        "rgb": pa.list_(pa.uint8()),
        "colour_shares": pa.list_(pa.float64()),
    }
)
OBJECTS = column(
    "objects",
    pa.list_(_OBJECT),
    "Each has `name`, `confidence`, `box`, and a `colour` with its mean `rgb` and all `colour_shares`",
)


def photo_sizes(batch: Batch) -> list[tuple[int, int]]:
    return list(zip(batch["width"].tolist(), batch["height"].tolist(), strict=True))


def object_names(detector: Model) -> tuple[str, ...]:
    return detector.card.pretrained.labels


class Objects(ModelStage):
    columns = (OBJECTS,)
    memory, may_fail = 0.8e9, True

    def __init__(self, detector: Model) -> None:
        super().__init__(detector)
        self.version = PIXEL_VERSION, 1, detector.fingerprint

    def __call__(self, batch: Batch) -> Values:
        found, names = self.graph(batch["pixels"]), object_names(self.model)
        photos = zip(batch["pixels"], found["scores"], found["boxes"], photo_sizes(batch), strict=True)
        return {
            "objects": [objects.found_in(pixels, scores, boxes, names, size) for pixels, scores, boxes, size in photos]
        }


def stages(models: Mapping[str, Model]) -> list[Stage]:
    return [Objects(models["objects"])]
