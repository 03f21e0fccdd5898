"""What corrections say about the models: how often people agree, and better thresholds."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...models import heads
from ...stages import presets
from ...stages.columns import matrix
from ...stages.config import Config
from ...stages.schema import ANNOTATED_AS, CorrectionColumns, corrected_labels
from ...stages.scores.heads import LabelSet
from ..table.table import Table
from .record import Value, picture_keys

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


def _reviewed(table: Table, label: str, *more: str) -> pa.Table:
    """A row for each distinct picture whose `label` people have set, with their value and the model's."""
    columns = CorrectionColumns.of(label)
    names = {"people": label, "model": columns.predicted[label]}
    wanted = ["content_hash", ANNOTATED_AS.name, *names.values(), *more]
    rows = table.read(lambda dataset: dataset.to_table(wanted, filter=pc.field(columns.corrected_at).is_valid()))
    rows = rows.take(np.unique(picture_keys(rows).to_numpy(), return_index=True)[1])
    return pa.table({side: rows[name] for side, name in names.items()} | {name: rows[name] for name in more})


def _class_name(value: Value) -> str:
    return value if isinstance(value, str) else str(value).lower()


def agreement(table: Table, config: Config) -> dict[str, Agreement]:
    corrected, report = corrected_labels(table.latest().schema), {}
    for label in presets.stored(config).classes:
        if label not in corrected or not len(rows := _reviewed(table, label)):
            continue
        by_people, by_model = (list(map(_class_name, rows[side].to_pylist())) for side in ("people", "model"))
        people, model = Counter(by_people), Counter(by_model)
        both = Counter(one for one, other in zip(by_people, by_model, strict=True) if one == other)
        classes = {name: ClassAgreement(people[name], model[name], both[name]) for name in sorted(people | model)}
        report[label] = Agreement(len(rows), both.total(), classes)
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


def calibrated(table: Table, config: Config) -> Config:
    """With the thresholds of the label sets moved to where the corrections put them."""
    corrected, models = corrected_labels(table.latest().schema), dict(config.models)
    for head in presets.stored(config).heads:
        if not isinstance(head.stage, LabelSet) or head.name not in corrected:
            continue
        if not len(rows := _reviewed(table, head.name, "embedding")):
            continue
        model, people = head.stage.model, np.array(rows["people"].to_pylist(), object)
        odds = heads.classify(model, matrix(rows["embedding"])).probabilities[:, :-1]
        classes = []
        for index, label in enumerate(model.card.classes):
            first = odds.argmax(1) == index
            threshold = _best_threshold(odds[first, index], people[first] == label.name, label.threshold)
            classes.append(replace(label, threshold=threshold))
        if tuple(classes) != model.card.classes:
            models[head.name] = model.with_card(classes=tuple(classes))
    return replace(config, models=models)
