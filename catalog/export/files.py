"""Handing results on as Parquet, CSV or JSON Lines."""

import json
import os
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from ...archive.sheets import FORMULA_START
from ...archive.storage import canonical, store_for
from ...errors import UsageError
from ...stages.schema import visible_columns
from ..queries.rows import matching
from ..table.table import Table

Batches = Iterable[pa.RecordBatch]


def to_json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent, default=datetime.isoformat)


def _portable(kind: pa.DataType) -> pa.DataType:
    """Fixed-size lists become plain ones: pyarrow 25 cannot read a file in which one is null, as in an error row."""
    if pa.types.is_fixed_size_list(kind) or pa.types.is_list(kind):
        return pa.list_(_portable(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_portable(field.type)) for field in kind])
    return kind


def _parquet(path: Path, schema: pa.Schema, batches: Batches) -> None:
    schema = pa.schema(field.with_type(_portable(field.type)) for field in schema)
    texts = [field.name for field in schema if pa.types.is_string(field.type)]
    # Statistics of the vectors would take half the time, and serve no reader.
    scalars = [field.name for field in schema if not pa.types.is_nested(field.type)]
    with pyarrow.parquet.ParquetWriter(path, schema, use_dictionary=texts, write_statistics=scalars) as writer:
        for batch in batches:
            writer.write_batch(batch.cast(schema))


def _as_cells(values: pa.Array) -> pa.Array:
    """A list becomes JSON. Text that starts like a formula gets an apostrophe, or a spreadsheet would run it."""
    if pa.types.is_nested(values.type):
        return pa.array([None if value is None else to_json(value) for value in values.to_pylist()], pa.string())
    return pc.replace_substring_regex(values, FORMULA_START, r"'\1") if values.type == pa.string() else values


def _csv(path: Path, schema: pa.Schema, batches: Batches) -> None:
    schema = pa.schema(field.with_type(pa.string()) if pa.types.is_nested(field.type) else field for field in schema)
    with pyarrow.csv.CSVWriter(path, schema) as writer:
        for batch in batches:
            writer.write_batch(pa.record_batch(list(map(_as_cells, batch.columns)), schema))


def _json_lines(path: Path, schema: pa.Schema, batches: Batches) -> None:
    with path.open("w", encoding="utf-8") as file:
        for batch in batches:
            file.writelines(to_json(row) + "\n" for row in batch.to_pylist())


_WRITERS: dict[str, Callable[[Path, pa.Schema, Batches], None]] = {
    ".parquet": _parquet,
    ".csv": _csv,
    ".jsonl": _json_lines,
}


def export(table: Table, out: str, where: str | None = None) -> int:
    """Writes every row that is not missing, and counts them. `out` appears whole or not at all."""
    uri, suffix = canonical(out), os.path.splitext(out)[1].lower()
    if suffix not in _WRITERS:
        raise UsageError(f"The name {out} must end in {', '.join(_WRITERS)}.")
    stored = table.latest().schema
    schema = pa.schema(map(stored.field, visible_columns(stored, with_arrays=suffix == ".parquet")))
    count = 0

    def counted() -> Batches:
        nonlocal count
        for batch in matching(table, schema.names, ["ok", "error"], where):
            count += len(batch)
            yield batch

    with store_for(uri).drafting(uri) as path:
        _WRITERS[suffix](path, schema, counted())
    return count
