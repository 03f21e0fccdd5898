"""The user's choices: which models replace the shipped ones, and which stages join ours."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ..archive.storage import canonical
from ..errors import UsageError
from ..models.cards import AnswererCard, LabelSetCard
from ..models.hub import DETECTOR
from ..models.model import Model, shipped
from ..models.pretrained import describe
from .custom import StageChoices, load_stages
from .portable import Portable
from .recorded import Recorded
from .stage import Stage
from .stored_models import SHIPPED, Location, Locations, as_list, load_model

_SCORING_MODELS = ("encoder", "saliency", "aesthetics", "quality")
_WITHDRAWAL = re.compile(r"\s*(\w+)\s*=\s*none\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Config:
    """`presets.py` turns it into pipelines."""

    models: Mapping[str, Model[Any]] = field(default_factory=dict)  # by stage
    stages: Portable = field(default_factory=Portable)  # those known only from a table are `Recorded`

    def model(self, stage: str) -> Model[Any]:
        return self.models.get(stage) or shipped(stage)

    @property
    def has_detector(self) -> bool:
        """Whether `photoray label` has ever been asked for."""
        return "objects" in self.models

    @property
    def runnable_stages(self) -> list[Stage]:
        return [stage for stage in self.stages if not isinstance(stage, Recorded)]

    def choosing(self, models: Locations = None, vocabulary: Location | None = None, stages: StageChoices = ()) -> Self:
        """With these choices on top. `shipped` undoes earlier models or vocabularies, and `NAME=none` a stage."""
        return self._with_models(models)._with_vocabulary(vocabulary)._with_stages(stages)

    def with_detector(self, detector: Location | None = None, depth: Location | None = None) -> Self:
        """With the models of `photoray label`. A depth model of `none` undoes an earlier choice."""
        models = dict(self.models)
        if detector or not self.has_detector:
            models["objects"] = describe("detector", DETECTOR if detector in (None, SHIPPED) else os.fspath(detector))
        if depth == "none":
            models.pop("depth", None)
        elif depth:
            models["depth"] = describe("depth", os.fspath(depth))
        return replace(self, models=models)

    def without_stages(self, names: Collection[str]) -> Self:
        return replace(self, stages=Portable(stage for stage in self.stages if stage.name not in names))

    def _with_models(self, locations: Locations) -> Self:
        models = dict(self.models)
        for location in as_list(locations):
            if location == SHIPPED:
                models = {stage: model for stage, model in models.items() if stage not in _SCORING_MODELS}
                continue
            model = load_model(location)
            if isinstance(model.card, AnswererCard):
                raise UsageError("That model answers questions. Give it to `photoray ask --model`.")
            models[model.card.stage] = model
        return replace(self, models=models)

    def _with_vocabulary(self, location: Location | None) -> Self:
        if location is None:
            return self
        if location == SHIPPED:
            kept = {stage: model for stage, model in self.models.items() if not isinstance(model.card, LabelSetCard)}
            return replace(self, models=kept)
        from ..archive.sheets import read_text
        from ..models.vocabulary import build_label_set, parse_vocabulary, recipe_of

        uri, models = canonical(os.fspath(location)), dict(self.models)
        for name, labels in parse_vocabulary(uri, read_text(uri)).items():
            if name in (*_SCORING_MODELS, "objects", "depth"):
                raise UsageError(f"{uri}: photoray uses the name '{name}' itself. Give the label set another name.")
            # A set that has not changed keeps its embeddings, which spares loading the text tower.
            if name not in models or models[name].card.provenance != recipe_of(labels):
                models[name] = build_label_set(name, labels)
        return replace(self, models=models)

    def _with_stages(self, choices: StageChoices) -> Self:
        each: Sequence[Any] = [choices] if isinstance(choices, str | Stage | type) else choices or ()
        withdrawals = [_WITHDRAWAL.fullmatch(choice) if isinstance(choice, str) else None for choice in each]
        added = load_stages([choice for choice, withdrawal in zip(each, withdrawals, strict=True) if not withdrawal])
        withdrawn = {withdrawal[1].lower() for withdrawal in withdrawals if withdrawal}
        kept = self.without_stages(withdrawn | {stage.name for stage in added}).stages
        return replace(self, stages=Portable((*kept, *added)))
