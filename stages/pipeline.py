"""Which model serves each stage: the shipped ones, except where a custom one takes over."""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

import pyarrow as pa

from ..archive.storage import canonical, store_for
from ..errors import PhotoError, PhotorayError, UsageError
from ..models.hub import DETECTOR
from ..models.model import CARD_FILE, Card, Model, Pretrained, read_model, shipped
from ..models.pretrained import describe
from .label_stages import label_stages
from .schema import BOOKKEEPING, FACTS, IDENTITY, ORIGIN
from .score_stages import AESTHETIC, PATCH_TOKENS, SALIENCY, SPREAD, VECTORS, graph_stage, vector_stage
from .stage import HeadStage, PixelStage, Stage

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
class Pipeline:
    custom: Mapping[str, Model] = field(default_factory=dict)  # by stage
    with_scores: bool = True
    with_labels: bool = False
    for_questions: bool = False  # adds the encoder's patch tokens, and looks for no text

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

    @property
    def memory_per_core(self) -> float:
        """In bytes, on a CPU, where each core holds its own copy of every model."""
        return 1.7e9 if self.with_labels else 0.6e9

    def model(self, stage: str) -> Model:
        return self.custom.get(stage) or shipped(stage)

    @functools.cached_property
    def encoder(self) -> PixelStage:
        own_map = () if "saliency" in self.custom else (SALIENCY,)
        return graph_stage("encoder", self.model("encoder"), [*own_map, *VECTORS, *[PATCH_TOKENS] * self.for_questions])

    @functools.cached_property
    def stages(self) -> list[Stage]:
        stages: list[Stage] = []
        saliency = self.encoder
        for name in dict.fromkeys([*["aesthetics", "quality", *LABEL_SETS] * self.with_scores, *self.custom]):
            model = self.model(name)
            if name == "saliency":
                stages.append(saliency := graph_stage(name, model, [SALIENCY]))
            elif model.card.network:
                stages.append(graph_stage(name, model, [AESTHETIC, SPREAD]))
            elif model.card.inputs:
                stages.append(vector_stage(name, model, self.encoder))
        if self.with_labels:
            stages += label_stages(self.encoder, saliency, self.custom["objects"], self.custom.get("depth"))
        return [*(s for s in stages if not (self.for_questions and s.name in ("text", "curation"))), self.encoder]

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
        stamps = [pa.field(stage.fingerprint_column, pa.string()) for stage in self.stages]
        return pa.schema([*IDENTITY, *scalars, *FACTS, *ORIGIN, *arrays, *BOOKKEEPING, *stamps])

    def __getstate__(self) -> dict[str, object]:
        return {part.name: getattr(self, part.name) for part in fields(self)}
