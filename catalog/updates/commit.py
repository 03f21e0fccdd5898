"""Committing results to the table as they arrive."""

import heapq
import time
from collections.abc import Mapping, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from ... import defaults
from ...archive.threads import batched
from ...stages.blocks import BASE_ROW
from ...stages.columns import with_columns
from ...stages.pipeline import Pipeline
from ..runs.run import Run
from ..runs.staging import Staging
from ..table.vector_index import refresh_index
from ..table.workers import Resident, Workers
from .row_index import RowIndex, hashes
from .writer import Draft, RowWriter

_ROWS, _AMENDED_AT_ONCE = 32_768, 500_000
_COMMITS_BETWEEN_COMPACTIONS = 32
_SHOWN = 3
STAGED_IN = "photoray_staged_in"
_COUNTED = ("uri", "error", "width", "aesthetic", BASE_ROW)


def stage(results: pa.Table, staging: Staging) -> pa.Table:
    """Writes a worker's results beside the table. Returns their receipt: the file, and the columns that are counted."""
    counted = [name for name in results.column_names if name in _COUNTED or name.endswith("_error")]
    file = pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int32()), len(results)), [staging.write(results)])
    return results.select(counted).append_column(STAGED_IN, file)


class Committer:
    """Results that workers have staged are written by a worker too. Either way the commit itself is made here."""

    def __init__(self, run: Run, row_index: RowIndex, pipeline: Pipeline) -> None:
        self._run, self._row_index, self._pipeline, self._summary = run, row_index, pipeline, run.summary
        make_writer = partial(
            RowWriter, pipeline=pipeline, version=row_index.version, started_at=run.summary.started_at
        )
        self._own_writer: Resident[RowWriter] = Workers(run.table).resident(make_writer)
        self._workers_writer: Resident[RowWriter] = run.workers.resident(make_writer)
        self._writer = self._own_writer
        self._seconds = defaults.seconds("COMMIT", 10)
        self._results: list[pa.Table] = []
        self._staged_files: list[str] = []
        self._rows, self._commits, self._last = 0, 0, time.monotonic()

    def __enter__(self) -> None:
        pass

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        """However the run ends, finished rows are committed."""
        if failure:  # whatever stopped the run may be stopping the cluster too
            self._writer = self._own_writer
        self.flush()

    def add(self, results: pa.Table | None) -> None:
        """Takes results or their receipt, and commits when enough rows or time have gone by. None lets time count."""
        if results is not None:
            if STAGED_IN in results.column_names:
                self._staged_files += results[STAGED_IN].unique().to_pylist()
                self._writer = self._workers_writer
            else:
                self._results.append(results)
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
        if self._rows:
            self._commit()
            committed = self._staged_files
            self._results, self._staged_files, self._rows = [], [], 0
            if committed:
                self._writer(partial(RowWriter.discard, staged_files=committed))
            self._commits += 1
            if self._commits % _COMMITS_BETWEEN_COMPACTIONS == 0:
                self._writer(RowWriter.compact)
        self._last = time.monotonic()

    def _commit(self) -> None:
        table = self._run.table
        self._run.will_write()
        while True:
            draft: Draft = self._writer(
                partial(RowWriter.draft, results=self._results, staged_files=self._staged_files)
            )
            if table.try_commit(draft.transaction):
                break
        # A row that kept its results must still show the retry, or its failure would be news every night.
        if (self._row_index.find(hashes(draft.transient_errors["uri"].to_pylist())) >= 0).any():
            table.update(draft.transient_errors)

    def compact_and_index(self) -> None:
        """The run's last step. Both read vectors, so they are done where the rows were written."""
        self._writer(RowWriter.compact)
        refresh_index(self._run.table, lambda: self._writer(RowWriter.build_indexes))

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
