"""Flags for what people leave out of a data set."""

from collections.abc import Mapping

import pyarrow as pa

from ...models import heads
from ...models.model import Model, shipped
from ..builtin import BuiltIn
from ..columns import Batch, column
from ..stage import Stage, Values

FLAGS = (
    column("has_border", pa.bool_(), "`border` is 0.01 or more"),
    column("has_text", pa.bool_(), "`text_confidence` is 0.85 or more: a watermark, a caption or a sign"),
    column("extreme_aspect", pa.bool_(), "One side is more than twice the other"),
    column("non_photograph", pa.bool_(), "The encoder takes it for a drawing, a diagram or a screenshot"),
)


class Curation(BuiltIn):
    columns = FLAGS
    inputs = "embedding", "border", "text_confidence", "width", "height"

    def __init__(self) -> None:
        self.medium = shipped("medium")
        self.version = 1, self.medium.fingerprint
        self.classes = {flag.name: ("true", "false") for flag in FLAGS}

    def __call__(self, batch: Batch) -> Values:
        width, height = batch["width"], batch["height"]
        return {
            "has_border": batch["border"] >= 0.01,
            "has_text": batch["text_confidence"] >= 0.85,
            "extreme_aspect": (width > 2 * height) | (height > 2 * width),
            "non_photograph": heads.classify(self.medium, batch["embedding"]).decide()[0] >= 0,
        }


def stages(models: Mapping[str, Model]) -> list[Stage]:
    return [Curation()]
