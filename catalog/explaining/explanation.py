"""A photo's explanation, from its columns alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...errors import UsageError
from ...models.crops import Crop, best_crop, parse_aspect
from ...models.encoder.checkpoint import SALIENCY_SIDE
from ..search.finder import Finder
from .advice import Flaw, flaws_in

Row = Mapping[str, Any]  # one photo's columns, stored or just scored
USUAL_ASPECTS = ("1:1", "4:5", "3:2", "16:9", "9:16")
MOST_ASPECTS = 20
SCORES = ("aesthetic", "quality")


@dataclass(frozen=True)
class Score:
    value: float  # the model's, 1–10
    spread: float | None  # of people's ratings, as the model predicts it
    rating: float | None  # what a person gave
    rank: int | None  # 1 for the best in the archive; None with no table
    of: int | None  # the archive's photos, with this one among them


@dataclass(frozen=True)
class Explanation:
    uri: str | None
    width: int
    height: int
    stored: bool  # whether the scores are those of a row in the table
    scores: dict[str, Score]
    sharpness: float | None
    noise: float | None
    flaws: list[Flaw] | None  # empty for a sound photo; None for a stored row on which they were never measured
    crops: dict[str, Crop]  # by aspect ratio, as it was asked for


def parse_aspects(aspects: str | Sequence[str] | None) -> dict[str, float]:
    """The usual ones, if none is given."""
    texts = [aspects] if isinstance(aspects, str) else aspects or USUAL_ASPECTS
    if len(texts) > MOST_ASPECTS:
        raise UsageError(f"Ask for at most {MOST_ASPECTS} aspect ratios at a time.")
    return {str(text).strip(): parse_aspect(str(text)) for text in texts}


def explanation_of(row: Row, aspects: Mapping[str, float], archive: Finder | None, stored: bool) -> Explanation:
    is_counted = stored and row["status"] == "ok"  # a row that has gone missing is in no ranking
    return Explanation(
        uri=row["uri"],
        width=row["width"],
        height=row["height"],
        stored=stored,
        scores={name: _score(name, row, archive, is_counted) for name in SCORES if row[name] is not None},
        sharpness=row.get("sharpness"),
        noise=row.get("noise"),
        flaws=flaws_in(row),
        crops={name: crop_of(row, aspect) for name, aspect in aspects.items()},
    )


def crop_of(row: Row, aspect: float) -> Crop:
    saliency = np.reshape(row["saliency"], (SALIENCY_SIDE, SALIENCY_SIDE))
    crop = best_crop(saliency, (row["width"], row["height"]), aspect, row.get("objects"))
    if crop.subject and row.get("main_object"):  # a person may have corrected the detector's name for it
        return replace(crop, subject=row["main_object"])
    return crop


def _score(name: str, row: Row, archive: Finder | None, is_counted: bool) -> Score:
    rank = of = None
    if archive:
        others = archive.read(lambda snapshot: snapshot.scores(name))
        rank, of = 1 + int((others > row[name]).sum()), len(others) + (0 if is_counted else 1)
    return Score(row[name], row.get(f"{name}_sd"), row.get(f"{name}_rating"), rank, of)
