"""Answering a question about one photo."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...cluster.cores import usable_cores
from ...errors import UsageError
from ...models.cards import AnswererCard, Answering, LabelSetCard
from ...models.labels.objects import Found
from ...models.model import Model, shipped
from ...models.questions.deciding import decide
from ...models.questions.inputs import Features, Tokeniser, answer_key
from ...models.questions.wording import MAIN_OBJECT, NONE, OBJECT_TOPICS, wording
from ...models.runtime.loading import load_graph
from ...models.runtime.runtime import Device, Precision, Runtime
from ...stages import presets
from ...stages.columns import Batch
from ...stages.config import Config
from ...stages.labels.objects import object_names
from ...stages.schema import ENCODER
from ...stages.scorer import Scorer
from ...stages.stored_models import SHIPPED, Location, load_model
from ...stages.task import PhotoInput, task_for
from .topics import decided, evidence_of, objects_in, picture_odds, stepped

if TYPE_CHECKING:
    from ..annotations.lookup import AnnotationLookup

LONGEST_QUESTION = 500
_RUNNERS_UP = 3
_CORRECTED_IN = {"object_light": "light", "object_colour": "main_colour"}


@dataclass(frozen=True)
class Candidate:
    answer: str
    confidence: float


@dataclass(frozen=True)
class Answer:
    answer: str | None  # None when the question is declined
    confidence: float | None = None
    runners_up: list[Candidate] = field(default_factory=list)
    reason: str | None = None  # why it was declined
    source: str | None = None  # "model", or "person" for a correction


def load_answerer(location: Location | None) -> tuple[Model[AnswererCard], Answering]:
    model = shipped("answerer") if location in (None, SHIPPED) else load_model(location)
    if not isinstance(model.card, AnswererCard):
        raise UsageError(f"The model {location} answers no questions. Give the --out of `photoray train vqa`.")
    return model, model.card.answering


class Asker:
    """Holds the models. Make one and keep it; any thread may call it. A `table` supplies corrections and models."""

    def __init__(
        self,
        model: Location | None = None,
        table: Location | None = None,
        precision: Precision = "auto",
        device: Device = "auto",
        cores: int | None = None,
    ) -> None:
        answerer, self._spec = load_answerer(model)
        self.version, self._positions = answerer.fingerprint, {key: at for at, key in enumerate(self._spec.answers)}
        config, self._people = self._open(os.fspath(table)) if table else (Config(), None)
        config = config.with_detector()
        self._pipeline = presets.asking(config)
        self._classes = [MAIN_OBJECT, *object_names(config.model("objects"))]
        self._scorer = Scorer(self._pipeline, None, precision, device, cores)
        self._graph = load_graph(answerer, Runtime("cpu", "fp32"), cores or usable_cores())
        self._tokenise = Tokeniser(self._spec.reader)

    def _open(self, location: str) -> tuple[Config, "AnnotationLookup"]:
        from ..annotations.lookup import AnnotationLookup
        from ..config import load_config
        from ..table.table import Table

        table = Table(location)
        table.require()
        # A label set with classes that the answerer has never met would only mislead it.
        usable = {
            name: model
            for name, model in load_config(table).models.items()
            if not isinstance(model.card, LabelSetCard)
            or any(answer_key(name, c.name) in self._positions for c in model.card.classes)
        }
        return Config(usable), AnnotationLookup(table)

    def ask(self, photo: PhotoInput, question: str) -> Answer:
        if not 0 < len(question.strip()) <= LONGEST_QUESTION:
            raise UsageError(f"A question must have from 1 to {LONGEST_QUESTION} characters.")
        (rows,) = self._scorer.run([task_for(photo)], 1)
        inputs = Batch(rows)
        if error := inputs["error"][0] or inputs["objects_error"][0]:
            raise UsageError(f"Cannot use {inputs['uri'][0] or 'the photo'}: {error}.")
        said = self._people.about(rows) if self._people else {}
        objects, has_main = objects_in(rows)[0], inputs["main_object"][0] is not None
        if has_main and said.get("main_object"):
            objects[0] = Found(**objects[0] | {"name": said["main_object"]})  # pyright: ignore[reportArgumentType]
        wanted = wording().named_objects(question, self._classes)
        named = next((found for found in objects if found["name"] in wanted), None)
        named = objects[0] if has_main and wanted == [MAIN_OBJECT] else named

        shown = [named, *(found for found in objects if found is not named)] if named else objects
        encoded = {
            name: inputs[name][0] for name in rows.column_names if name in self._pipeline.steps[ENCODER].column_names
        }
        size, evidence = (inputs["width"][0], inputs["height"][0]), evidence_of(picture_odds(self._pipeline, inputs))[0]
        seen = Features.of(encoded, shown, size, evidence).inputs(0 if named else None, self._positions)
        logits = self._graph(self._tokenise([question]), *(values[None] for values in seen.values()))
        # "The subject" may be the picture's, or its main object.
        about_object = wording().about_object(question, bool(set(wanted) - {MAIN_OBJECT}))
        decision = decide(self._spec, logits["answers"][0], logits["topics"][0], about_object)
        if wanted == [MAIN_OBJECT] and decision.topic == "tone":
            decision = decide(self._spec, logits["answers"][0], logits["topics"][0], about_object=True)

        if decision.topic is None:
            return Answer(None, reason=f"It answers questions about {self._subjects()} only.")
        if not named and (decision.topic in OBJECT_TOPICS or set(wanted) - {MAIN_OBJECT}):
            thing = "such object" if not wanted else "main object" if wanted == [MAIN_OBJECT] else wanted[0]
            return Answer(None, reason=f"No {thing} was found in the photo.")
        if not (has_main and named is objects[0]):
            said = {column: value for column, value in said.items() if column != "main_colour"}
        if (column := _CORRECTED_IN.get(decision.topic, decision.topic)) in said:
            return Answer(_worded(decision.topic, said[column]), 1.0, source="person")
        (best, confidence), *others = decision.ranked
        return Answer(best, confidence, [Candidate(*other) for other in others[:_RUNNERS_UP]], source="model")

    def _subjects(self) -> str:
        names = {"tone": "colour", "aesthetic": "appeal"}
        return ", ".join(dict.fromkeys(names.get(t, t).removeprefix("object_") for t in self._spec.topics))

    def close(self) -> None:
        self._scorer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _worded(topic: str, value: Any) -> str:
    label = decided(stepped(topic, np.array([value]), doubt=1e-3))[0] if isinstance(value, float) else value
    return wording().topic(topic).answer_for(label or NONE)
