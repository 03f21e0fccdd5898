"""The side table of people's input. It only grows, is tied to photos' bytes, and no rollback touches it."""

import json
import secrets
import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ..table.history import compact, erase_history
from ..table.table import KEY, Table

Value = str | float | bool | None
Annotations = dict[str, dict[str, Value]]  # by content hash, then by column
_SCHEMA = pa.schema(
    {
        KEY: pa.string(),  # sorts in the order of recording
        "content_hash": pa.string(),
        "column": pa.string(),
        "value": pa.string(),  # JSON; null withdraws what was said before
        "at": pa.timestamp("us", "UTC"),
    }
)


class Entry(NamedTuple):
    content_hash: str
    column: str
    value: Value
    withdrawn: bool = False


def _side(table: Table) -> Table:
    return Table(f"{table.extras}/people.lance")


def record(table: Table, entries: Sequence[Entry]) -> None:
    side, now, stamp = _side(table), datetime.now(UTC), f"{time.time_ns():020}-{secrets.token_hex(4)}"
    rows = [
        (f"{stamp}-{index:09}", e.content_hash, e.column, None if e.withdrawn else json.dumps(e.value), now)
        for index, e in enumerate(entries)
    ]
    side.create(_SCHEMA)
    side.upsert(pa.table(list(map(list, zip(*rows, strict=True))), schema=_SCHEMA))
    compact(side)


class Record:
    """Reads the side table again only when it has changed."""

    def __init__(self, table: Table) -> None:
        self._side, self._version = _side(table), 0
        self._said: Annotations = {}

    def latest(self) -> Annotations:
        """The last word on each photo and column. A photo whose corrections were all withdrawn has an empty entry."""
        if self._side.exists() and (version := self._side.latest().version) != self._version:
            rows = self._side.attempt(lambda dataset: dataset.to_table(), version).sort_by(KEY)
            said: Annotations = {}
            for content_hash, column, value in zip(*rows.select([1, 2, 3]).to_pydict().values(), strict=True):
                about = said.setdefault(content_hash, {})
                about.pop(column, None)
                about |= {} if value is None else {column: json.loads(value)}
            self._said, self._version = said, version
        return self._said


def everything_said(table: Table) -> set[tuple[str, str, Value]]:
    """Each content hash, column and value, whether or not it still holds."""
    side = _side(table)
    rows = side.attempt(lambda dataset: dataset.to_table()).to_pylist() if side.exists() else []
    return {(row["content_hash"], row["column"], json.loads(row["value"])) for row in rows if row["value"]}


def own_ratings(table: Table, column: str = "aesthetic") -> dict[str, float]:
    """People's ratings, 1–10, by content hash."""
    values = ((content_hash, about.get(column)) for content_hash, about in Record(table).latest().items())
    return {content_hash: value for content_hash, value in values if isinstance(value, float)}


def erase_people(table: Table, content_hashes: Iterable[str]) -> None:
    """Erases for good what was said about these photos, unless a copy of one is still in the table."""
    side, about = _side(table), pc.field("content_hash").isin(pa.array(content_hashes, pa.string()))
    if side.exists():
        remaining = table.attempt(lambda dataset: dataset.to_table(["content_hash"], filter=about))["content_hash"]
        rows = side.attempt(lambda dataset: dataset.to_table([KEY, "content_hash"], filter=about))
        if len(keys := rows[KEY].filter(pc.invert(pc.is_in(rows["content_hash"], remaining)))):
            side.delete(keys)
        erase_history(side)
