"""The paper's table for answering models: accuracy by category on one test set, beside two baselines."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from ...catalog.asking.measured import understanding_for
from ...catalog.asking.trained import load_answerer
from ...errors import PhotorayError
from ...models import metrics
from ...models.cards import Answering
from ...models.model import Model
from ...models.questions.deciding import Decision, decide
from ...models.questions.network import Answerer
from ...models.questions.understanding import Declined, Understanding
from ...models.questions.wording import wording
from ...models.runtime.modules import tensors
from ...pipelines.questions.files import QuestionSet
from ...stages import presets
from ...stages.config import Config
from ...stages.stored_models import SHIPPED
from ..loop.destination import identity, seen_by
from ..vqa.examples import FeaturesByImage, Questions, Readings, look_at
from .findings import Comparison, Figure, Findings
from .predictions import names_of

Row = Mapping[str, Any]
_NO_FIGURE = Figure(np.nan, np.nan, np.nan)
# A question set has fewer topics than `ask`.
_TOPIC_IN_SETS = {"exposure": "light", "position": "composition", "objects": "subject"} | dict.fromkeys(
    ("sharpness", "noise", "compression", "flaws"), "quality"
)


def _measured_answers(understand: Understanding, rows: Sequence[Row]) -> list[str | None]:
    """A set's right answers are the measurements themselves, so the default is right when it finds the topic."""

    def answer(row: Row) -> str | None:
        try:
            topic = understand(row["question"]).topic
        except Declined:
            return None
        return row["answer"] if _TOPIC_IN_SETS.get(topic, topic) == row["topic"] else f"something about {topic}"

    return [answer(row) for row in rows]


def _decisions(
    model: Model, spec: Answering, rows: Sequence[Row], features: FeaturesByImage, readings: Readings
) -> list[Decision]:
    network = Answerer(spec).eval()
    logits: list[tuple[np.ndarray, np.ndarray]] = []
    network.load_state_dict(tensors(model))
    for batch in Questions.of(rows, features, readings, spec).batches(256, None):
        with torch.inference_mode():
            outputs = network(**{name: torch.tensor(v) for name, v in batch.items() if name not in ("target", "topic")})
        logits += zip(outputs["answers"].numpy(), outputs["topics"].numpy(), strict=True)
    scopes = (wording().about_object(row["question"], row["object"] is not None) for row in rows)
    return [decide(spec, answers, topics, scope) for (answers, topics), scope in zip(logits, scopes, strict=True)]


def _baselines(train: Sequence[Row], tests: Sequence[Sequence[Row]]) -> dict[str, list[list[str]]]:
    """Each one's answers to each set of test questions."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import SGDClassifier
    from sklearn.pipeline import make_pipeline

    by_topic: dict[str, Counter[str]] = defaultdict(Counter)
    for row in train:
        by_topic[row["topic"]][row["answer"]] += 1
    commonest = {topic: counts.most_common(1)[0][0] for topic, counts in by_topic.items()}
    blind = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), SGDClassifier("log_loss", alpha=1e-4, random_state=0))
    blind.fit([row["question"] for row in train], [row["answer"] for row in train])
    return {
        "most common answer": [[commonest.get(row["topic"], "") for row in rows] for rows in tests],
        "question only": [list(blind.predict([row["question"] for row in rows])) for rows in tests],
    }


def _share(right: np.ndarray, photos: np.ndarray) -> Figure:
    return (
        Figure(float(right.mean()), *metrics.bootstrap(lambda i: float(right[i].mean()), photos, 200))
        if len(right)
        else _NO_FIGURE
    )


def _accuracies(rows: Sequence[Row], answers: Sequence[str | None]) -> dict[str, Figure]:
    right = np.array([row["answer"] == answer for row, answer in zip(rows, answers, strict=True)])
    categories, photos = (np.array([row[name] for row in rows]) for name in ("category", "image_id"))
    own = {
        name.capitalize(): _share(right[categories == name], photos[categories == name])
        for name in sorted(set(categories))
    }
    return own | {"Overall": _share(right, photos)}


def _label(name: str, model: Model) -> str:
    switches = model.card.provenance.get("switches", {})
    adjusted = " + ".join(shown for switch, shown in (("aoc", "AoC"), ("aoda", "AoDA")) if switches.get(switch))
    return f"{name} ({model.card.answering.design}, {adjusted or 'plain'})"


def evaluate_answers(
    models: Mapping[str, Model | None], data: QuestionSet, features: FeaturesByImage, location: str
) -> Findings:
    """`features` holds the photos to test on, and a model of None is the default. Declining counts as wrong."""
    seen = [row for row in data.split("test").to_pylist() if row["image_id"] in features]
    if not seen:
        raise PhotorayError(f"{location} has no test question on a photo that is new to every model.")
    reworded = [row | {"question": row["unseen_question"]} for row in seen if row["unseen_question"]]
    chance, words = random.Random(0), wording()
    off_topic = [
        seen[0]
        | {"question": words.word([template], chance, object=chance.choice(list(words.synonyms))), "object": None}
        for template in words.off_topic.unseen
    ]
    answers: dict[str, Sequence[Sequence[str | None]]] = dict(
        _baselines(data.split("train").to_pylist(), [seen, reworded])
    )
    declined, readings = {}, {}
    for name, model in models.items():
        if model is None:
            label, understand = f"{name} (measurements)", understanding_for(presets.asking(Config()))
            given = [_measured_answers(understand, rows) for rows in (seen, reworded, off_topic)]
        else:
            label, spec = _label(name, model), model.card.answering
            reader = readings[spec.reader] = readings.get(spec.reader) or Readings(spec.reader)
            decisions = (_decisions(model, spec, rows, features, reader) for rows in (seen, reworded, off_topic))
            given = [[one.ranked[0][0] if one.topic else None for one in part] for part in decisions]
        *answers[label], off = given
        declined[label] = _share(np.array([answer is None for answer in off]), np.arange(len(off)))
    figures = {
        name: _accuracies(seen, own[0])
        | {
            "New wordings": _accuracies(reworded, own[1])["Overall"],
            "Off topic declined": declined.get(name, _NO_FIGURE),
        }
        for name, own in answers.items()
    }
    photos = len({row["image_id"] for row in seen})
    return Findings(location, [Comparison(f"Accuracy on {len(seen):,} questions", photos, figures)], [], [])


def evaluate_answerers(locations: Sequence[str], questions: str) -> Findings:
    named = zip(names_of(locations), locations, strict=True)
    models = {name: None if at == SHIPPED else load_answerer(at) for name, at in named}
    data, seen = QuestionSet.read(questions), set().union(*(seen_by(at) for at in locations if at != SHIPPED))
    photos = data.photos.select(["uri", "file_size", "split"]).to_pylist()
    new = [photo["split"] == "test" and identity(photo["uri"], photo["file_size"]) not in seen for photo in photos]
    return evaluate_answers(models, data, look_at(data.photos.filter(new)) if any(new) else {}, questions)
