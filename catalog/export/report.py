"""Gathering what the report shows, and writing it."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

from ...archive.threads import map_ahead
from ...errors import PhotoError
from ...stages.columns import matrix
from ..photos.thumbnails import THUMBNAIL_SIDE, Thumbnails, encode, heat_map
from ..queries.status import histogram, percentiles, status
from ..search.finder import Finder
from ..table.table import Table
from .pages import check_page_name, write_page

_SHOWN, _WITH_GAZE = 12, 4
_SCORES = {"aesthetic": "Appeal", "quality": "Technical quality"}


@dataclass(frozen=True)
class Picture:
    row: Mapping[str, Any]
    jpeg: bytes | None  # None where the photo cannot be read now
    overlay: bytes | None = None


def write_report(table: Table, out: str) -> None:
    """Photos go by their file names alone, so that the report does not give away where they are kept."""
    check_page_name(out)
    finder, thumbnails = Finder(table), Thumbnails(table)

    def picture(row: Mapping[str, Any]) -> Picture:
        try:
            return Picture(row, thumbnails.jpeg(row, THUMBNAIL_SIDE))
        except PhotoError:
            return Picture(row, None)

    def pictures(by: str, worst: bool = False) -> list[Picture]:
        return list(map_ahead(picture, finder.top(_SHOWN, by, worst, diverse=True).to_pylist(), threads=_SHOWN))

    with contextlib.closing(thumbnails.originals):
        best, worst, disputed = pictures("aesthetic"), pictures("aesthetic", worst=True), pictures("aesthetic_sd")
    gaze = [
        replace(shown, overlay=encode(heat_map(matrix(finder.lookup(shown.row["uri"])["saliency"]))))
        for shown in best[:_WITH_GAZE]
        if shown.jpeg
    ]
    scores = finder.read(lambda snapshot: {title: snapshot.scores(name) for name, title in _SCORES.items()})
    write_page(
        Path(__file__).with_name("report.html"),
        out,
        name=table.name,
        state=status(table),
        today=date.today(),
        spreads={title: (histogram(values), percentiles(values)) for title, values in scores.items() if len(values)},
        labels=finder.read(lambda snapshot: snapshot.labels),
        best=best,
        worst=worst,
        disputed=disputed,
        gaze=gaze,
    )
