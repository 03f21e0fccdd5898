"""Telling a person's edits in an export from the cells that the table has left behind since."""

import logging
import math
from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ...archive.sheets import Sheet
from ...errors import UsageError
from ...stages.schema import ANNOTATED_AS, RATINGS, CorrectionColumns, visible_columns
from ..table.migration import MODEL_SAID
from ..table.table import Table
from .correcting import SCORE_OF, SCORES, understand
from .record import AnnotationLog, Value

log = logging.getLogger(__name__)
# What a spreadsheet may lose by saving numbers as it shows them.
_ROUNDED_CONFIDENCE, _ROUNDED_SCORE = 0.006, 0.06
_NOT_TAKEN = {
    "cleared": "%d cleared labels were not recorded. Write `none` to say that a photo has no class.",
    "scores": "%d scores differ from the table's, and were not recorded. Put ratings in `aesthetic_rating`.",
}


class Edits:
    def __init__(self, table: Table, sheet: Sheet, uris: list[str], classes: dict[str, list[str]]) -> None:
        self._columns, self._classes = {name: at for at, name in enumerate(sheet.columns)}, classes
        schema, named = table.latest().schema, pc.field("uri").isin(uris or [""])
        scalars = [name for name in visible_columns(schema) if not pa.types.is_nested(schema.field(name).type)]
        rows = table.read(lambda dataset: dataset.to_table([*scalars, ANNOTATED_AS.name], filter=named))
        self._rows = {row["uri"]: row for row in rows.to_pylist()}
        self._history = AnnotationLog(table).history()
        self._not_taken: Counter[str] = Counter()

    def is_correction(self, uri: str, column: str, text: str, cells: list[str]) -> bool:
        """`text` is the cell of `column`, among the `cells` of the photo's line."""
        row = self._rows[uri]
        if column not in row:
            return True
        if column in SCORES:
            # An edited score looks just like one from an earlier model, which is nobody's rating.
            # Format 1 exported a rating in the score's place.
            known = (row[column], row[RATINGS[column].name])
            self._not_taken["scores"] += not any(_near(text, number, _ROUNDED_SCORE) for number in known)
            return False
        if column in SCORE_OF:
            return bool(text) and self._is_new_rating(row, column, text)
        return self._is_new_label(row, column, text, cells)

    def _is_new_rating(self, row: dict[str, Any], column: str, text: str) -> bool:
        rating = understand(SCORE_OF[column], text, self._classes)
        if rating == row[column]:
            return False
        self._refuse_if_superseded(row, SCORE_OF[column], rating, text)
        return True

    def _is_new_label(self, row: dict[str, Any], label: str, text: str, cells: list[str]) -> bool:
        columns, confidence = CorrectionColumns.of(label), f"{label}_confidence"
        is_corrected = row.get(columns.corrected_at) is not None
        by_model = {shown: row.get(kept if is_corrected else shown) for shown, kept in columns.predicted.items()}
        if not text:
            self._not_taken["cleared"] += None not in (row[label], by_model[label])
            return False
        if (value := understand(label, text, self._classes)) == row[label]:
            return False
        # The second is how format 1 exported a corrected label.
        if self._cell(cells, columns.corrected_at) or f'"{label}":' in (self._cell(cells, MODEL_SAID) or ""):
            self._refuse_if_superseded(row, label, value, text)
            return True
        exported = self._cell(cells, confidence)
        if exported is not None and not _near(exported, by_model[confidence], _ROUNDED_CONFIDENCE):
            raise UsageError("the table has changed since this export. Export it again, or keep only your edits.")
        return value != by_model[label]

    def _refuse_if_superseded(self, row: dict[str, Any], column: str, value: Value, text: str) -> None:
        if (row[ANNOTATED_AS.name] or row["content_hash"], column, value) in self._history:
            raise UsageError(
                f"{column} was set to {text} before and has been changed since, perhaps after this export. "
                "To change it back, use a sheet with only the columns file, column and value."
            )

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
