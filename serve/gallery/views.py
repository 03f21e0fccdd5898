"""What each part of the page shows, ready for JSON."""

from dataclasses import asdict
from typing import Any, Literal

import pyarrow as pa
from pydantic import BaseModel, Field

from ...catalog.annotations import choices
from ...catalog.config import load_config
from ...catalog.explaining.explanation import SCORES, explanation_of, parse_aspects
from ...catalog.photos.thumbnails import data_url, encode, heat_map
from ...catalog.queries.status import histogram
from ...catalog.search.finder import MOST_RESULTS, Finder
from ...catalog.search.snapshot import Snapshot
from ...errors import UsageError
from ...stages.columns import as_fields, matrix
from ...stages.schema import label_columns, visible_columns

_TILE = ("uri", "content_hash", "width", "height", "aesthetic", "quality", "aesthetic_rating")
_ORDERS = {
    "best": ("aesthetic", False),
    "worst": ("aesthetic", True),
    "quality": ("quality", False),
    "disputed": ("aesthetic_sd", False),
    "newest": ("taken_at", False),
    "oldest": ("taken_at", True),
}


class Listing(BaseModel):
    q: str = ""  # words to search for
    like: str = ""  # or a photo's URI
    order: Literal["best", "worst", "quality", "disputed", "newest", "oldest"] = "best"
    varied: bool = False
    aesthetic: float = Field(1, ge=1, le=10)  # at least
    quality: float = Field(1, ge=1, le=10)
    label: list[str] = Field([], max_length=50)  # each COLUMN:CLASS
    skip: int = Field(0, ge=0)
    count: int = Field(60, ge=1, le=200)

    def where(self, schema: pa.Schema) -> str | None:
        conditions = [f"{name} >= {least}" for name in SCORES if (least := getattr(self, name)) > 1]
        for column, _, label in (entry.partition(":") for entry in self.label):
            if column not in label_columns(schema):
                raise UsageError(f"The table has no label {column!r}.")
            conditions.append("`{}` = '{}'".format(column, label.replace("'", "''")))
        return " AND ".join(conditions) or None


def tiles(photos: pa.Table) -> list[dict[str, Any]]:
    return photos.select([name for name in _TILE if name in photos.column_names]).to_pylist()


def archive(finder: Finder) -> dict[str, Any]:
    def describe(snapshot: Snapshot) -> dict[str, Any]:
        histograms = {name: list(histogram(snapshot.scores(name)).values()) for name in SCORES}
        return {"photos": int(snapshot.ok.sum()), "histograms": histograms, "labels": snapshot.labels}

    return finder.read(describe) | {
        "name": finder.table.name,
        "choices": choices(finder.table),
        "own": [field.name for stage in load_config(finder.table).stages for field in as_fields(stage.columns)],
    }


def photos(finder: Finder, listing: Listing) -> dict[str, Any]:
    """The first page also says how many photos pass the filters."""
    where = listing.where(finder.table.schema())
    depth = min(listing.skip + listing.count, MOST_RESULTS)
    if listing.like:
        found = finder.similar(listing.like, depth, where).slice(listing.skip)
    elif listing.q:
        found = finder.search(listing.q, depth, where).slice(listing.skip)
    else:
        found = finder.top(listing.count, *_ORDERS[listing.order], where, listing.varied, skip=listing.skip)
    ranked_by_likeness = listing.like or listing.q
    total = None if listing.skip or ranked_by_likeness else finder.read(lambda snapshot: len(snapshot.rows(where)))
    return {"photos": tiles(found), "total": total}


def photo(finder: Finder, uri: str) -> dict[str, Any]:
    stored = finder.lookup(uri)
    [row] = stored.to_pylist()
    return {name: row[name] for name in visible_columns(stored.schema)} | {
        "saliency": data_url(encode(heat_map(matrix(stored["saliency"])))),
        "explanation": asdict(explanation_of(row, parse_aspects(None), finder, stored=True)),
    }
