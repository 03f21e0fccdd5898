"""Running heads over stored columns, for every row that an older head produced."""

import logging
from dataclasses import replace

import pyarrow as pa

from ...catalog.annotations.columns import under_corrections
from ...catalog.annotations.overlay import enforce
from ...catalog.config import (
    configured_models,
    configured_pipeline,
    drop_withdrawn_columns,
    remember,
    withdrawn_columns,
)
from ...catalog.runs.run import Run
from ...catalog.table.table import Table
from ...stages.pipeline import Pipeline
from ...stages.schema import CorrectionColumns
from ...stages.step import Step, run_heads

log = logging.getLogger(__name__)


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
    heads = [head for head in heads if count_stale_heads(table, [head])]
    if not heads:
        return
    inputs = {name for head in heads for name in head.reads}
    for label in (field.name for head in heads for field in head.columns if not pa.types.is_nested(field.type)):
        inputs |= {label, CorrectionColumns.of(label).corrected_at}
    run.will_write()
    table.recompute(
        _stale(heads, table.latest().schema),
        sorted(inputs),
        lambda stored: pa.table(under_corrections(run_heads(heads, stored), stored)),
    )


def _relabel(run: Run, pipeline: Pipeline) -> None:
    whole = pipeline.whole
    run.table.add_columns(whole.schema)
    if stale := count_stale_heads(run.table, whole.heads):
        for needs in dict.fromkeys(_needs(head) for head in whole.heads):
            _run_stale(run, [head for head in whole.heads if _needs(head) == needs])
        run.summary.relabeled += stale


def adopt(run: Run, pipeline: Pipeline, previous: Pipeline) -> None:
    """Makes `pipeline` the table's own, and brings every row's heads up to it, whichever source the row is from."""
    if pipeline.fingerprints != previous.fingerprints:
        run.will_write()
        remember(run.table, pipeline, previous)
        run.summary.columns_removed = withdrawn_columns(pipeline, previous)
    _relabel(run, pipeline)
    catch_up(run, pipeline)


def catch_up(run: Run, pipeline: Pipeline) -> None:
    """Applies what others have chosen or annotated while this run wrote rows with `pipeline`. Call it after the last.

    A job that makes its choice later still will find those rows itself.
    """
    while configured_models(run.table) != pipeline.fingerprints:
        chosen = replace(configured_pipeline(run.table), added=pipeline.added)
        for stage, _ in sorted(pipeline.fingerprints.items() - chosen.fingerprints.items()):
            log.warning("Another job has since made a different choice for '%s', which now holds.", stage)
        drop_withdrawn_columns(run.table, chosen, pipeline)
        _relabel(run, chosen)
        pipeline = chosen
    enforce(run.table)


def _needs(head: Step) -> tuple[str, ...]:
    return tuple(stage.name for stage in head.needs)
