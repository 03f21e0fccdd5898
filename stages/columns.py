"""Declaring a stage's columns, and converting them between Arrow and NumPy."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Columns = dict[str, pa.Array]


def column(name: str, kind: pa.DataType, meaning: str) -> pa.Field:
    return pa.field(name, kind, metadata={"description": meaning})


def number(name: str, meaning: str) -> pa.Field:
    return column(name, pa.float64(), meaning)


def vector(name: str, meaning: str, length: int) -> pa.Field:
    return column(name, pa.list_(pa.float16(), length), meaning)


def as_fields(columns: Mapping[str, pa.DataType] | Sequence[pa.Field]) -> tuple[pa.Field, ...]:
    return tuple(pa.schema(columns))


def with_columns(rows: pa.Table, /, **columns: pa.Array | pa.ChunkedArray) -> pa.Table:
    return pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | columns)


def matrix(vectors: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A column of vectors as rows × length, in the float32 that heads take."""
    whole = vectors.combine_chunks() if isinstance(vectors, pa.ChunkedArray) else vectors
    values = whole.flatten().to_numpy(zero_copy_only=False)
    return values.reshape(-1, whole.type.list_size).astype(np.float32)


class Batch(dict[str, Any]):
    """Rows as stages take them. A column becomes an array, or a list if it is nested, when first asked for."""

    def __init__(self, rows: pa.Table | pa.RecordBatch) -> None:
        self.rows = rows

    def __missing__(self, name: str) -> Any:
        if name not in self.rows.column_names:
            raise UndeclaredInputError(name)
        values = self.rows[name]
        if pa.types.is_fixed_size_list(values.type):
            self[name] = matrix(values)
        elif pa.types.is_nested(values.type):
            self[name] = values.to_pylist()
        else:
            self[name] = np.require(values.to_numpy(zero_copy_only=False), requirements="W")
        return self[name]


class UndeclaredInputError(KeyError):
    """A stage asked its batch for a column that is not among its inputs."""


def to_arrow(values: Any, kind: pa.DataType, rows: int) -> pa.Array:
    """One column of a stage's output. Raises TypeError or ValueError if it is not what was declared."""
    if values is None:
        return pa.nulls(rows, kind)
    if hasattr(values, "detach"):  # a torch tensor, on any device; NumPy has no bfloat16
        values = values.detach().cpu()
        values = (values.double() if values.is_floating_point() else values).numpy()
    if isinstance(values, str | bytes | Mapping) or getattr(values, "ndim", 1) == 0 or not hasattr(values, "__len__"):
        raise TypeError(f"it needs a value for each photo, not one {type(values).__name__}")
    if len(values) != rows:
        raise ValueError(f"it has {len(values)} values for {rows} photos")
    array = _convert(values, kind)
    # JSON, SQL and sorting have no agreed place for NaN and infinity.
    if pa.types.is_floating(kind) and not pc.all(finite := pc.is_finite(array), min_count=0).as_py():
        return pc.if_else(finite, array, None)
    return array


def _convert(values: Any, kind: pa.DataType) -> pa.Array:
    if isinstance(values, pa.Array) and values.type == kind:
        return values
    if pa.types.is_fixed_size_list(kind):
        stacked = np.asarray(values, kind.value_type.to_pandas_dtype()).reshape(len(values), -1)
        if stacked.shape[1] != kind.list_size:
            raise ValueError(f"its vectors have {stacked.shape[1]} numbers")
        return pa.FixedSizeListArray.from_arrays(pa.array(stacked.ravel()), type=kind)
    if isinstance(values, np.ndarray) and values.ndim > 1 and not pa.types.is_nested(kind):
        raise ValueError(f"it has the shape {values.shape}, where each photo needs one value")
    if isinstance(values, np.ndarray) and values.dtype.kind == "f" and pa.types.is_floating(kind):
        return pa.array(values, kind)
    # Arrow is stricter with Python's values: it would cast an array of numbers to text without a word.
    values = values.tolist() if hasattr(values, "tolist") else values
    if pa.types.is_nested(kind) or pa.types.is_integer(kind):
        for value in values:
            _refuse_if_altered(value, kind)
    return pa.array(values, kind)


def _refuse_if_altered(value: Any, kind: pa.DataType) -> None:
    """Arrow would still cut off a fraction, spell a word out as a list, and drop a struct's unknown keys."""
    if value is None:
        return
    if pa.types.is_integer(kind) and isinstance(value, float | np.floating) and not float(value).is_integer():
        raise ValueError(f"{value} is not a whole number")
    if pa.types.is_list(kind):
        if isinstance(value, str | bytes | Mapping | float | np.floating):
            raise TypeError(f"{value!r} is not a list")
        for item in value:
            _refuse_if_altered(item, kind.value_type)
    if pa.types.is_struct(kind) and isinstance(value, Mapping):
        for name, item in value.items():
            if kind.get_field_index(name) < 0:
                raise ValueError(f"it has no field {name!r}")
            _refuse_if_altered(item, kind.field(name).type)
