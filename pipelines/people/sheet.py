"""Corrections from a spreadsheet: a row per correction, a column per label, or an edited export."""

from collections.abc import Iterator

import pyarrow.compute as pc

from ...archive.sheets import PHOTO_COLUMNS, Sheet, read_sheet
from ...archive.storage import canonical
from ...archive.table.table import Table
from ...errors import PhotorayError, UsageError
from ..ratings.matching import PhotoFinder
from .correcting import SCORES, Correction, choices, understand

_Cell = tuple[int, str, str, str, str | None]  # line, photo, column, value, and the confidence that an export gave it


def _cells(sheet: Sheet, columns: list[str]) -> Iterator[_Cell]:
    photo = sheet.require(*PHOTO_COLUMNS, "id")
    which, value = sheet.find(["column", "field", "label_set"]), sheet.find(["value", "label", "class", "correction"])
    if which is not None and value is not None:
        for line, cells in sheet.rows:
            yield line, cells[photo], "_".join(cells[which].lower().split()), cells[value], None
        return
    places = {column: at for column in columns if (at := sheet.find([column])) is not None}
    if (rating := sheet.find(["rating"])) is not None:
        places["aesthetic"] = rating
    if not places:
        raise PhotorayError(f"{sheet.uri} needs the columns 'column' and 'value', or one of {', '.join(columns)}.")
    confidences = {column: sheet.find([f"{column}_confidence"]) for column in places}
    for line, cells in sheet.rows:
        for column, at in places.items():
            sure = confidences[column]
            yield line, cells[photo], column, cells[at], None if sure is None else cells[sure]


def read_corrections(table: Table, file: str) -> list[Correction]:
    """An empty cell says nothing. In an export only edited labels count, since nobody checked the rest."""
    sheet, classes = read_sheet(canonical(file), (*PHOTO_COLUMNS, "id")), choices(table)
    exported = "content_hash" in sheet.columns
    cells = [cell for cell in _cells(sheet, [*classes, *(() if exported else SCORES)]) if cell[3]]
    photos, unknown = PhotoFinder.in_table(table).find_all(cell[1] for cell in cells)
    shown = [name for name in table.latest().schema.names if name.removesuffix("_confidence") in classes]
    named = pc.field("uri").isin([photo.uri for photo in photos.values()] or [""])
    rows = table.attempt(lambda dataset: dataset.to_table(["uri", *shown], filter=named)).to_pylist()
    current, corrections = {row["uri"]: row for row in rows}, {}
    for line, name, column, text, confidence in cells:
        try:
            if name in unknown:
                raise UsageError(f"'{name}' in {table.uri}: {unknown[name]}.")
            uri, value = photos[name].uri, understand(column, text, classes)
            if exported and column in classes and value == current[uri][column]:
                continue
            if exported and confidence is not None and _is_outdated(confidence, current[uri][f"{column}_confidence"]):
                raise UsageError("the table has changed since this export. Export it again, or keep only your edits.")
            if corrections.setdefault((uri, column), value) != value:
                raise UsageError(f"{name} is given two values for {column}.")
        except UsageError as error:
            raise PhotorayError(f"{sheet.uri}, line {line}: {error} Nothing was recorded.") from error
    return [Correction(uri, column, value) for (uri, column), value in corrections.items()]


def _is_outdated(exported: str, now: float | None) -> bool:
    """A person's value has confidence 1, and may be edited again."""
    try:
        return now != 1 and abs(float(exported.replace(",", ".") or 0) - (now or 0)) > 0.006
    except ValueError:
        return True
