"""The main subject, and how the picture is arranged around it."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from ...models import heads
from ...models.encoder.checkpoint import SALIENCY_SIDE
from ...models.labels import composition, objects
from ...models.labels.colour import COLOURS
from ...models.labels.odds import Odds
from ...models.model import Model, shipped
from ..builtin import Label
from ..columns import Batch, column, number
from ..stage import Stage, Values
from .objects import BOX, object_names, photo_sizes

_MEASUREMENTS = (
    column("main_object", pa.string(), "The object that draws most gaze; null if none draws much"),
    column("main_colour", pa.string(), "Its colour"),
    column("main_box", BOX, "Its left, top, right and bottom in upright pixels, or else the salient region's"),
    number("subject_x", "Where that subject is, from 0 at the left to 1"),
    number("subject_y", "And from 0 at the top"),
    number("subject_attention", "The share of the gaze that falls in its box"),
    column("group_size", pa.int32(), "The most objects of one kind that share the gaze between them"),
    number("empty_share", "How much of the picture is featureless space around something, 0–1"),
)


def gaze_maps(batch: Batch) -> np.ndarray:
    return batch["saliency"].reshape(-1, SALIENCY_SIDE, SALIENCY_SIDE)


class Composition(Label):
    def __init__(self, detector: Model, with_depth: bool) -> None:
        super().__init__(composition.COMPOSITIONS, _MEASUREMENTS)
        names = sorted(set(object_names(detector)) - {"N/A"})
        self.classes = {**self.classes, "main_object": names, "main_colour": list(COLOURS)}
        self.layout = shipped("layout")
        self.version = 2, self.layout.fingerprint
        self._from_pixels = ["symmetry", "depth_gap"] if with_depth else ["symmetry"]
        self.inputs = ["saliency", "embedding", "objects", "width", "height", "brightness", *self._from_pixels]

    def odds(self, batch: Batch) -> Odds:
        measured = {**self.measure(batch), **{name: batch[name] for name in self._from_pixels}}
        return composition.composition(measured, heads.classify(self.layout, batch["embedding"]).by_class())

    def measure(self, batch: Batch) -> Values:
        if "arrangement" not in batch:  # kept in the batch, since the label needs these too
            batch["arrangement"] = _arrangement(batch)
        return batch["arrangement"]


def _arrangement(batch: Batch) -> Values:
    sizes, gazes = photo_sizes(batch), gaze_maps(batch)
    found, boxes = zip(*map(objects.main_subject, batch["objects"], gazes, sizes), strict=True)
    return composition.measure_subject(np.stack(boxes), gazes) | {
        "main_object": [one and one["name"] for one in found],
        "main_colour": [one and one["colour"] for one in found],
        "main_box": (np.stack(boxes) * np.tile(sizes, 2)).round(1).tolist(),
        "group_size": np.array(list(map(composition.measure_group, batch["objects"], gazes, sizes))),
        "empty_share": composition.measure_empty_share(batch["brightness"].reshape(gazes.shape)),
    }


def stages(models: Mapping[str, Model]) -> list[Stage]:
    return [Composition(models["objects"], with_depth="depth" in models)]
