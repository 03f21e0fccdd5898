"""Answering with a network from `photoray train vqa`."""

import contextlib
from typing import TYPE_CHECKING, Any

import numpy as np

from ...cluster.cores import usable_cores
from ...errors import UsageError
from ...models.cards import AnswererCard, LabelSetCard
from ...models.labels.objects import Found
from ...models.model import Model
from ...models.questions.deciding import Decision, decide
from ...models.questions.inputs import Features, Tokeniser, answer_key
from ...models.questions.understanding import Declined
from ...models.questions.wording import MAIN_OBJECT, NONE, OBJECT_TOPICS, wording
from ...models.runtime.loading import load_graph
from ...models.runtime.runtime import Device, Precision, Runtime
from ...stages import presets
from ...stages.columns import Batch
from ...stages.config import Config
from ...stages.labels.objects import object_names
from ...stages.schema import ENCODER
from ...stages.scorer import Scorer
from ...stages.stored_models import Location, load_model
from ...stages.task import PhotoInput, task_for
from .answer import PERSON, Answer, Candidate
from .measuring import unusable
from .topics import decided, evidence_of, objects_in, picture_odds, stepped

if TYPE_CHECKING:
    from .archive import Archive

_CORRECTED_IN = {"object_light": "light", "object_colour": "main_colour"}


def load_answerer(location: Location) -> Model[AnswererCard]:
    model = load_model(location)
    if not isinstance(model.card, AnswererCard):
        raise UsageError(f"The model {location} answers no questions. Give the --out of `photoray train vqa`.")
    return model


class TrainedAnswerer:
    """It always encodes the photo, since the network sees patch tokens, which no table stores."""

    def __init__(
        self, location: Location, archive: "Archive | None", precision: Precision, device: Device, cores: int | None
    ) -> None:
        model = load_answerer(location)
        self.version, self._spec, self._archive = model.fingerprint, model.card.answering, archive
        self._positions = {key: at for at, key in enumerate(self._spec.answers)}
        models = archive.config.models if archive else {}
        config = Config({name: one for name, one in models.items() if self._can_use(name, one)}).with_detector()
        self._pipeline = presets.asking(config, with_patches=True)
        self._classes = [MAIN_OBJECT, *object_names(config.model("objects"))]
        self._scorer = Scorer(self._pipeline, None, precision, device, cores)
        self._graph = load_graph(model, Runtime("cpu", "fp32"), cores or usable_cores())
        self._tokenise = Tokeniser(self._spec.reader)

    def _can_use(self, name: str, model: Model) -> bool:
        """A label set with classes that the network has never met would only mislead it."""
        if not isinstance(model.card, LabelSetCard):
            return True
        return any(answer_key(name, label.name) in self._positions for label in model.card.classes)

    def __call__(self, photo: PhotoInput, question: str) -> Answer:
        """Raises `Declined`."""
        (rows,) = self._scorer.run([task_for(photo)], 1)
        inputs = Batch(rows)
        if error := inputs["error"][0] or inputs["objects_error"][0]:
            raise unusable(inputs["uri"][0], error)
        corrections = self._archive.corrections(rows) if self._archive else {}
        objects = objects_in(rows)[0]
        main = objects[0] if inputs["main_object"][0] is not None else None
        if main and isinstance(corrected := corrections.get("main_object"), str):
            main["name"] = corrected
        wanted = wording().named_objects(question, self._classes)
        named = main if wanted == [MAIN_OBJECT] else next((found for found in objects if found["name"] in wanted), None)

        decision = self._decide(question, inputs, objects, named, wanted)
        if decision.topic is None:
            raise Declined(f"It answers questions about {self._subjects()} only.")
        if not named and (decision.topic in OBJECT_TOPICS or set(wanted) - {MAIN_OBJECT}):
            thing = "main object" if wanted == [MAIN_OBJECT] else next(iter(wanted), "such object")
            raise Declined(f"No {thing} was found in the photo.")
        column = _CORRECTED_IN.get(decision.topic, decision.topic)
        if column in corrections and (column != "main_colour" or named is main):
            return Answer(_worded(decision.topic, corrections[column]), 1.0, source=PERSON)
        best, *others = (Candidate(*pair) for pair in decision.ranked)
        return Answer.best_of(best, others)

    def _decide(
        self, question: str, inputs: Batch, objects: list[Found], named: Found | None, wanted: list[str]
    ) -> Decision:
        shown = [named, *(found for found in objects if found is not named)] if named else objects
        encoded = {name: inputs[name][0] for name in self._pipeline.steps[ENCODER].column_names}
        size, evidence = (inputs["width"][0], inputs["height"][0]), evidence_of(picture_odds(self._pipeline, inputs))[0]
        seen = Features.of(encoded, shown, size, evidence).inputs(0 if named else None, self._positions)
        logits = self._graph(self._tokenise([question]), *(values[None] for values in seen.values()))
        # "The subject" may be the picture's, or its main object.
        about_object = wording().about_object(question, bool(set(wanted) - {MAIN_OBJECT}))
        decision = decide(self._spec, logits["answers"][0], logits["topics"][0], about_object)
        if wanted == [MAIN_OBJECT] and decision.topic == "tone":
            return decide(self._spec, logits["answers"][0], logits["topics"][0], about_object=True)
        return decision

    def _subjects(self) -> str:
        names = {"tone": "colour", "aesthetic": "appeal"}
        return ", ".join(dict.fromkeys(names.get(t, t).removeprefix("object_") for t in self._spec.topics))

    def warm_up(self, photo: PhotoInput) -> None:
        with contextlib.suppress(Declined):
            self(photo, "How is the light?")

    def close(self) -> None:
        self._scorer.close()


def _worded(topic: str, value: Any) -> str:
    label = decided(stepped(topic, np.array([value]), doubt=1e-3))[0] if isinstance(value, float) else value
    return wording().topic(topic).answer_for(label or NONE)
