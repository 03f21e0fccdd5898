"""The table's state: counts, the spread of scores, and what is stale."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...models.cards import PretrainedCard
from ...models.model import Model, shipped
from ...stages import presets
from ...stages.schema import HAS_RESULTS
from ...stages.stored_models import OPEN, SHIPPED
from ..config import load_config
from ..runs.run import recent_summaries
from ..table.history import restore_points
from ..table.table import Table

_PERCENTILES = (1, 5, 10, 25, 50, 75, 90, 95, 99)
_BIN_EDGES = np.arange(1, 10.5, 0.5)


def histogram(scores: np.ndarray) -> dict[float, int]:
    """Counts of scores from 1 to 10, by the lower edge of each half point."""
    return dict(zip(_BIN_EDGES.tolist(), np.histogram(scores, _BIN_EDGES)[0].tolist(), strict=False))


def percentiles(scores: np.ndarray) -> dict[int, float]:
    return dict(zip(_PERCENTILES, np.percentile(scores, _PERCENTILES).round(2).tolist(), strict=True))


def stale_rows(table: Table) -> dict[str, int]:
    """For each stage, the readable photos that lack its results or have those of another model or version."""
    dataset, config, conditions = table.latest(), load_config(table), {}
    optional = presets.label_stage_names()
    for step in presets.stored(config).steps.values():
        # Every scored photo is due for a stage, except that only a labelled one is due for those of `label`.
        is_optional = step.name in optional and step.fingerprint_column in dataset.schema.names
        due = f"`{step.fingerprint_column}` IS NOT NULL" if is_optional else HAS_RESULTS
        conditions[step.name] = f"status = 'ok' AND {due} AND NOT {step.current_in(dataset.schema)}"
    counts: Counter[str] = Counter()
    for batch in dataset.to_batches(conditions, batch_size=65536):
        counts.update({name: batch[name].true_count for name in conditions})
    return dict(+counts)


def stage_failures(table: Table) -> dict[str, dict[str, int]]:
    """For each stage that has failed on some photos, how many for each reason, most first."""
    dataset, failures = table.latest(), {}
    for step in presets.stored(load_config(table)).steps.values():
        if step.error_column and step.error_column in dataset.schema.names:
            reasons = dataset.to_table(
                [step.error_column], filter=f"status = 'ok' AND `{step.error_column}` IS NOT NULL"
            )
            if len(reasons):
                failures[step.name] = dict(Counter(reasons[0].to_pylist()).most_common())
    return failures


def unmaintained_stages(table: Table) -> dict[str, int]:
    """The stages that have columns but are not among the table's own, with the readable photos that each lacks."""
    own = {step.fingerprint_column for step in presets.stored(load_config(table)).steps.values()}
    dataset = table.latest()
    return {
        name.removeprefix("fingerprint_"): dataset.count_rows(f"status = 'ok' AND `{name}` IS NULL")
        for name in dataset.schema.names
        if name.startswith("fingerprint_") and name not in own
    }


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
    models: dict[str, str]  # by stage: "shipped", "open", a published model's name, or a custom one's fingerprint
    stages: dict[str, str | None]  # the user's own, each with what `--stage` was given
    stale: dict[str, int]
    stage_errors: dict[str, dict[str, int]]
    unmaintained: dict[str, int]
    restore_points: list[str]
    last_run: dict[str, Any] | None


def _model_name(model: Model | None) -> str:
    if model is None:
        return SHIPPED
    if model.fingerprint == shipped(OPEN).fingerprint:
        return OPEN
    return model.card.pretrained.name if isinstance(model.card, PretrainedCard) else model.fingerprint


def status(table: Table) -> Status:
    tallies: dict[str, Counter[str]] = {name: Counter() for name in ("status", "source", "error", "runtime")}
    scores: dict[str, list[pa.Array]] = {"aesthetic": [], "quality": []}
    for batch in table.latest().to_batches([*tallies, *scores], batch_size=65536):
        for name, tally in tallies.items():
            values = batch[name].filter(pc.equal(batch["status"], "error")) if name == "error" else batch[name]
            tally.update({entry["values"]: entry["counts"] for entry in values.drop_null().value_counts().to_pylist()})
        for name, parts in scores.items():
            parts.append(batch[name].filter(pc.equal(batch["status"], "ok")))
    config, states, last = load_config(table), tallies["status"], recent_summaries(table, 1)
    scored = {name: pa.chunked_array(parts, pa.float64()).drop_null().to_numpy() for name, parts in scores.items()}
    own = {stage.name: stage.option for stage in config.stages}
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
        models={name: _model_name(config.models.get(name)) for name in presets.stored(config).steps if name not in own},
        stages=own,
        stale=stale_rows(table),
        stage_errors=stage_failures(table),
        unmaintained=unmaintained_stages(table),
        restore_points=list(restore_points(table)),
        last_run=last[0].model_dump(mode="json") if last else None,
    )
