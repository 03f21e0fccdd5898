"""Saliency maps against eye fixations, at the photos' full size."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from ...catalog.queries.matching import report_left_out
from ...errors import PhotorayError
from ...models import metrics
from ...models.encoder.checkpoint import SALIENCY_SIDE
from ...models.runtime.runtime import Precision
from ..ratings.fixations import Gaze
from .findings import Comparison, Figure, Findings, Picture
from .predictions import Candidate, held_out, predict, require_stage
from .report import thumbnail

_EXAMPLES = 6


def _enlarged(saliency: list[float], width: int, height: int) -> np.ndarray:
    small = Image.fromarray(np.array(saliency, np.float32).reshape(SALIENCY_SIDE, SALIENCY_SIDE))
    return np.asarray(small.resize((width, height), Image.Resampling.BILINEAR))


def _figure(values: np.ndarray) -> Figure:
    return Figure(float(values.mean()), *metrics.bootstrap(lambda i: values[i].mean(), np.arange(len(values))))


def evaluate_saliency(models: Sequence[Candidate], gazes: Sequence[Gaze], data: str, precision: Precision) -> Findings:
    require_stage(models, "saliency", "encoder", "saliency")
    chosen = held_out([gaze.photo for gaze in gazes], np.array([gaze.split for gaze in gazes], object), models)
    gazes = [gaze for gaze, wanted in zip(gazes, chosen, strict=True) if wanted]
    figures, examples, unreadable = {}, {}, {}
    for model in models:
        measured = []
        for position, row in predict(model.config, [gaze.photo for gaze in gazes], ["saliency"], precision):
            gaze = gazes[position]
            if row["error"]:
                unreadable[gaze.photo.uri] = row["error"]
                continue
            predicted = _enlarged(row["saliency"], row["width"], row["height"])
            density, fixations = gaze.maps(row["width"], row["height"])
            measured.append(metrics.saliency_metrics(predicted, density, fixations))
            if position < _EXAMPLES:
                pictures = examples.setdefault(position, [Picture(thumbnail(gaze.photo, density), ["People"])])
                pictures.append(Picture(thumbnail(gaze.photo, predicted), [model.name]))
        if not measured:
            raise PhotorayError("None of the test photos can be read.")
        figures[model.name] = {name: _figure(np.array([m[name] for m in measured])) for name in measured[0]}
    report_left_out(unreadable)
    return Findings(data, [Comparison("Saliency", len(gazes) - len(unreadable), figures)], [], list(examples.values()))
