"""A stage in its place in a pipeline: what it depends on, and how its stored results are recognised."""

import functools
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from ..models.runtime.runtime import Hardware, Runtime
from .calling import ReadyStage, error_column
from .columns import Batch, Columns, as_fields, column, with_columns
from .stage import Stage


def fingerprint(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(text.encode())[:12]


class Step:
    """Each row stores the fingerprint of the step that filled it, which covers the steps that this one needs."""

    def __init__(self, stage: Stage, needs: Sequence["Step"]) -> None:
        self.stage, self.name, self.needs = stage, stage.name, tuple(needs)
        self.error_column, self.fingerprint_column = error_column(stage), f"fingerprint_{stage.name}"
        self.columns = as_fields(stage.columns)
        if self.error_column:
            self.columns += (column(self.error_column, pa.string(), f"Why the {self.name} stage failed on this photo"),)
        self.column_names = [field.name for field in self.columns]
        self.reads = [*stage.inputs, *(need.fingerprint_column for need in needs)]
        parts = ", ".join([stage.signature(), *(repr(need.fingerprint) for need in needs)])
        self.fingerprint = fingerprint(f"({parts})" if needs else parts)

    def current_in(self, schema: pa.Schema) -> str:
        """SQL for the rows that this very step has produced, in a table with `schema`."""
        if self.fingerprint_column not in schema.names:
            return "false"
        return f"(`{self.fingerprint_column}` IS NOT NULL AND `{self.fingerprint_column}` = '{self.fingerprint}')"

    def stamped(self, columns: Columns, rows: int) -> Columns:
        """A photo on which the stage failed gets no fingerprint, so that the next run tries it again."""
        stamps = pa.repeat(self.fingerprint, rows)
        if self.error_column:
            stamps = pc.if_else(columns[self.error_column].is_null(), stamps, None)
        return columns | {self.fingerprint_column: stamps}

    def empty(self, rows: int) -> Columns:
        fields = (*self.columns, pa.field(self.fingerprint_column, pa.string()))
        return {field.name: pa.nulls(rows, field.type) for field in fields}

    @functools.cached_property
    def head(self) -> ReadyStage:
        """Heads always run on a CPU, so that scoring and relabelling agree exactly."""
        return ReadyStage(self.stage, Hardware(Runtime("cpu", "fp32"), cores=1))

    def run_head(self, batch: Batch) -> Columns:
        """Rows on which a needed step has not run get nulls."""
        rows = batch.rows
        current = (pc.equal(rows[need.fingerprint_column], need.fingerprint) for need in self.needs)
        ready = functools.reduce(pc.and_, current).fill_null(False).to_numpy(zero_copy_only=False)
        if not ready.any():
            return self.empty(len(rows))
        inputs = rows.select(list(self.stage.inputs))
        if ready.all():
            return self.stamped(self.head(Batch(inputs) if self.stage.may_fail else batch), len(rows))
        some = self.stamped(self.head(Batch(inputs.filter(ready))), ready.sum())
        return {name: values.take(pa.array(ready.cumsum() - 1, mask=~ready)) for name, values in some.items()}


def run_heads(heads: Iterable[Step], rows: pa.Table | pa.RecordBatch) -> Columns:
    """Heads read their inputs as rounded for storage, so that relabelling gives the very same results."""
    batch, computed = Batch(rows), {}
    for head in heads:
        if any(name in computed for name in head.reads):
            batch = Batch(with_columns(pa.table(rows), **computed))
        computed |= head.run_head(batch)
    return computed
