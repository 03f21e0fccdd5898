"""Undoing a run, and erasing photos for good."""

import pyarrow as pa

from ..errors import PhotorayError
from ..stages.schema import CHANGED_AT
from .annotations.overlay import enforce
from .erasure import Forgotten, forget, is_half_erased
from .runs.run import running
from .table.history import restore, restore_points
from .table.table import Table
from .table.vector_index import refresh_index

__all__ = ["Forgotten", "forget", "rollback"]


def rollback(table: Table, before: str | None = None) -> str:
    """Restores the table as it was before a run, by default the last that changed it, and names that run.

    A rollback is a run too, so it can be undone in turn.
    """
    table.require()
    with running(table, "rollback") as run:
        run.begin(alone=True)
        if is_half_erased(table):
            raise PhotorayError(f"`photoray forget` was interrupted in {table.uri}. Run it again first.")
        points = restore_points(table)
        if not points:
            raise PhotorayError(f"{table.uri} has no restore point.")
        before = before or list(points)[-1]
        if before not in points:
            raise PhotorayError(f"{table.uri} has no restore point for {before}, only for {', '.join(points)}.")
        run.will_write()
        undone = _change_times(table)
        restore(table, points[before])
        # To whoever follows the table's changes, a row that has gone back has changed.
        if len(changed := _change_times(table).join(undone, undone.column_names, join_type="left anti")):
            table.update(changed.select(["uri"]))
        enforce(table)
        refresh_index(table)
    return before


def _change_times(table: Table) -> pa.Table:
    rows = table.attempt(lambda dataset: dataset.to_table(["uri", CHANGED_AT.name]))
    return pa.table({"uri": rows["uri"], "time": rows[CHANGED_AT.name].cast(pa.int64()).fill_null(0)})
