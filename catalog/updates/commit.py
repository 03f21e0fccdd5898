"""Writing results to the table as they arrive."""

import heapq
import time
from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ... import defaults
from ...archive.threads import batched
from ...stages.columns import with_columns
from ...stages.engine import join_alike
from ...stages.pipeline import Pipeline
from ..annotations.columns import annotation_fields
from ..annotations.recognition import Recogniser
from ..annotations.record import AnnotationLog
from ..runs.run import Run
from ..table.history import compact
from .completion import Completer
from .row_index import RowIndex, hashes

_ROWS, _AMENDED_AT_ONCE = 32_768, 500_000
_COMMITS_BETWEEN_COMPACTIONS = 32
_SHOWN = 3
# An error replaces results only when it is lasting and about other bytes. Otherwise the row stays as it is,
# still out of date, and so the next run tries again.
_REPLACE_IF = (
    "source.status != 'error' OR target.fingerprint_encoder IS NULL "
    "OR (NOT source.transient AND (source.content_hash IS NULL OR source.content_hash != target.content_hash))"
)


class Committer:
    def __init__(self, run: Run, row_index: RowIndex, pipeline: Pipeline) -> None:
        self._pipeline, self._log = pipeline, AnnotationLog(run.table)
        self._recogniser: Recogniser | None = None
        self._run, self._row_index, self._summary = run, row_index, run.summary
        self._seconds = defaults.seconds("COMMIT", 10)
        self._pending: list[pa.Table] = []
        self._rows, self._commits, self._last = 0, 0, time.monotonic()

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        """However the run ends, finished rows are committed."""
        self.flush()

    def add(self, results: pa.Table | None) -> None:
        """Commits when enough rows or time have gone by. None only lets the time count."""
        if results is not None:
            self._pending.append(results)
            self._rows += len(results)
            self._count(results)
        if self._rows >= _ROWS or time.monotonic() - self._last >= self._seconds:
            self.flush()

    def _count(self, results: pa.Table) -> None:
        summary = self._summary
        if not results["error"].null_count:
            summary.failed += len(results)
            for uri, error in zip(results["uri"].to_pylist(), results["error"].to_pylist(), strict=True):
                reason = error.replace(uri, "the file") if len(summary.errors) < 100 else "other reasons"
                summary.errors[reason] += 1
                summary.error_examples.setdefault(reason, uri)
        elif "width" in results.column_names:
            summary.scored += len(results)
        else:
            summary.reused += len(results)
        for stage in self._pipeline.steps.values():
            if stage.error_column in results.column_names:
                summary.stage_errors += {stage.name: len(results) - results[stage.error_column].null_count}
        if "aesthetic" in results.column_names:
            scores = list(zip(results["aesthetic"].to_pylist(), results["uri"].to_pylist(), strict=True))
            summary.best = heapq.nlargest(_SHOWN, summary.best + scores)
            summary.worst = heapq.nsmallest(_SHOWN, summary.worst + scores)

    def flush(self) -> None:
        if self._pending:
            completer = self._completer()
            whole = [completer.complete(results) for results in join_alike(self._pending)]
            self._write(pa.concat_tables(whole, promote_options="default"))
        self._pending, self._rows, self._last = [], 0, time.monotonic()

    def _completer(self) -> Completer:
        """With what people have said by now, for which the table then has the columns."""
        table, annotations = self._run.table, self._log.latest()
        if annotations:
            table.add_columns(pa.schema(annotation_fields(annotations, table.latest().schema)))
        self._recogniser = self._recogniser.refreshed() if self._recogniser else Recogniser(table)
        started_at = self._summary.started_at
        return Completer(self._row_index.take, self._pipeline, annotations, self._recogniser, started_at)

    def _write(self, rows: pa.Table) -> None:
        table = self._run.table
        self._run.will_write()
        table.upsert(rows, _REPLACE_IF)
        # A row that kept its results must still show the retry, or its failure would be news every night.
        retried = rows.filter(rows["transient"]).select(["uri", "transient"])
        if (self._row_index.find(hashes(retried["uri"].to_pylist())) >= 0).any():
            table.update(retried)
        self._commits += 1
        if self._commits % _COMMITS_BETWEEN_COMPACTIONS == 0:
            compact(table)

    def amend(self, sightings: Mapping[int, tuple[str | None, str]]) -> None:
        """Rows whose photos are as they were, but are back from missing or have a new id."""
        for rows in batched(sightings, _AMENDED_AT_ONCE):
            stored = self._row_index.take(rows, ["uri", "id", "error"])
            ids, sources = (
                pa.array(values, pa.string()) for values in zip(*map(sightings.__getitem__, rows), strict=True)
            )
            status = pc.if_else(stored["error"].is_valid(), "error", "ok")
            self._run.will_write()
            self._run.table.update(
                with_columns(stored.select(["uri"]), id=pc.coalesce(ids, stored["id"]), source=sources, status=status)
            )
            self._summary.amended += len(rows)

    def mark_missing(self, gone: Sequence[int]) -> None:
        for rows in batched(gone, _AMENDED_AT_ONCE):
            self._run.will_write()
            self._run.table.update(
                with_columns(self._row_index.take(rows, ["uri"]), status=pa.repeat("missing", len(rows)))
            )
            self._summary.missing += len(rows)
