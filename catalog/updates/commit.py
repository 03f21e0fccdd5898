"""Writing results to the table as they arrive."""

import heapq
import time
from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ... import defaults
from ...archive.threads import batched
from ...stages.engine import BASE_ROW, OWN_ROW, join_alike, run_heads, with_columns
from ...stages.pipeline import Pipeline
from ..annotations.overlay import overlay
from ..annotations.record import Annotations, Record
from ..runs.run import Run
from ..table.history import compact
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
        self._pipeline, self._people = pipeline, Record(run.table)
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
        for stage in self._pipeline.pixel_stages:
            if stage.error_column in results.column_names:
                summary.stage_errors.update([stage.name] * (len(results) - results[stage.error_column].null_count))
        if "aesthetic" in results.column_names:
            scores = list(zip(results["aesthetic"].to_pylist(), results["uri"].to_pylist(), strict=True))
            summary.best = heapq.nlargest(_SHOWN, summary.best + scores)
            summary.worst = heapq.nsmallest(_SHOWN, summary.worst + scores)

    def flush(self) -> None:
        if self._pending:
            said = self._people.latest()
            whole = [self._complete(results, said) for results in join_alike(self._pending)]
            self._write(pa.concat_tables(whole, promote_options="default"))
        self._pending, self._rows, self._last = [], 0, time.monotonic()

    def _complete(self, results: pa.Table, said: Annotations) -> pa.Table:
        """Adds what is stored: a twin's results, the photo's own id and age, and what people have said."""
        own, base = results[OWN_ROW], results[BASE_ROW]
        columns = {"added_at": pa.repeat(pa.scalar(self._summary.started_at, pa.timestamp("us", "UTC")), len(results))}
        if own.null_count < len(results):
            before = self._row_index.take(own.fill_null(pc.min(own)).to_numpy(), ["id", "added_at"])
            columns["id"] = pc.coalesce(results["id"], pc.if_else(own.is_valid(), before["id"], None))
            columns["added_at"] = pc.if_else(
                pc.equal(own, base).fill_null(False), before["added_at"], columns["added_at"]
            )
        fresh = with_columns(results.drop_columns([OWN_ROW, BASE_ROW]), **columns)
        if base.null_count:
            return overlay(fresh, said) if results["error"].null_count else fresh
        computed = dict(zip(fresh.column_names, fresh.columns, strict=True))
        rows = with_columns(self._row_index.take(base.to_numpy()), **computed)
        # Some heads read both what has just been computed and what was stored, which no worker has together.
        due = [
            head
            for head in self._pipeline.heads
            if head.fingerprint_column not in computed and any(s.fingerprint_column in computed for s in head.needs)
        ]
        derived = run_heads(due, rows)
        return overlay(with_columns(rows, **derived), said, {*computed, *derived})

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
