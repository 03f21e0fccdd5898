"""Handing results on as Parquet, CSV or JSON Lines."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from ...archive.sheets import FORMULA_START
from ...archive.storage import canonical, store_for
from ...errors import UsageError
from ...stages.schema import visible_columns
from ..queries.rows import Spread, map_matching
from ..table.table import Table


def to_json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent, default=datetime.isoformat)


def _portable(kind: pa.DataType) -> pa.DataType:
    """Fixed-size lists become plain ones: pyarrow 25 cannot read a file in which one is null, as in an error row."""
    if pa.types.is_fixed_size_list(kind) or pa.types.is_list(kind):
        return pa.list_(_portable(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_portable(field.type)) for field in kind])
    return kind


def _parquet_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema(field.with_type(_portable(field.type)) for field in schema)


def _parquet_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    return batch.cast(_parquet_schema(batch.schema))


def _write_parquet(path: Path, schema: pa.Schema, parts: Iterable[pa.RecordBatch]) -> None:
    schema = _parquet_schema(schema)
    texts = [field.name for field in schema if pa.types.is_string(field.type)]
    # Statistics of the vectors would take half the time, and serve no reader.
    scalars = [field.name for field in schema if not pa.types.is_nested(field.type)]
    with pyarrow.parquet.ParquetWriter(path, schema, use_dictionary=texts, write_statistics=scalars) as writer:
        for batch in parts:
            writer.write_batch(batch)


def _as_cells(values: pa.Array) -> pa.Array:
    """A list becomes JSON. Text that starts like a formula gets an apostrophe, or a spreadsheet would run it."""
    if pa.types.is_nested(values.type):
        return pa.array([None if value is None else to_json(value) for value in values.to_pylist()], pa.string())
    return pc.replace_substring_regex(values, FORMULA_START, r"'\1") if values.type == pa.string() else values


def _csv_lines(batch: pa.RecordBatch, with_header: bool = False) -> bytes:
    cells, lines = pa.record_batch(list(map(_as_cells, batch.columns)), batch.schema.names), pa.BufferOutputStream()
    pyarrow.csv.write_csv(cells, lines, pyarrow.csv.WriteOptions(include_header=with_header))
    return lines.getvalue().to_pybytes()


def _write_csv(path: Path, schema: pa.Schema, parts: Iterable[bytes]) -> None:
    header = _csv_lines(pa.RecordBatch.from_pylist([], schema), with_header=True)
    _write_lines(path, schema, chain([header], parts))


def _json_lines(batch: pa.RecordBatch) -> bytes:
    return "".join(to_json(row) + "\n" for row in batch.to_pylist()).encode()


def _write_lines(path: Path, schema: pa.Schema, parts: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(parts)


class _Format(NamedTuple):
    convert: Callable[[pa.RecordBatch], Any]  # rows into a part of the file, which a worker can do
    write: Callable[[Path, pa.Schema, Iterable[Any]], None]


_FORMATS = {
    ".parquet": _Format(_parquet_rows, _write_parquet),
    ".csv": _Format(_csv_lines, _write_csv),
    ".jsonl": _Format(_json_lines, _write_lines),
}


def export(table: Table, out: str, where: str | None = None, spread: Spread | None = None) -> int:
    """Writes every row that is not missing, and counts them. `out` appears whole or not at all.

    With `spread`, workers read and convert the rows.
    """
    uri, suffix = canonical(out), os.path.splitext(out)[1].lower()
    if suffix not in _FORMATS:
        raise UsageError(f"The name {out} must end in {', '.join(_FORMATS)}.")
    stored, (convert, write) = table.schema(), _FORMATS[suffix]
    schema = pa.schema(map(stored.field, visible_columns(stored, with_arrays=suffix == ".parquet")))
    count = 0

    def parts() -> Iterator[Any]:
        nonlocal count
        for rows, part in map_matching(table, schema.names, ["ok", "error"], where, convert, spread):
            count += rows
            yield part

    with store_for(uri).drafting(uri) as path:
        write(path, schema, parts())
    return count
