"""The part of a commit that handles vectors. It runs in the job's own process or on a worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import lance
import numpy as np
import pyarrow as pa

from ...stages.engine import join_alike
from ...stages.pipeline import Pipeline
from ..annotations.columns import annotation_fields
from ..annotations.recognition import Recogniser
from ..annotations.record import AnnotationLog
from ..runs.staging import delete_staged, read_staged
from ..table.history import compact
from ..table.table import Table
from ..table.vector_index import build_indexes
from .completion import Completer

# An error replaces results only when it is lasting and about other bytes. Otherwise the row stays as it is,
# still out of date, and so the next run tries again.
_REPLACE_IF = (
    "source.status != 'error' OR target.fingerprint_encoder IS NULL "
    "OR (NOT source.transient AND (source.content_hash IS NULL OR source.content_hash != target.content_hash))"
)


@dataclass(frozen=True)
class Draft:
    """Rows that are in the table's data files, but in no version of it yet."""

    transaction: lance.Transaction
    transient_errors: pa.Table  # their `uri` and `transient`


class RowWriter:
    """`version` is the one in which the results' own rows and base rows are counted."""

    def __init__(self, table: Table, pipeline: Pipeline, version: int | None, started_at: datetime) -> None:
        self._table, self._pipeline, self._version, self._started_at = table, pipeline, version, started_at
        self._log = AnnotationLog(table)
        self._recogniser: Recogniser | None = None

    def draft(self, results: Sequence[pa.Table], staged_files: Sequence[str]) -> Draft:
        completer = self._completer()
        alike = join_alike([*results, *read_staged(self._table, staged_files)])
        rows = pa.concat_tables(map(completer.complete, alike), promote_options="default")
        transient_errors = rows.select(["uri", "transient"]).filter(rows["transient"])
        return Draft(self._table.draft_upsert(rows, _REPLACE_IF), transient_errors)

    def discard(self, staged_files: Sequence[str]) -> None:
        delete_staged(self._table, staged_files)

    def compact(self) -> None:
        compact(self._table)

    def build_indexes(self) -> None:
        build_indexes(self._table)

    def _completer(self) -> Completer:
        """With what people have said by now, for which the table then has the columns."""
        table, annotations = self._table, self._log.latest()
        if annotations:
            table.add_columns(pa.schema(annotation_fields(annotations, table.latest().schema)))
        self._recogniser = self._recogniser.refreshed() if self._recogniser else Recogniser(table)
        return Completer(self._take, self._pipeline, annotations, self._recogniser, self._started_at)

    def _take(self, rows: np.ndarray, columns: list[str] | None) -> pa.Table:
        return self._table.take(rows, columns, self._version)
