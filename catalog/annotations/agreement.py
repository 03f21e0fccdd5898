"""What corrections say about the models: how often people agree, and better thresholds."""

import json
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...models import heads
from ...models.model import Model
from ...stages.pipeline import Pipeline
from ...stages.stage import matrix
from ..table.table import Table
from .correcting import classes_of
from .overlay import MODEL_SAID

# People mostly report mistakes. Without labels that they confirmed too, every threshold would be driven to the top.
FEWEST_OF_EACH = 5


@dataclass(frozen=True)
class ClassAgreement:
    by_people: int
    by_model: int
    by_both: int


@dataclass(frozen=True)
class Agreement:
    reviewed: int
    agreed: int
    classes: dict[str, ClassAgreement]


def _reviewed(table: Table, pipeline: Pipeline) -> pa.Table:
    """A row for each distinct photo that people have spoken of."""
    columns = ["content_hash", "embedding", MODEL_SAID, *classes_of(pipeline)]
    rows = table.attempt(lambda dataset: dataset.to_table(columns, filter=pc.field(MODEL_SAID).is_valid()))
    return rows.take(np.unique(rows["content_hash"].to_numpy(), return_index=True)[1])


def _verdicts(rows: pa.Table, column: str) -> dict[int, tuple[object, object]]:
    """People's value and the model's, by row."""
    pairs = zip(rows[column].to_pylist(), map(json.loads, rows[MODEL_SAID].to_pylist()), strict=True)
    return {row: (shown, kept[column]) for row, (shown, kept) in enumerate(pairs) if column in kept}


def agreement(table: Table, pipeline: Pipeline) -> dict[str, Agreement]:
    rows, report = _reviewed(table, pipeline), {}
    for column in classes_of(pipeline):
        if pairs := [
            [str(v).lower() if not isinstance(v, str) else v for v in p] for p in _verdicts(rows, column).values()
        ]:
            people, model = (Counter(side) for side in zip(*pairs, strict=True))
            both = Counter(one for one, other in pairs if one == other)
            classes = {name: ClassAgreement(people[name], model[name], both[name]) for name in sorted(people | model)}
            report[column] = Agreement(len(pairs), both.total(), classes)
    return report


def _best_threshold(confidences: np.ndarray, right: np.ndarray, current: float) -> float:
    """The one that accepts most right labels and refuses most wrong ones; of equals, the nearest to the current."""
    if min(right.sum(), (~right).sum()) < FEWEST_OF_EACH:
        return current
    order = confidences.argsort()
    ordered, wrong_below = confidences[order], np.append(0, np.where(right[order], -1, 1).cumsum())
    candidates = np.append(((ordered[1:] + ordered[:-1]) / 2).round(4).clip(0.05, 0.9999), current)
    merits = wrong_below[ordered.searchsorted(candidates)]
    return float(min(candidates[merits == merits.max()], key=lambda candidate: abs(candidate - current)))


def calibrated(table: Table, pipeline: Pipeline) -> Pipeline:
    """The pipeline with the thresholds of its CLIP label sets moved to where the corrections put them."""
    rows, custom = _reviewed(table, pipeline), dict(pipeline.custom)
    for head in pipeline.heads:
        verdicts = _verdicts(rows, head.name) if head.classes and head.inputs == ("embedding",) else {}
        if not verdicts:
            continue
        model, people = pipeline.model(head.name), np.array([shown for shown, _ in verdicts.values()], object)
        odds = heads.classify(model, matrix(rows["embedding"].take(list(verdicts)))).probabilities[:, :-1]
        classes = []
        for index, label in enumerate(model.card.classes):
            first = odds.argmax(1) == index
            threshold = _best_threshold(odds[first, index], people[first] == label.name, label.threshold)
            classes.append(label.model_copy(update={"threshold": threshold}))
        if tuple(classes) != model.card.classes:
            custom[head.name] = Model(model.card.model_copy(update={"classes": tuple(classes)}), model.weights)
    return replace(pipeline, custom=custom)
