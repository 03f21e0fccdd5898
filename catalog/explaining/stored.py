"""Using what the table holds about a photo, and filling in the rest."""

from ...errors import UsageError
from ...stages.task import PhotoInput
from ..photos.lookup import stored_row
from ..search.finder import Finder
from ..table.table import Table
from .explanation import SCORES, Row


def stored_values(table: Table, photo: PhotoInput) -> Row | None:
    """The row with this photo's bytes, if there is one."""
    found = stored_row(table, photo)
    return None if found is None else found.to_pylist()[0]


def scored_values(finder: Finder, uri: str) -> Row:
    """The row with this URI, whatever has become of its file."""
    [row] = finder.lookup(uri).to_pylist()
    if row["saliency"] is None:
        raise UsageError(f"{uri} could not be scored ({row['error']}), so there is nothing to explain.")
    return row


def lacking(row: Row, with_objects: bool) -> list[str]:
    """The columns that an explanation needs and this row has no value in."""
    needed = [*SCORES, "saliency", "flaws", *(["objects"] if with_objects else [])]
    return [name for name in needed if row.get(name) is None]


def completed(stored: Row | None, scored: Row) -> Row:
    """Stored values win, so that an explanation agrees with every listing of the table."""
    return {**scored, **{name: value for name, value in (stored or {}).items() if value is not None}}
