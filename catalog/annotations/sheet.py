"""Corrections from a spreadsheet: a row per correction, a column per label, or an edited export."""

from collections.abc import Iterator
from typing import NamedTuple

from ...archive.sheets import PHOTO_COLUMNS, Sheet, read_sheet
from ...archive.storage import canonical
from ...errors import PhotorayError, UsageError
from ..queries.matching import PhotoFinder
from ..table.table import Table
from .correcting import SCORE_OF, SCORES, Correction, choices, understand
from .edits import Edits

_FAULTS_SHOWN = 10


class _Cell(NamedTuple):
    line: int
    column: str
    text: str
    row: list[str]


def _cells(sheet: Sheet, columns: list[str]) -> Iterator[_Cell]:
    which, value = sheet.find(["column", "field", "label_set"]), sheet.find(["value", "label", "class", "correction"])
    if which is not None and value is not None:
        yield from (_Cell(line, "_".join(row[which].lower().split()), row[value], row) for line, row in sheet.rows)
        return
    places = {column: at for column in [*columns, "rating"] if (at := sheet.find([column])) is not None}
    if not places:
        raise PhotorayError(f"{sheet.uri} needs the columns 'column' and 'value', or one of {', '.join(columns)}.")
    yield from (_Cell(line, column, row[at], row) for line, row in sheet.rows for column, at in places.items())


def read_corrections(table: Table, file: str) -> list[Correction]:
    """An empty cell says nothing. In an export only edited labels count, since nobody checked the rest."""
    sheet, classes = read_sheet(canonical(file), (*PHOTO_COLUMNS, "id")), choices(table)
    photo, exported = sheet.require(*PHOTO_COLUMNS, "id"), "content_hash" in sheet.columns
    cells = [cell for cell in _cells(sheet, [*classes, *SCORES, *SCORE_OF]) if cell.text or exported]
    photos, unknown = PhotoFinder.in_table(table).find_all(cell.row[photo] for cell in cells)
    edits = Edits(table, sheet, [found.uri for found in photos.values()], classes) if exported else None
    corrections, faults = {}, {}
    for line, column, text, row in cells:
        try:
            if (name := row[photo]) in unknown:
                # An export has rows for broken files too, which nobody has filled in.
                if text:
                    raise UsageError(f"'{name}' in {table.uri}: {unknown[name]}.")
            elif (not edits or edits.is_correction(photos[name].uri, column, text, row)) and text:
                column = "aesthetic" if column == "rating" and column not in classes else column
                column = SCORE_OF.get(column, column)
                value = understand(column, text, classes)
                if corrections.setdefault((photos[name].uri, column), value) != value:
                    raise UsageError(f"{name} is given two values for {column}.")
        except UsageError as error:
            faults.setdefault(line, f"{sheet.uri}, line {line}: {error}")
    if faults:
        more = [f"{len(faults) - _FAULTS_SHOWN:,} more lines are wrong."] * (len(faults) > _FAULTS_SHOWN)
        raise PhotorayError("\n".join([*list(faults.values())[:_FAULTS_SHOWN], *more, "Nothing was recorded."]))
    if edits:
        edits.warn_of_the_rest()
    return [Correction(uri, column, value) for (uri, column), value in corrections.items()]
