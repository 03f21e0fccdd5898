"""Reading the table: its state, and its best photos."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..archive.table.history import restore_points
from ..archive.table.table import Table, plain_reason
from ..errors import PhotorayError, UsageError
from ..scoring.schema import HAS_RESULTS, is_bookkeeping
from .remembered import remembered_lineup
from .runs import recent_summaries

_PERCENTILES = (5, 25, 50, 75, 95)


def visible_columns(schema: pa.Schema, with_arrays: bool = False) -> list[str]:
    return [f.name for f in schema if not is_bookkeeping(f.name) and (with_arrays or not pa.types.is_nested(f.type))]


def matching(
    table: Table, columns: Sequence[str], statuses: Sequence[str], where: str | None
) -> Iterator[pa.RecordBatch]:
    """`where` is the user's SQL. The status is checked apart from it, so that it cannot be undone."""
    dataset = table.latest()
    try:
        # Without the brackets Lance would ignore whatever follows the first complete condition.
        scanner = dataset.scanner(list(columns), where and f"({where}\n)", batch_readahead=2, io_buffer_size=256 << 20)
        scanner.explain_plan()
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot use --where {where!r}: {plain_reason(error)}") from error
    try:
        for batch in scanner.to_batches():
            yield batch.filter(pc.is_in(batch["status"], pa.array(statuses)))
    except (OSError, ValueError) as error:
        raise PhotorayError(f"Cannot read {table.uri}: {plain_reason(error)}") from error


def top(
    table: Table, count: int = 10, by: str = "aesthetic", worst: bool = False, where: str | None = None
) -> pa.Table:
    schema = table.latest().schema
    columns = visible_columns(schema)
    numbers = [f.name for f in schema if pa.types.is_floating(f.type) or pa.types.is_integer(f.type)]
    if by not in numbers:
        raise UsageError(f"Cannot rank by {by!r}. Choose one of {', '.join(numbers)}.")
    order = [(by, "ascending" if worst else "descending"), ("uri", "ascending")]
    kept = schema.empty_table().select(columns)
    for batch in matching(table, columns, ["ok"], where):
        kept = pa.concat_tables([kept, pa.table(batch.filter(batch[by].is_valid()))])
        if len(kept) > 2 * count:
            kept = kept.take(pc.select_k_unstable(kept, count, order))
    return kept.sort_by(order).slice(0, count)


def stale_rows(table: Table) -> dict[str, int]:
    """For each stage, the readable photos whose results come from another model than the table's own."""
    dataset = table.latest()
    conditions = {
        stage.name: f"status = 'ok' AND {HAS_RESULTS} AND NOT {stage.current_in(dataset.schema)}"
        for stage in remembered_lineup(table).stages
    }
    counts: Counter[str] = Counter()
    for batch in dataset.to_batches(conditions, batch_size=65536):
        counts.update({name: batch[name].true_count for name in conditions})
    return dict(+counts)


@dataclass(frozen=True)
class Status:
    table: str
    rows: int
    ok: int
    error: int
    missing: int
    sources: dict[str, int]
    errors: dict[str, int]
    percentiles: dict[str, dict[int, float]]
    runtimes: dict[str, int]
    models: dict[str, str]  # by stage: "shipped", or a custom model's fingerprint
    stale: dict[str, int]
    restore_points: list[str]
    last_run: dict[str, Any] | None


def status(table: Table) -> Status:
    tallies: dict[str, Counter[str]] = {name: Counter() for name in ("status", "source", "error", "runtime")}
    scores: dict[str, list[pa.Array]] = {"aesthetic": [], "quality": []}
    for batch in table.latest().to_batches([*tallies, *scores], batch_size=65536):
        for name, tally in tallies.items():
            values = batch[name].filter(pc.equal(batch["status"], "error")) if name == "error" else batch[name]
            tally.update({entry["values"]: entry["counts"] for entry in values.drop_null().value_counts().to_pylist()})
        for name, parts in scores.items():
            parts.append(batch[name].filter(pc.equal(batch["status"], "ok")))
    lineup, states, last = remembered_lineup(table), tallies["status"], recent_summaries(table, 1)
    return Status(
        table=table.uri,
        rows=states.total(),
        ok=states["ok"],
        error=states["error"],
        missing=states["missing"],
        sources=dict(tallies["source"].most_common()),
        errors=dict(tallies["error"].most_common()),
        percentiles={name: _percentiles(parts) for name, parts in scores.items() if states["ok"]},
        runtimes=dict(tallies["runtime"].most_common()),
        models={stage.name: lineup.fingerprints.get(stage.name, "shipped") for stage in lineup.stages},
        stale=stale_rows(table),
        restore_points=list(restore_points(table)),
        last_run=last[0].model_dump(mode="json") if last else None,
    )


def _percentiles(parts: list[pa.Array]) -> dict[int, float]:
    values = pc.quantile(pa.chunked_array(parts), [percent / 100 for percent in _PERCENTILES]).to_pylist()
    return {percent: round(value, 2) for percent, value in zip(_PERCENTILES, values, strict=True) if value is not None}
