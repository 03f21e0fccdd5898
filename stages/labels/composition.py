"""The main subject, and how the picture is arranged around it."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from ...models.encoder.checkpoint import SALIENCY_SIDE
from ...models.labels import composition, objects
from ...models.labels.colour import COLOURS
from ...models.labels.odds import Odds
from ...models.model import Model
from ..builtin import Label
from ..columns import Batch, column, number
from ..stage import Stage, Values
from .objects import BOX, object_names, photo_sizes

_SUBJECT = (
    column("main_object", pa.string(), "The object that draws most gaze; null if none draws much"),
    column("main_colour", pa.string(), "Its colour"),
    column("main_box", BOX, "Its left, top, right and bottom in upright pixels, or else the salient region's"),
    number("subject_x", "Where that subject is, from 0 at the left to 1"),
    number("subject_y", "And from 0 at the top"),
    number("subject_attention", "The share of the gaze that falls in its box"),
)


def gaze_maps(batch: Batch) -> np.ndarray:
    return batch["saliency"].reshape(-1, SALIENCY_SIDE, SALIENCY_SIDE)


class Composition(Label):
    version = 1

    def __init__(self, detector: Model, with_depth: bool) -> None:
        super().__init__(("symmetry", "thirds", "centred", "foreground"), _SUBJECT)
        names = sorted(set(object_names(detector)) - {"N/A"})
        self.classes = {**self.classes, "main_object": names, "main_colour": list(COLOURS)}
        self.inputs = ["saliency", "objects", "width", "height", "symmetry"]
        if with_depth:
            self.inputs.append("depth_gap")

    def odds(self, batch: Batch) -> Odds:
        depth_gap = batch["depth_gap"] if "depth_gap" in self.inputs else None
        return composition.composition(batch["symmetry"], dict(self.measure(batch)), depth_gap)

    def measure(self, batch: Batch) -> Values:
        if "main subjects" not in batch:  # kept there, since the label needs them too
            sizes, gazes = photo_sizes(batch), gaze_maps(batch)
            found, boxes = zip(*map(objects.main_subject, batch["objects"], gazes, sizes), strict=True)
            batch["main subjects"] = composition.measure_subject(np.stack(boxes), gazes) | {
                "main_object": [one and one["name"] for one in found],
                "main_colour": [one and one["colour"] for one in found],
                "main_box": (np.stack(boxes) * np.tile(sizes, 2)).round(1).tolist(),
            }
        return batch["main subjects"]


def stages(models: Mapping[str, Model]) -> list[Stage]:
    return [Composition(models["objects"], with_depth="depth" in models)]
