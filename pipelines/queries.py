"""Reading the table: the rows that match a condition, and its state."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..archive.table.history import restore_points
from ..archive.table.table import Table, plain_reason
from ..errors import PhotorayError, UsageError
from ..scoring.schema import FIXED, HAS_RESULTS, is_bookkeeping
from .remembered import remembered_lineup
from .runs import recent_summaries

_PERCENTILES = (1, 5, 10, 25, 50, 75, 90, 95, 99)
_BIN_EDGES = np.arange(1, 10.5, 0.5)


def visible_columns(schema: pa.Schema, with_arrays: bool = False) -> list[str]:
    """The arrays are the vectors and the saliency map."""
    shown = (field for field in schema if with_arrays or not pa.types.is_fixed_size_list(field.type))
    return [field.name for field in shown if not is_bookkeeping(field.name)]


def label_columns(schema: pa.Schema) -> list[str]:
    texts = (name for name in visible_columns(schema) if schema.field(name).type == pa.string())
    return [name for name in texts if name not in FIXED.names and not name.endswith("_error")]


def scanner(
    dataset: lance.LanceDataset, columns: Sequence[str], where: str | None, also: str | None = None, **options: Any
) -> lance.LanceScanner:
    """`where` is the user's SQL, and `also` a condition of ours."""
    # Without the brackets Lance would ignore whatever follows the first complete condition.
    condition = " AND ".join(f"({part}\n)" for part in (where, also) if part) or None
    if where:
        try:
            dataset.scanner(["uri"], condition).explain_plan()
        except (OSError, ValueError) as error:
            raise UsageError(f"Cannot use --where {where!r}: {plain_reason(error)}") from error
    return dataset.scanner(list(columns), condition, batch_readahead=2, io_buffer_size=256 << 20, **options)


def matching(
    table: Table, columns: Sequence[str], statuses: Sequence[str], where: str | None
) -> Iterator[pa.RecordBatch]:
    """The status is checked apart from the user's SQL, so that it cannot be undone."""
    try:
        for batch in scanner(table.latest(), columns, where).to_batches():
            yield batch.filter(pc.is_in(batch["status"], pa.array(statuses)))
    except (OSError, ValueError) as error:
        raise PhotorayError(f"Cannot read {table.uri}: {plain_reason(error)}") from error


def histogram(scores: np.ndarray) -> dict[float, int]:
    """Counts of scores from 1 to 10, by the lower edge of each half point."""
    return dict(zip(_BIN_EDGES.tolist(), np.histogram(scores, _BIN_EDGES)[0].tolist(), strict=False))


def percentiles(scores: np.ndarray) -> dict[int, float]:
    return dict(zip(_PERCENTILES, np.percentile(scores, _PERCENTILES).round(2).tolist(), strict=True))


def stale_rows(table: Table) -> dict[str, int]:
    """For each stage, the readable photos whose results come from another model than the table's own."""
    dataset, lineup, conditions = table.latest(), remembered_lineup(table), {}
    for stage in lineup.whole.stages:
        # Every scored photo is due for the stages of `score`, but only a labelled one for those of `label`.
        optional = (
            stage.fingerprint_column not in lineup.schema.names and stage.fingerprint_column in dataset.schema.names
        )
        due = f"`{stage.fingerprint_column}` IS NOT NULL" if optional else HAS_RESULTS
        conditions[stage.name] = f"status = 'ok' AND {due} AND NOT {stage.current_in(dataset.schema)}"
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
    histograms: dict[str, dict[float, int]]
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
    lineup, states, last = remembered_lineup(table).whole, tallies["status"], recent_summaries(table, 1)
    scored = {name: pa.chunked_array(parts, pa.float64()).drop_null().to_numpy() for name, parts in scores.items()}
    return Status(
        table=table.uri,
        rows=states.total(),
        ok=states["ok"],
        error=states["error"],
        missing=states["missing"],
        sources=dict(tallies["source"].most_common()),
        errors=dict(tallies["error"].most_common()),
        percentiles={name: percentiles(values) for name, values in scored.items() if len(values)},
        histograms={name: histogram(values) for name, values in scored.items() if len(values)},
        runtimes=dict(tallies["runtime"].most_common()),
        models={stage.name: lineup.fingerprints.get(stage.name, "shipped") for stage in lineup.stages},
        stale=stale_rows(table),
        restore_points=list(restore_points(table)),
        last_run=last[0].model_dump(mode="json") if last else None,
    )
