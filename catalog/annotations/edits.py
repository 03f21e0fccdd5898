"""Telling a person's edits in an export from the cells that the table has left behind since."""

import json
import logging
import math
from collections import Counter

import pyarrow.compute as pc

from ...archive.sheets import Sheet
from ...errors import UsageError
from ..table.table import Table
from .correcting import SCORES, understand
from .overlay import MODEL_SAID
from .record import everything_said

log = logging.getLogger(__name__)
# What a spreadsheet may lose by saving numbers as it shows them.
_ROUNDED_CONFIDENCE, _ROUNDED_SCORE = 0.006, 0.06
_NOT_TAKEN = {
    "cleared": "%d cleared labels were not recorded. Write `none` to say that a photo has no class.",
    "scores": "%d scores differ from the table's, and were not recorded. Put ratings in a column named `rating`.",
}


class Edits:
    def __init__(self, table: Table, sheet: Sheet, uris: list[str], classes: dict[str, list[str]]) -> None:
        self._columns, self._classes = {name: at for at, name in enumerate(sheet.columns)}, classes
        shown = [n for n in table.latest().schema.names if n.removesuffix("_confidence") in (*classes, *SCORES)]
        columns, named = ["uri", "content_hash", MODEL_SAID, *shown], pc.field("uri").isin(uris or [""])
        rows = table.attempt(lambda dataset: dataset.to_table(columns, filter=named)).to_pylist()
        self._rows, self._said = {row["uri"]: row for row in rows}, everything_said(table)
        self._not_taken: Counter[str] = Counter()

    def is_correction(self, uri: str, column: str, text: str, cells: list[str]) -> bool:
        if column not in (now := self._rows[uri]):
            return True
        by_model = now | json.loads(now[MODEL_SAID] or "{}")
        if column in SCORES:
            # An edited score looks just like one from an earlier model, which is nobody's rating.
            self._not_taken["scores"] += not any(_near(text, row[column], _ROUNDED_SCORE) for row in (now, by_model))
            return False
        if not text:
            self._not_taken["cleared"] += None not in (now[column], by_model[column])
            return False
        if (value := understand(column, text, self._classes)) == now[column]:
            return False
        if f'"{column}":' in (self._cell(cells, MODEL_SAID) or ""):
            if (now["content_hash"], column, value) in self._said:
                raise UsageError(
                    f"{column} was corrected to {text} before and has been changed since, perhaps after this export. "
                    "To change it back, use a sheet with only the columns file, column and value."
                )
            return True
        confidence = self._cell(cells, f"{column}_confidence")
        if confidence is not None and not _near(confidence, by_model[f"{column}_confidence"], _ROUNDED_CONFIDENCE):
            raise UsageError("the table has changed since this export. Export it again, or keep only your edits.")
        return value != by_model[column]

    def _cell(self, cells: list[str], column: str) -> str | None:
        return cells[self._columns[column]] if column in self._columns else None

    def warn_of_the_rest(self) -> None:
        for kind, count in (+self._not_taken).items():
            log.warning(_NOT_TAKEN[kind], count)


def _near(text: str, number: float | None, tolerance: float) -> bool:
    try:
        return math.isclose(float(text.replace(",", ".") or 0), number or 0, abs_tol=tolerance)
    except ValueError:
        return False
