"""What a stage is. Each declares its inputs and columns once; the schema and the staleness check follow from that."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from ..archive.decoding.photo import Facts, View
from ..models.labels.odds import Odds
from ..models.runtime.choice import Runtime

Columns = dict[str, pa.Array]
Values = Mapping[str, np.ndarray | list[Any] | pa.Array | None]
Look = Callable[[np.ndarray, Sequence[Facts]], Values]  # from photos × height × width × 3, uint8


def column(name: str, kind: pa.DataType, meaning: str) -> pa.Field:
    return pa.field(name, kind, metadata={"description": meaning})


def number(name: str, meaning: str) -> pa.Field:
    return column(name, pa.float64(), meaning)


def vector(name: str, meaning: str, length: int) -> pa.Field:
    return column(name, pa.list_(pa.float16(), length), meaning)


def fingerprint(*parts: object) -> str:
    return xxhash.xxh3_64_hexdigest(repr(parts).encode())[:12]


def matrix(vectors: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A column of vectors as rows × length, in the float32 that heads take."""
    whole = vectors.combine_chunks() if isinstance(vectors, pa.ChunkedArray) else vectors
    return whole.flatten().to_numpy().reshape(-1, whole.type.list_size).astype(np.float32)


class Inputs(dict[str, Any]):
    """Stored columns as heads take them, each converted when first asked for: arrays, or lists of records."""

    def __init__(self, rows: pa.Table | pa.RecordBatch) -> None:
        self.rows = rows

    def __missing__(self, name: str) -> Any:
        values = self.rows[name]
        if pa.types.is_fixed_size_list(values.type):
            self[name] = matrix(values)
        else:
            self[name] = values.to_pylist() if pa.types.is_list(values.type) else values.to_numpy(zero_copy_only=False)
        return self[name]


@dataclass(frozen=True)
class Stage:
    name: str
    columns: tuple[pa.Field, ...]
    fingerprint: str

    @property
    def column_names(self) -> list[str]:
        return [field.name for field in self.columns]

    @property
    def fingerprint_column(self) -> str:
        return f"fingerprint_{self.name}"

    def current_in(self, schema: pa.Schema) -> str:
        """SQL for the rows that this very stage has produced, in a table with `schema`."""
        column = f"`{self.fingerprint_column}`"
        return (
            f"({column} IS NOT NULL AND {column} = '{self.fingerprint}')"
            if self.fingerprint_column in schema.names
            else "false"
        )

    def fill(self, values: Values, rows: int) -> Columns:
        """The stage's columns, stamped with its fingerprint."""
        filled = {field.name: _array(values.get(field.name), field.type, rows) for field in self.columns}
        return filled | {self.fingerprint_column: pa.repeat(self.fingerprint, rows)}


@dataclass(frozen=True)
class PixelStage(Stage):
    view: View
    start: Callable[[Runtime, int], Look]  # loads it, for so many cores
    cpu_only: bool = False

    @property
    def error_column(self) -> str | None:
        """A stage that has one may fail on a photo without costing the photo its other results."""
        return f"{self.name}_error" if f"{self.name}_error" in self.column_names else None


@dataclass(frozen=True)
class HeadStage(Stage):
    """Reads what pixel stages stored, so it can run again without the photo."""

    needs: tuple[PixelStage, ...]
    inputs: tuple[str, ...]
    predict: Callable[[Inputs], Values]
    odds: Callable[[Inputs], Odds] | None = None  # of the label that has the stage's name
    classes: tuple[str, ...] = ()

    @functools.cached_property
    def reads(self) -> list[str]:
        return [*self.inputs, *(stage.fingerprint_column for stage in self.needs)]

    def run(self, inputs: Inputs) -> Columns:
        """Rows on which a needed stage has not run get nulls."""
        rows = inputs.rows
        current = (pc.equal(rows[stage.fingerprint_column], stage.fingerprint) for stage in self.needs)
        ready = functools.reduce(pc.and_, current).fill_null(False).to_numpy(zero_copy_only=False)
        if ready.all():
            return self.fill(self.predict(inputs), len(rows))
        some = self.fill(self.predict(Inputs(rows.filter(ready))) if ready.any() else {}, ready.sum())
        return {name: values.take(pa.array(ready.cumsum() - 1, mask=~ready)) for name, values in some.items()}


def head_stage(
    name: str,
    version: object,
    needs: Sequence[PixelStage],
    inputs: Sequence[str],
    columns: Sequence[pa.Field],
    predict: Callable[[Inputs], Values],
) -> HeadStage:
    stamp = fingerprint(version, *(stage.fingerprint for stage in needs))
    return HeadStage(name, tuple(columns), stamp, tuple(needs), tuple(inputs), predict)


def deciding(measuring: HeadStage, classes: Sequence[str], odds: Callable[[Inputs], Odds]) -> HeadStage:
    """Adds the label that has the stage's name, and its confidence, before the stage's measurements."""
    name, confidence = measuring.name, f"{measuring.name}_confidence"
    columns = (
        column(name, pa.string(), f"One of {', '.join(classes)}; null when none is confident"),
        number(confidence, f"The probability of `{name}`, 0–1"),
        *measuring.columns,
    )

    def predict(inputs: Inputs) -> Values:
        undecided = odds(inputs)
        chosen, sure = undecided.decide()
        label = pa.array(undecided.classes).take(pa.array(chosen, mask=chosen < 0))
        return {name: label, confidence: pa.array(sure.round(4), mask=chosen < 0), **measuring.predict(inputs)}

    return HeadStage(
        name, columns, measuring.fingerprint, measuring.needs, measuring.inputs, predict, odds, tuple(classes)
    )


def _array(values: np.ndarray | list[Any] | pa.Array | None, kind: pa.DataType, rows: int) -> pa.Array:
    if values is None:
        return pa.nulls(rows, kind)
    if isinstance(values, pa.Array):
        return values
    if isinstance(values, list) or kind == pa.bool_():
        return pa.array(values, kind)
    if pa.types.is_fixed_size_list(kind):
        return pa.FixedSizeListArray.from_arrays(pa.array(values.astype(np.float16).ravel()), type=kind)
    return pa.array(values.astype(np.float64).round(4))
