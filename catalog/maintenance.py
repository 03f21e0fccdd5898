"""Undoing a run, and erasing photos for good."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..archive.sources.shards import ShardIndex
from ..archive.storage import canonical
from ..errors import PhotorayError
from .annotations import erase_people
from .annotations.overlay import enforce
from .photos.thumbnails import erase_thumbnails
from .runs.run import running, scrub_summaries
from .table.history import check_erasable, erase_history, restore, restore_points
from .table.table import Table
from .table.vector_index import refresh_index


def rollback(table: Table, before: str | None = None) -> str:
    """Restores the table as it was before a run, by default the last that changed it, and names that run.

    A rollback is a run too, so it can be undone in turn.
    """
    points = restore_points(table)
    if not points:
        raise PhotorayError(f"{table.uri} has no restore point.")
    before = before or list(points)[-1]
    if before not in points:
        raise PhotorayError(f"{table.uri} has no restore point for {before}, only for {', '.join(points)}.")
    with running(table, "rollback") as run:
        run.begin(alone=True)
        run.will_write()
        restore(table, points[before])
        enforce(table)
        refresh_index(table)
    return before


@dataclass(frozen=True)
class Forgotten:
    erased: list[str]
    not_found: list[str]
    copies: list[str]  # other photos with the same bytes, which remain


def _rows_where(table: Table, column: str, values: pa.Array | pa.ChunkedArray, version: int | None = None) -> pa.Table:
    """In a given version, deleted rows count too: their bytes are still in the files."""
    options: dict[str, Any] = {
        "with_row_id": True,
        "include_deleted_rows": version is not None,
        "use_scalar_index": False,
        "late_materialization": False,
    }
    columns, condition = ["uri", "content_hash", "status"], pc.field(column).isin(values)
    return table.attempt(
        lambda dataset: dataset.scanner(columns, condition, **options).to_table().select(columns), version
    )


def forget(table: Table, photos: Sequence[str]) -> Forgotten:
    """Erases the photos' rows from every version, and with them every restore point. The index is built anew."""
    check_erasable(table)
    uris = pa.array({canonical(photo) for photo in photos}, pa.string())
    with running(table, "forget") as run:
        run.begin(alone=True)
        # A photo that has moved, or whose run was rolled back, is in old versions only.
        versions = [entry["version"] for entry in reversed(table.attempt(lambda dataset: dataset.versions()))]
        found = _rows_where(table, "uri", uris)
        for version in versions:
            if len(absent := uris.filter(pc.invert(pc.is_in(uris, found["uri"])))):
                found = pa.concat_tables([found, _rows_where(table, "uri", absent, version)])
        scrub_summaries(table, uris.to_pylist())
        erase_thumbnails(table)
        if not len(found):
            return Forgotten([], sorted(uris.to_pylist()), [])
        same_bytes = _rows_where(table, "content_hash", found["content_hash"].drop_null()).to_pylist()
        # A missing twin is the same photo under an earlier name, with no file left that anyone could ask about.
        erased = {*found["uri"].to_pylist(), *(row["uri"] for row in same_bytes if row["status"] == "missing")}
        for uri in erased:
            ShardIndex(f"{table.extras}/shards").forget(uri)
        table.delete(pa.array(erased))
        erase_history(table)
        erase_people(table, found["content_hash"].drop_null().to_pylist())
        refresh_index(table)
    copies = {row["uri"] for row in same_bytes} - erased
    return Forgotten(sorted(erased), sorted(set(uris.to_pylist()) - erased), sorted(copies))
