"""Running a model over test photos, through the same runtime that scores an archive."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...archive.sources.listing import Listed
from ...errors import PhotorayError, UsageError
from ...models.runtime.runtime import Precision
from ...pipelines.score.encoding import run_pipeline
from ...stages import presets
from ...stages.blocks import OWN_ROW
from ...stages.config import Config
from ...stages.stored_models import MODEL_NAMES
from ..loop.destination import identity, seen_by


@dataclass(frozen=True)
class Candidate:
    name: str
    config: Config
    seen: set[tuple[str, str]]


def names_of(locations: Sequence[str]) -> Sequence[str]:
    short = [location.rstrip("/").rpartition("/")[2] for location in locations]
    if len(set(locations)) < len(locations):
        raise UsageError("A model is named twice.")
    return short if len(set(short)) == len(short) else locations


def candidates(locations: Sequence[str]) -> list[Candidate]:
    return [
        Candidate(name, Config().choosing(location), set() if location in MODEL_NAMES else seen_by(location))
        for name, location in zip(names_of(locations), locations, strict=True)
    ]


def rating_scale(models: Sequence[Candidate]) -> tuple[float, float] | None:
    """The scale on which the custom models were taught, if they agree."""
    scales = {getattr(part.card, "scale", None) for model in models for part in model.config.models.values()}
    scales.discard(None)
    return scales.pop() if len(scales) == 1 else None


def require_stage(models: Sequence[Candidate], column: str, *stages: str) -> None:
    for model in models:
        if model.config.models and not set(model.config.models) & set(stages):
            raise UsageError(f"The model {model.name} does not predict `{column}`.")


def held_out(photos: Sequence[Listed], splits: np.ndarray, models: Sequence[Candidate]) -> np.ndarray:
    """Which photos to test on: the test split if there is one, less whatever any of the models has seen."""
    seen = set().union(*(model.seen for model in models))
    chosen = np.array([identity(photo.uri, photo.size) not in seen for photo in photos]) & (
        (splits == "test") | ("test" not in splits)
    )
    if chosen.sum() < 3:
        raise PhotorayError("Fewer than three photos are new to every model. Give data that they were not trained on.")
    return chosen


def predict(
    config: Config, photos: Sequence[Listed], columns: Sequence[str], precision: Precision, flip: bool = False
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each photo's position, with `error`, `width`, `height` and `columns`. Only the stages that give them run."""
    pipeline = presets.scoring(config)
    pipeline = pipeline.only([step.name for step in pipeline.steps.values() if set(step.column_names) & set(columns)])
    for rows in run_pipeline(pipeline, photos, precision, mirrored=flip):
        wanted = [name for name in (OWN_ROW, "error", "width", "height", *columns) if name in rows.column_names]
        yield from ((row[OWN_ROW], row) for row in rows.select(wanted).to_pylist())
