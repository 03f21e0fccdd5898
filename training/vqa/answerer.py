"""Training a model that answers questions about a photo."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ...archive.sources.listing import Listed
from ...errors import PhotorayError
from ...models.cards import AnswererCard, Answering, VqaDesign
from ...models.hub import QUESTION_READER
from ...models.labels.colour import COLOURS
from ...models.model import Model
from ...models.questions.inputs import REGION, answer_key
from ...models.questions.network import Answerer, new_config, pretrained_backbone
from ...models.questions.wording import OBJECT_TOPICS, wording
from ...pipelines.questions.files import QuestionSet
from ..loop.checkpoint import State
from ..loop.destination import Destination
from ..loop.examples import Batch
from ..loop.fit import Job, Schedule, Task, Tensors
from ..loop.runner import Runner
from .examples import FeaturesByImage, Questions, Readings, look_at

_MOST_ANSWERS = 3000
_INPUTS = ("ids", "read", "tokens", "boxes", "roles", "evidence")
Row = Mapping[str, Any]


@dataclass(frozen=True)
class VqaRecipe:
    design: VqaDesign = "uniter"
    width: int = 128
    layers: int = 2
    epochs: int = 6
    pretrained: str | None = None  # sets the width and layers too
    sees_labels: bool = False

    @property
    def schedule(self) -> Schedule:
        rate = 5e-5 if self.pretrained else 0.15 / self.width
        return Schedule(epochs=self.epochs, batch_size=64, learning_rate=rate, weight_decay=0.05, anneal=True)


@dataclass(frozen=True)
class AnsweringTask(Task):
    spec: Answering
    centres: np.ndarray
    pretrained: str | None

    def model(self) -> nn.Module:
        network = Answerer(self.spec)
        network.centres[: len(self.centres)] = torch.tensor(self.centres)
        if self.pretrained:
            network.backbone = pretrained_backbone(self.spec.design, self.pretrained, self.spec.reader)
        return network

    def step(self, model: nn.Module, batch: Tensors) -> Tensors:
        logits = model(*(batch[name] for name in _INPUTS))
        # An answer competes only within its topic, as it will when the model is asked.
        topics = torch.tensor([self.spec.topics.index(key.partition("/")[0]) for key in self.spec.answers])
        answers = logits["answers"].masked_fill(topics.to(batch["topic"].device) != batch["topic"][:, None], -1e4)
        answering = -(batch["target"] * answers.log_softmax(1)).sum(1)
        routing = functional.cross_entropy(logits["topics"], batch["topic"], reduction="none", label_smoothing=0.02)
        # Each design leaves some weights unused, and data-parallel workers would wait for their gradients.
        idle = 0 * sum(weights.flatten()[0] for weights in model.parameters())
        right = answers.argmax(1) == batch["target"].argmax(1)
        return {"loss": answering + routing + idle, "right": right, "answerable": batch["target"].any(1)}

    def metrics(self, outputs: Batch) -> dict[str, float]:
        return {
            "accuracy": float((outputs["right"] * outputs["answerable"]).sum() / max(1, outputs["answerable"].sum()))
        }


def _answers(rows: Sequence[Row]) -> dict[str, str]:
    """Every candidate of a label, and the commonest answers from comments."""
    counts = Counter((answer_key(row["topic"], one["label"]), one["answer"]) for row in rows for one in row["answers"])
    return dict(sorted(answer for answer, _ in counts.most_common(_MOST_ANSWERS)))


def _without_answers(rows: Sequence[Row], spec: Answering) -> list[Row]:
    """Questions that teach only their topic: off topic, about absent objects, or just worded anew."""
    words, chance = wording(), random.Random(0)
    nouns = [*words.other_things, *words.synonyms, *(word for others in words.synonyms.values() for word in others)]
    nouns += [f"{chance.choice(COLOURS)} {noun}" for noun in nouns[::6]]
    worded = [topic for topic in spec.topics if topic != "comments"]
    topics = ["off topic"] * (len(rows) // 4) + chance.choices(
        [*worded, *(t for t in OBJECT_TOPICS if t in worded)], k=len(rows) // 3
    )
    return [
        {"image_id": chance.choice(rows)["image_id"], "object": None, "topic": topic, "answers": []}
        | {"question": words.word(templates, chance, object=chance.choice(nouns), label=topic.replace("_", " "))}
        for topic in sorted(topics)
        for templates in [(words.off_topic if topic == "off topic" else words.topic(topic)).questions]
    ]


def fit_answerer(
    data: QuestionSet,
    features: FeaturesByImage,
    readings: Readings,
    recipe: VqaRecipe,
    runner: Runner,
    out: Destination,
) -> State:
    train, validation = (
        [row for row in data.split(name).to_pylist() if row["image_id"] in features] for name in ("train", "validation")
    )
    if not (train and validation):
        raise PhotorayError("The question set needs both training and validation questions.")
    if recipe.pretrained:
        config = pretrained_backbone(recipe.design, recipe.pretrained, QUESTION_READER).config.to_diff_dict()
    else:
        config = new_config(recipe.design, recipe.width, recipe.layers)
    answers = _answers(train)
    spec = Answering(
        design=recipe.design,
        config=config,
        reader=QUESTION_READER,
        reader_width=readings.width,
        sees_labels=recipe.sees_labels,
        topics=tuple(dict.fromkeys(key.partition("/")[0] for key in answers)),
        answers=answers,
    )
    some = [features[image] for image in sorted({row["image_id"] for row in train})[:5000]]
    tokens = np.stack([photo_features.tokens for photo_features in some]).astype(np.float32)
    whole_picture = tokens[:, : REGION - 1].mean(0)
    centres = np.vstack([0 * whole_picture[0], whole_picture, whole_picture[-4:].mean(0)])
    learning, checking = (
        Questions.of(rows, features, readings, spec) for rows in ([*train, *_without_answers(train, spec)], validation)
    )
    checkpoints = out.start(recipe, data.report, data.photos["content_hash"].to_pylist())
    state = runner.run(
        Job(AnsweringTask(spec, centres, recipe.pretrained), recipe.schedule, learning, checking, checkpoints)
    )

    provenance = {"labels": "model-labelled", "photos": len(features), "switches": data.report["switches"]}
    card = AnswererCard(answering=spec, provenance=provenance | {"best": state.history[state.best_epoch - 1]})
    photos = data.photos.select(["uri", "file_size", "split"]).to_pylist()
    splits = [(Listed(photo["uri"], photo["file_size"], ""), photo["split"]) for photo in photos]
    out.finish(Model(card, {name: values.numpy() for name, values in state.best.items()}), splits, {})
    return state


def train_answerer(questions: str, recipe: VqaRecipe, out: Destination, runner: Runner) -> State:
    data = QuestionSet.read(questions)
    learning = data.photos.filter(data.photos["split"].to_numpy() != "test")
    return fit_answerer(data, look_at(learning), Readings(QUESTION_READER), recipe, runner, out)
