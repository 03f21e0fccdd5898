"""Questions and their ten answers, from the rows of a labelled table."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ...catalog.asking.topics import columns_read, decided, evidence_of, objects_in, picture_odds, stepped
from ...catalog.table.table import Table
from ...models.labels.colour import COLOURS
from ...models.labels.odds import Odds
from ...models.questions.inputs import REGIONS
from ...models.questions.wording import MAIN_OBJECT, NONE, wording
from ...stages.columns import Batch
from ...stages.pipeline import Pipeline
from ...stages.schema import RATINGS, CorrectionColumns, corrected_labels
from .adjusting import Adjustment, adjusted
from .files import PHOTO, QUESTION

_ANSWERS = 10
_SMALLEST_OBJECT = 0.005  # of the picture; the colour of a speck is its background's


def question_row(
    photo: Mapping[str, Any],
    topic: str,
    confidences: Mapping[str, float],
    label: str,
    chance: random.Random,
    **slots: str,
) -> dict[str, Any]:
    """The right answer comes first, and the most confident others follow."""
    worded = wording().topic(topic)
    others = sorted((name for name in confidences if name != label), key=lambda name: -confidences[name])
    answers = [
        {"label": name, "answer": worded.answer_for(name), "confidence": round(confidences.get(name, 1), 4)}
        for name in [label, *others][:_ANSWERS]
    ]
    slots |= {"label": topic.replace("_", " ")}
    return {
        "image_id": photo["image_id"],
        "split": photo["split"],
        "topic": topic,
        "category": worded.category,
        "question": wording().word(worded.questions, chance, **slots),
        "unseen_question": wording().word(worded.unseen, chance, **slots) if photo["split"] == "test" else None,
        "label": label,
        "answer": answers[0]["answer"],
        "answers": answers,
    }


def confidences_in(odds: Odds, row: int) -> dict[str, float]:
    """Where the classes cover every case, none is no candidate."""
    every = dict(zip((*odds.classes, NONE), odds.probabilities[row].tolist(), strict=True))
    return {name: value for name, value in every.items() if name != NONE or value > 1e-12}


def _annotation_marker(topic: str) -> str:
    """The column that is null unless a person has rated or corrected the topic."""
    return RATINGS[topic].name if topic in RATINGS else CorrectionColumns.of(topic).corrected_at


def _labels(inputs: Batch, topic: str, odds: Odds) -> list[str]:
    """Each photo's right answer: a person's where there is one. The table's labels include their corrections."""
    if topic not in RATINGS:
        return [name or NONE for name in inputs[topic]]
    ratings = inputs[RATINGS[topic].name]
    by_people = decided(stepped(topic, np.nan_to_num(ratings), doubt=1e-3))
    return np.where(np.isnan(ratings), decided(odds), by_people).tolist()


@dataclass(frozen=True)
class LabelQuestions:
    """Turns a block of chosen photos into their records and questions. It is what Ray Data's tasks run."""

    table: str
    version: int
    pipeline: Pipeline
    adjustments: Mapping[str, Mapping[str, Adjustment]]  # by topic and class
    wordings: int

    def __call__(self, chosen: pa.Table) -> tuple[pa.Table, pa.Table]:
        """`chosen` has each photo's `row` in the table, its `image_id` and its `split`."""
        table = Table(self.table)
        rows = table.take(chosen["row"].to_numpy(), self._columns(table.schema(self.version)), self.version)
        inputs = Batch(rows)
        odds = picture_odds(self.pipeline, inputs)
        identities = rows.select(["uri", "content_hash", "file_size"]).to_pylist()
        photos = [
            own | identity | {"objects": objects[:REGIONS], "evidence": evidence}
            for own, identity, objects, evidence in zip(
                chosen.to_pylist(), identities, objects_in(rows), evidence_of(odds), strict=True
            )
        ]
        labels = {topic: _labels(inputs, topic, undecided) for topic, undecided in odds.items()}
        shifted = {topic: adjusted(odds[topic], classes) for topic, classes in self.adjustments.items()}
        questions = []
        for at, photo in enumerate(photos):
            # The test split is the same whichever switches are on, so that their effects can be compared.
            own_odds = odds if photo["split"] == "test" else odds | shifted
            chance = random.Random(photo["content_hash"])
            for _ in range(self.wordings):
                questions += self._about(photo, at, inputs, own_odds, labels, chance)
        return pa.Table.from_pylist(photos, PHOTO), pa.Table.from_pylist(questions, QUESTION)

    def _columns(self, schema: pa.Schema) -> list[str]:
        own = ["uri", "content_hash", "file_size", "main_object", "main_colour"]
        people = [_annotation_marker(topic) for topic in (*RATINGS, *corrected_labels(schema))]
        return sorted({*own, *people, *columns_read(self.pipeline)})

    def _about(
        self,
        photo: dict[str, Any],
        at: int,
        inputs: Batch,
        odds: Mapping[str, Odds],
        labels: Mapping[str, Sequence[str]],
        chance: random.Random,
    ) -> Iterator[dict[str, Any]]:
        def certain(topic: str) -> bool:
            marker = _annotation_marker(topic)
            return marker in inputs.rows.column_names and inputs.rows[marker][at].is_valid

        def candidates(topic: str) -> dict[str, float]:
            found = confidences_in(odds[topic], at)
            return dict.fromkeys(found, 0.0) | {labels[topic][at]: 1.0} if certain(topic) else found

        for topic in odds:
            label, confidences = labels[topic][at], candidates(topic)
            adjustment = self.adjustments.get(topic, {}).get(label) if photo["split"] != "test" else None
            fails = adjustment is not None and confidences[label] < adjustment.bar
            yield question_row(photo, topic, confidences, label, chance) | {
                "dropped": "below its class's adjusted threshold" if fails else None
            }
        area, named = int(inputs["width"][at]) * int(inputs["height"][at]), set()
        for index, found in enumerate(photo["objects"]):
            name, colour, shares = (
                found["name"],
                found["colour"],
                dict(zip(COLOURS, found["colour_shares"], strict=True)),
            )
            if is_main := index == 0 and inputs["main_object"][at] is not None:
                name, colour = inputs["main_object"][at], inputs["main_colour"][at] or colour
            is_first, size = name not in named, np.prod(np.subtract(found["box"][2:], found["box"][:2]))
            named.add(name)
            if is_first and size >= _SMALLEST_OBJECT * area:
                shares = dict.fromkeys(shares, 0.0) | {colour: 1.0} if is_main and certain("main_colour") else shares
                word = MAIN_OBJECT if is_main and chance.random() < 0.1 else name
                yield question_row(photo, "object_colour", shares, colour, chance, object=word) | {"object": index}
                yield question_row(
                    photo, "object_light", candidates("light"), labels["light"][at], chance, object=name
                ) | {"object": index}
