"""Running heads over stored columns, for every row that an older head produced."""

import logging
from functools import partial

import pyarrow as pa

from ...catalog.annotations.columns import as_predicted, under_corrections
from ...catalog.annotations.overlay import enforce
from ...catalog.config import (
    drop_withdrawn_columns,
    entries_of,
    load_config,
    save_config,
    stored_entries,
    withdrawn_columns,
)
from ...catalog.runs.run import Run
from ...catalog.table.table import Table
from ...stages import presets
from ...stages.config import Config
from ...stages.recorded import record_of
from ...stages.schema import CorrectionColumns
from ...stages.step import Step, run_heads

log = logging.getLogger(__name__)


def adopt(run: Run, config: Config, previous: Config) -> None:
    """Makes `config` the table's own, and brings every row's heads up to it, whichever source the row is from."""
    if entries_of(config) != entries_of(previous):
        run.summary.columns_removed = withdrawn_columns(config, previous)
        run.will_write()
        save_config(run.table, config, previous)
    _relabel(run, config)
    catch_up(run, config)


def catch_up(run: Run, config: Config) -> None:
    """Applies what others have chosen or annotated while this run wrote rows with `config`. Call it after the last.

    A job that makes its choice later still will find those rows itself.
    """
    while stored_entries(run.table) != entries_of(config):
        latest = load_config(run.table)
        for section, ours in entries_of(config).items():
            for stage in sorted(name for name, entry in ours.items() if entries_of(latest)[section].get(name) != entry):
                log.warning("Another job has since made a different choice for '%s', which now holds.", stage)
        records = {stage.name: record_of(stage) for stage in latest.stages}
        latest = latest.choosing(stages=[s for s in config.runnable_stages if records.get(s.name) == record_of(s)])
        drop_withdrawn_columns(run.table, latest, config)
        _relabel(run, latest)
        config = latest
    enforce(run.table)


def count_stale_heads(table: Table, heads: list[Step]) -> int:
    return table.count(_stale(heads, table.schema()))


def _stale(heads: list[Step], schema: pa.Schema) -> str:
    return " OR ".join(
        f"({' AND '.join(need.current_in(schema) for need in head.needs)} AND NOT {head.current_in(schema)})"
        for head in heads
    )


def _relabel(run: Run, config: Config) -> None:
    pipeline = presets.stored(config)
    run.table.add_columns(pipeline.schema)
    if stale := count_stale_heads(run.table, pipeline.heads):
        # Heads that need the same steps share one pass, and each comes after the heads that it reads.
        for needs in dict.fromkeys(head.needs for head in pipeline.heads):
            _run_stale(run, [head for head in pipeline.heads if head.needs == needs])
        run.summary.relabeled += stale
        for head in pipeline.heads:
            if failed := head.error_column and run.table.count(f"`{head.error_column}` IS NOT NULL"):
                run.summary.stage_errors[head.name] = failed


def _run_stale(run: Run, heads: list[Step]) -> None:
    table = run.table
    heads = [head for head in heads if count_stale_heads(table, [head])]
    if not heads:
        return
    inputs = {name for head in heads for name in head.reads}
    for name in list(inputs):
        inputs.update(CorrectionColumns.of(name.removesuffix("_confidence")).names)
    for label in (field.name for head in heads for field in head.columns if not pa.types.is_nested(field.type)):
        inputs |= {label, CorrectionColumns.of(label).corrected_at}
    run.will_write()
    table.recompute(
        _stale(heads, table.schema()),
        sorted(inputs),
        partial(_relabelled, heads),
        run.workers.map,
    )


def _relabelled(heads: list[Step], stored: pa.RecordBatch) -> pa.Table:
    return pa.table(under_corrections(run_heads(heads, as_predicted(stored)), stored))
