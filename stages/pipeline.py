"""Which model serves each stage: the shipped ones, except where a custom one takes over."""

import functools
import os
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..archive.storage import canonical, store_for
from ..errors import PhotoError, PhotorayError, UsageError
from ..models.hub import DETECTOR
from ..models.model import CARD_FILE, Card, Model, Pretrained, read_model, shipped
from ..models.pretrained import describe
from .chain import Chain, pack_stage
from .custom import StageChoice, load_stages
from .presets import label_stages, scoring_stages
from .stage import Stage
from .step import Step

Location = str | os.PathLike[str]
Locations = Location | Sequence[Location] | None
SHIPPED = "shipped"
LABEL_SETS = ("subject", "genre", "technique", "mood")
_SCORING_STAGES = ("encoder", "saliency", "aesthetics", "quality")


def as_list(locations: Locations) -> list[str]:
    one_or_many = [locations] if isinstance(locations, str | os.PathLike) else locations or []
    return [os.fspath(location) for location in one_or_many]


def load_model(location: Location) -> Model:
    folder = canonical(os.fspath(location))
    store = store_for(folder)
    try:
        if not store.stat(f"{folder}/{CARD_FILE}"):
            raise PhotorayError(f"{folder} is not a model: it has no {CARD_FILE}. Give the --out of `photoray train`.")
        return read_model(folder, lambda name: store.read(f"{folder}/{name}"))
    except PhotoError as error:
        raise PhotorayError(f"The model {folder} {error}.") from error


def save_model(model: Model, folder: str) -> None:
    for name, data in model.files().items():
        store_for(folder).write(f"{folder}/{name}", data)


def stage_of(model: Model) -> str:
    card = model.card
    if card.network:
        return "saliency" if card.network.design == "saliency" else "aesthetics"
    if card.kind == "answerer":
        raise UsageError("That model answers questions. Give it to `photoray ask --model`.")
    return card.column or {"saliency": "encoder", "detector": "objects"}.get(card.kind, card.kind)


@functools.cache
def widest_pipeline() -> "Pipeline":
    """With every built-in stage, for its names and columns. It cannot run."""
    nothing = Pretrained(name="", digest="", side=1, stretch=1, mean=(0, 0, 0), std=(1, 1, 1), labels=())
    any_model = Model(Card(kind="detector", pretrained=nothing), {})
    return Pipeline({"objects": any_model, "depth": any_model}, with_labels=True)


def _reserved_names() -> set[str]:
    pipeline = widest_pipeline()
    return {"patches", *pipeline.schema.names, *(stage.name for stage in pipeline.stages)} - set(LABEL_SETS)


@dataclass(frozen=True)
class Pipeline(Chain):
    custom: Mapping[str, Model] = field(default_factory=dict)  # by stage
    with_scores: bool = True
    with_labels: bool = False
    for_questions: bool = False  # adds the encoder's patch tokens, and looks for no text
    added: tuple[Stage, ...] = ()

    def choosing(self, models: Locations = None, vocabulary: Location | None = None) -> "Pipeline":
        """This pipeline with the user's choices on top. The word `shipped` undoes earlier choices."""
        custom = dict(self.custom)
        for location in as_list(models):
            if location == SHIPPED:
                custom = {name: model for name, model in custom.items() if name not in _SCORING_STAGES}
            else:
                model = load_model(location)
                custom[stage_of(model)] = model
        if vocabulary == SHIPPED:
            custom = {name: model for name, model in custom.items() if model.card.kind != "labels"}
        elif vocabulary is not None:
            custom |= self._labelers(canonical(os.fspath(vocabulary)))
        return replace(self, custom=custom)

    def labelling(self, detector: Location | None = None, depth: Location | None = None) -> "Pipeline":
        """With the stages of `photoray label`. A depth model of `none` undoes an earlier choice."""
        custom = {name: model for name, model in self.custom.items() if (name, depth) != ("depth", "none")}
        if detector or "objects" not in custom:
            custom["objects"] = describe("detector", DETECTOR if detector in (None, SHIPPED) else os.fspath(detector))
        if depth and depth != "none":
            custom["depth"] = describe("depth", os.fspath(depth))
        return replace(self, custom=custom, with_labels=True)

    @property
    def whole(self) -> "Pipeline":
        """With the stages of `photoray label` if it has ever chosen a detector."""
        return replace(self, with_labels="objects" in self.custom)

    def _labelers(self, uri: str) -> dict[str, Model]:
        from ..archive.sheets import read_text
        from ..models.vocabulary import build_labeler, parse_vocabulary, recipe_of

        sets = parse_vocabulary(uri, read_text(uri))
        for name in sets:
            if name in _reserved_names() or name.endswith("_confidence") or name.startswith("fingerprint_"):
                raise UsageError(f"{uri}: photoray uses the column '{name}' itself. Give the label set another name.")
        # A set that has not changed keeps its embeddings, which spares loading the text tower.
        return {
            name: build_labeler(name, labels)
            for name, labels in sets.items()
            if name not in self.custom or self.custom[name].card.provenance != recipe_of(labels)
        }

    def only_encoder(self) -> "Pipeline":
        """For training, which needs vectors before any head exists."""
        return Pipeline({name: self.custom[name] for name in ("encoder", "saliency") if name in self.custom}, False)

    @property
    def fingerprints(self) -> dict[str, str]:
        return {stage: model.fingerprint for stage, model in self.custom.items()}

    def model(self, stage: str) -> Model:
        return self.custom.get(stage) or shipped(stage)

    def adding(self, stages: Sequence[StageChoice]) -> "Pipeline":
        return replace(self, added=(*self.added, *load_stages(stages))) if stages else self

    def __post_init__(self) -> None:
        stages = scoring_stages(self.custom, self.with_scores, self.for_questions)
        if self.with_labels:
            stages[-1:-1] = label_stages(self.custom)
        stages = [s for s in stages if not (self.for_questions and s.name in ("text", "curation"))]
        self.__dict__.update(Chain([*stages, *self.added]).__dict__)

    @property
    def encoder(self) -> Step:
        return self.steps["encoder"]

    @property
    def stages(self) -> list[Step]:
        return list(self.steps.values())

    @property
    def pixel_stages(self) -> list[Step]:
        return self.pixel_steps

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (
            self.custom,
            self.with_scores,
            self.with_labels,
            self.for_questions,
            list(map(pack_stage, self.added)),
        )


def _unpack(custom: Any, scores: bool, labels: bool, questions: bool, added: list[bytes]) -> Pipeline:
    return Pipeline(custom, scores, labels, questions, tuple(map(pickle.loads, added)))
