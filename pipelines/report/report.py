"""Gathering what the report shows, and writing it."""

import base64
import contextlib
import io
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined
from PIL import Image

from ...archive.storage import canonical, store_for
from ...archive.table.table import Table
from ...archive.threads import map_ahead
from ...errors import PhotoError, UsageError
from ...scoring.stages import matrix
from ..finding.finder import Finder
from ..queries import histogram, percentiles, status
from ..thumbnails import THUMBNAIL_SIDE, Thumbnails

_SHOWN, _WITH_GAZE = 12, 6
_SCORES = {"aesthetic": "Appeal", "quality": "Technical quality"}


@dataclass(frozen=True)
class Picture:
    row: Mapping[str, Any]
    jpeg: bytes | None  # None where the photo cannot be read now


def write_report(table: Table, out: str) -> None:
    """Photos go by their file names alone, so that the report does not give away where they are kept."""
    if not out.lower().endswith((".html", ".htm")):
        raise UsageError(f"The name {out} must end in .html.")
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
        Picture(shown.row, _lit(shown.jpeg, matrix(finder.lookup(shown.row["uri"])["saliency"])[0]))
        for shown in best[:_WITH_GAZE]
        if shown.jpeg
    ]
    scores = finder.read(lambda snapshot: {title: snapshot.scores(name) for name, title in _SCORES.items()})
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"base64": lambda data: base64.b64encode(data).decode(), "count": "{:,}".format}
    page = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8")).render(
        state=status(table),
        today=date.today(),
        spreads={title: (histogram(values), percentiles(values)) for title, values in scores.items() if len(values)},
        labels=finder.read(lambda snapshot: snapshot.labels),
        best=best,
        worst=worst,
        disputed=disputed,
        gaze=gaze,
    )
    store_for(out).write(canonical(out), page.encode())


def _lit(jpeg: bytes, saliency: np.ndarray) -> bytes:
    """The photo, dimmed wherever people seldom look."""
    image, buffer = Image.open(io.BytesIO(jpeg)), io.BytesIO()
    light = (35 + 220 * np.sqrt(saliency.clip(0, 1))).astype(np.uint8).reshape(round(len(saliency) ** 0.5), -1)
    mask = Image.fromarray(light).resize(image.size, Image.Resampling.BICUBIC)
    Image.composite(image, Image.new("RGB", image.size), mask).save(buffer, "JPEG", quality=82)
    return buffer.getvalue()
