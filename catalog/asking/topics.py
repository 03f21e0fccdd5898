"""What the label stages believe about each topic that a question can have."""

import numpy as np
import pyarrow as pa
from scipy.special import ndtr

from ...models.labels.objects import Found, by_attention
from ...models.labels.odds import Odds
from ...models.questions.inputs import answer_key
from ...models.questions.wording import NONE, wording
from ...stages.builtin import Label
from ...stages.columns import Batch
from ...stages.labels.composition import gaze_maps
from ...stages.labels.objects import photo_sizes
from ...stages.pipeline import Pipeline

_SCORES = ("aesthetic", "quality")
SCORE_DOUBT = 0.3  # how far from a step a score may be and still deserve the other verdict


def labels_in(pipeline: Pipeline) -> list[Label]:
    return [step.stage for step in pipeline.steps.values() if isinstance(step.stage, Label)]


def columns_read(pipeline: Pipeline) -> list[str]:
    return sorted({*_SCORES, *(name for label in labels_in(pipeline) for name in (label.name, *label.inputs))})


def stepped(topic: str, scores: np.ndarray, doubt: float) -> Odds:
    """A score as one of a few verdicts. `doubt` is how far off the score may be."""
    worded = wording().topics[topic]
    below = np.pad(ndtr((np.array(worded.steps) - scores[:, None]) / doubt), ((0, 0), (1, 2)), constant_values=(0, 1))
    return Odds(tuple(worded.answers), np.diff(below), np.zeros(len(worded.answers)))


def picture_odds(pipeline: Pipeline, inputs: Batch) -> dict[str, Odds]:
    odds = {label.name: label.odds(inputs) for label in labels_in(pipeline)}
    return odds | {name: stepped(name, inputs[name], SCORE_DOUBT) for name in _SCORES}


def decided(odds: Odds) -> list[str]:
    return [(*odds.classes, NONE)[index] for index in odds.decide()[0]]


def evidence_of(odds: dict[str, Odds]) -> list[dict[str, float]]:
    """For each photo and `answer_key`: half its probability, and another half if it is the label given."""
    evidence = [{} for _ in next(iter(odds.values())).probabilities]
    for topic, undecided in (odds | {"object_light": odds["light"]}).items():
        for own, chosen, row in zip(evidence, decided(undecided), undecided.probabilities.tolist(), strict=True):
            for label, probability in zip((*undecided.classes, NONE), row, strict=True):
                if probability >= 0.02 or label == chosen:
                    own[answer_key(topic, label)] = round((probability + (label == chosen)) / 2, 3)
    return evidence


def objects_in(rows: pa.Table) -> list[list[Found]]:
    """Each photo's sure objects, those that draw most gaze first."""
    inputs = Batch(rows)
    ranked = map(by_attention, inputs["objects"], gaze_maps(inputs), photo_sizes(inputs))
    return [[found for found, _ in objects] for objects in ranked]
