"""Running heads over stored vectors, for every row that an older head produced."""

import pyarrow as pa

from ...archive.table.table import Table
from ...scoring.lineup import Lineup
from ...scoring.stages import HeadStage, matrix
from ..runs import Run


def _stale(lineup: Lineup, heads: list[HeadStage], schema: pa.Schema) -> str:
    return f"{lineup.encoder.current_in(schema)} AND NOT ({' AND '.join(head.current_in(schema) for head in heads)})"


def count_stale_heads(table: Table, lineup: Lineup) -> int:
    return table.attempt(lambda dataset: dataset.count_rows(_stale(lineup, lineup.heads, dataset.schema)))


def run_stale_heads(run: Run, lineup: Lineup) -> None:
    table = run.table
    if not count_stale_heads(table, lineup):
        return
    schema = table.latest().schema
    heads = [h for h in lineup.heads if table.attempt(lambda d, h=h: d.count_rows(_stale(lineup, [h], schema)))]
    inputs = sorted({name for head in heads for name in head.model.card.inputs})

    def compute(batch: pa.RecordBatch) -> pa.Table:
        vectors = {name: matrix(batch[name]) for name in inputs}
        return pa.table({name: values for head in heads for name, values in head.run(vectors).items()})

    if heads:
        run.will_write()
        run.summary.relabeled += table.recompute(_stale(lineup, heads, schema), inputs, compute)
