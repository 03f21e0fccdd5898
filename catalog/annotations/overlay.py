"""Putting people's values in the visible columns, and keeping the model's beside them in `model_said`."""

import json
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...archive.threads import batched
from ...stages.engine import with_columns
from ...stages.schema import HAS_RESULTS
from ..table.table import Table
from .record import Annotations, Record, Value

MODEL_SAID = "model_said"


def _overlay_row(row: dict[str, Any], people: dict[str, Value], fresh: Collection[str]) -> dict[str, Any]:
    kept = json.loads(row[MODEL_SAID] or "{}")
    # The model's own row comes first, and then whatever people say now.
    row = row | {name: value for name, value in kept.items() if name in row and name not in fresh}
    kept = {name: value for name, value in kept.items() if name not in row}
    for column, value in people.items():
        for name, shown in ((column, value), (f"{column}_confidence", None if value is None else 1.0)):
            if name in row:
                kept[name], row[name] = row[name], shown
    return row | {MODEL_SAID: json.dumps(kept, sort_keys=True, ensure_ascii=False) if kept else None}


def overlay(rows: pa.Table, said: Annotations, fresh: Collection[str] = ()) -> pa.Table:
    """Changes nothing if done twice. `fresh` are the columns that a model has just computed anew."""
    spoken_of = pc.is_in(rows["content_hash"], pa.array(said, pa.string()))
    if not pc.any(spoken_of).as_py():
        return rows
    if MODEL_SAID not in rows.column_names:
        rows = with_columns(rows, model_said=pa.nulls(len(rows), pa.string()))
    before = rows.select([field.name for field in rows.schema if not pa.types.is_nested(field.type)])
    records = [_overlay_row(row, said[row["content_hash"]], fresh) for row in before.filter(spoken_of).to_pylist()]
    picked = spoken_of.to_numpy(zero_copy_only=False)
    order = np.where(picked, len(rows) + picked.cumsum() - 1, np.arange(len(rows)))
    after = pa.concat_tables([before, pa.Table.from_pylist(records, before.schema)]).take(order)
    return with_columns(rows, **dict(zip(after.column_names, after.columns, strict=True)))


def enforce(table: Table, only: Collection[str] | None = None) -> None:
    """Brings the rows in line with the side table: all of them, or those with the given content hashes."""
    said = {key: about for key, about in Record(table).latest().items() if only is None or key in only}
    if not said:
        return
    names, schema = {column for about in said.values() for column in about}, table.latest().schema
    spoken_of = pc.field("content_hash").isin(list(said)) & pc.field("fingerprint_encoder").is_valid()
    for kept in table.attempt(lambda dataset: dataset.to_table([MODEL_SAID], filter=spoken_of))[0].drop_null().unique():
        names |= set(json.loads(kept.as_py()))
    written = [name for name in schema.names if name.removesuffix("_confidence") in names or name == MODEL_SAID]
    before = table.attempt(lambda dataset: dataset.to_table(["content_hash", *written], filter=spoken_of))
    pairs = zip(before.to_pylist(), overlay(before, said).to_pylist(), strict=True)
    for hashes in batched({old["content_hash"] for old, new in pairs if old != new}, 10_000):
        where = f"{HAS_RESULTS} AND content_hash IN ({', '.join(map(repr, hashes))})"
        table.recompute(where, before.column_names, lambda batch: overlay(pa.table(batch), said).select(written))
