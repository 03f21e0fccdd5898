"""Running heads over stored columns, for every row that an older head produced."""

import pyarrow as pa

from ...catalog.annotations.overlay import MODEL_SAID, enforce, overlay
from ...catalog.annotations.record import Record
from ...catalog.config import remember, withdrawn_columns
from ...catalog.runs.run import Run
from ...catalog.table.table import Table
from ...stages.engine import run_heads
from ...stages.pipeline import Pipeline
from ...stages.step import Step


def _stale(heads: list[Step], schema: pa.Schema) -> str:
    return " OR ".join(
        f"({' AND '.join(stage.current_in(schema) for stage in head.needs)} AND NOT {head.current_in(schema)})"
        for head in heads
    )


def count_stale_heads(table: Table, heads: list[Step]) -> int:
    return table.attempt(lambda dataset: dataset.count_rows(_stale(heads, dataset.schema)))


def _run_stale(run: Run, heads: list[Step]) -> None:
    """The heads must need the same stages."""
    table = run.table
    heads, said = [head for head in heads if count_stale_heads(table, [head])], Record(table).latest()
    people = ["content_hash", MODEL_SAID] if said else []

    def compute(batch: pa.RecordBatch) -> pa.Table:
        fresh = run_heads(heads, batch)
        rows = pa.table(fresh | {name: batch[name] for name in people})
        return overlay(rows, said, fresh).drop_columns("content_hash") if said else rows

    if heads:
        run.will_write()
        inputs = sorted({*people, *(name for head in heads for name in head.reads)})
        table.recompute(_stale(heads, table.latest().schema), inputs, compute)


def adopt(run: Run, pipeline: Pipeline, previous: Pipeline) -> None:
    """Makes `pipeline` the table's own, and brings every row's heads up to it, whichever source the row is from."""
    table, whole = run.table, pipeline.whole
    if pipeline.fingerprints != previous.fingerprints:
        run.will_write()
        remember(table, pipeline, previous)
        run.summary.columns_removed = withdrawn_columns(pipeline, previous)
    table.add_columns(whole.schema)
    if stale := count_stale_heads(table, whole.heads):
        for needs in dict.fromkeys(_needs(head) for head in whole.heads):
            _run_stale(run, [head for head in whole.heads if _needs(head) == needs])
        run.summary.relabeled += stale
    enforce(table)


def _needs(head: Step) -> tuple[str, ...]:
    return tuple(stage.name for stage in head.needs)
