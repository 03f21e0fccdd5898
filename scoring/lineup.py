"""Which model serves each stage: the shipped ones, except where a custom one takes over."""

import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from ..archive.storage import canonical, store_for
from ..errors import PhotoError, PhotorayError, UsageError
from ..models.model import CARD_FILE, Model, read_model, shipped
from .schema import BOOKKEEPING, FACTS, FIXED, IDENTITY, ORIGIN
from .stages import AESTHETIC, SALIENCY, SPREAD, VECTORS, HeadStage, PixelStage, Stage, head_stage, pixel_stage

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
    return card.column or {"saliency": "encoder"}.get(card.kind, card.kind)


@dataclass(frozen=True)
class Lineup:
    custom: Mapping[str, Model] = field(default_factory=dict)  # by stage
    with_scores: bool = True

    def choosing(self, models: Locations = None, vocabulary: Location | None = None) -> "Lineup":
        """This lineup with the user's choices on top. The word `shipped` undoes earlier choices."""
        custom = dict(self.custom)
        for location in as_list(models):
            if location == SHIPPED:
                custom = {name: model for name, model in custom.items() if model.card.kind == "labels"}
            else:
                model = load_model(location)
                custom[stage_of(model)] = model
        if vocabulary == SHIPPED:
            custom = {name: model for name, model in custom.items() if model.card.kind != "labels"}
        elif vocabulary is not None:
            custom |= self._labelers(canonical(os.fspath(vocabulary)))
        return Lineup(custom, self.with_scores)

    def _labelers(self, uri: str) -> dict[str, Model]:
        from ..archive.sheets import read_text
        from ..models.vocabulary import build_labeler, parse_vocabulary, recipe_of

        sets = parse_vocabulary(uri, read_text(uri))
        taken = {*FIXED.names, *_SCORING_STAGES, *(field.name for field in (AESTHETIC, SPREAD, *VECTORS))}
        for name in sets:
            if name in taken or name.endswith("_confidence") or name.startswith("fingerprint_"):
                raise UsageError(f"{uri}: photoray uses the column '{name}' itself. Give the label set another name.")
        # A set that has not changed keeps its embeddings, which spares loading the text tower.
        return {
            name: build_labeler(name, labels)
            for name, labels in sets.items()
            if name not in self.custom or self.custom[name].card.provenance != recipe_of(labels)
        }

    def only_encoder(self) -> "Lineup":
        """For training, which needs vectors before any head exists."""
        return Lineup({name: self.custom[name] for name in ("encoder", "saliency") if name in self.custom}, False)

    @property
    def fingerprints(self) -> dict[str, str]:
        return {stage: model.fingerprint for stage, model in self.custom.items()}

    def _model(self, stage: str) -> Model:
        return self.custom.get(stage) or shipped(stage)

    @functools.cached_property
    def encoder(self) -> PixelStage:
        own_map = () if "saliency" in self.custom else (SALIENCY,)
        return pixel_stage("encoder", self._model("encoder"), *own_map, *VECTORS)

    @functools.cached_property
    def stages(self) -> list[Stage]:
        stages: list[Stage] = []
        for name in dict.fromkeys([*["aesthetics", "quality", *LABEL_SETS] * self.with_scores, *self.custom]):
            model = self._model(name)
            if model.card.network:
                stages.append(pixel_stage(name, model, *([SALIENCY] if name == "saliency" else [AESTHETIC, SPREAD])))
            elif name != "encoder":
                stages.append(head_stage(name, model, self.encoder))
        return [*stages, self.encoder]

    @property
    def pixel_stages(self) -> list[PixelStage]:
        return [stage for stage in self.stages if isinstance(stage, PixelStage)]

    @property
    def heads(self) -> list[HeadStage]:
        return [stage for stage in self.stages if isinstance(stage, HeadStage)]

    @functools.cached_property
    def schema(self) -> pa.Schema:
        results = [field for stage in self.stages for field in stage.columns]
        scalars = [field for field in results if not pa.types.is_nested(field.type)]
        arrays = [field for field in results if field not in scalars]
        return pa.schema([*IDENTITY, *scalars, *FACTS, *ORIGIN, *arrays, *BOOKKEEPING, *_fingerprints(self.stages)])

    def __getstate__(self) -> dict[str, object]:
        return {"custom": self.custom, "with_scores": self.with_scores}


def _fingerprints(stages: Iterable[Stage]) -> list[pa.Field]:
    return [pa.field(stage.fingerprint_column, pa.string()) for stage in stages]
