"""The log of people's ratings and corrections: a side table that only grows, and that no rollback touches.

Entries are filed by picture. A picture's key is the content hash that its file had when it was first annotated.
"""

import json
import secrets
import time
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ...stages.schema import ANNOTATED_AS, RATINGS, CorrectionColumns, corrected_labels
from ..table.dataset import KEY, KeyedDataset
from ..table.history import erase_history, merge_and_prune
from ..table.migration import ANNOTATIONS_FOLDER
from ..table.renamed import present_name
from ..table.salvage import read_rows, repair
from ..table.table import Table

Value = str | float | bool | None
_SCHEMA = pa.schema(
    {
        KEY: pa.string(),  # sorts in the order of recording
        "content_hash": pa.string(),  # the picture's key
        "column": pa.string(),
        "value": pa.string(),  # JSON; null withdraws what was said before
        "at": pa.timestamp("us", "UTC"),
    }
)


class Annotation(NamedTuple):
    value: Value
    at: datetime


Annotations = dict[str, dict[str, Annotation]]  # by picture, then by column


class Entry(NamedTuple):
    picture: str
    column: str
    value: Value
    withdrawn: bool = False


def picture_keys(rows: pa.Table) -> pa.ChunkedArray:
    return pc.coalesce(rows[ANNOTATED_AS.name], rows["content_hash"])


def showing(pictures: Collection[str]) -> pc.Expression:
    """The filter for the rows of these pictures."""
    keys = pa.array(pictures, pa.string())
    return pc.field("content_hash").isin(keys) | pc.field(ANNOTATED_AS.name).isin(keys)


class AnnotationLog:
    """Writing needs a lease on the table, and erasing needs the table to itself."""

    def __init__(self, table: Table) -> None:
        self._table, self._side = table, KeyedDataset(f"{table.uri}/{ANNOTATIONS_FOLDER}")
        self._version, self._is_broken = 0, False
        self._entries = _SCHEMA.empty_table()
        self._latest: Annotations | None = None

    def _read(self) -> pa.Table:
        """Reads the side table again only when it has changed."""
        if self._side.exists() and (version := self._side.latest().version) != self._version:
            entries, self._is_broken = read_rows(self._side)
            if self._is_broken:
                entries = self._with_those_in_the_table(entries)
            self._entries, self._latest, self._version = entries.sort_by(KEY), None, version
        return self._entries

    def latest(self, only: Collection[str] | None = None) -> Annotations:
        """The last word on each picture and column. A picture whose entries were all withdrawn has an empty dict."""
        entries = self._read()
        if only is not None:
            return _last_words(entries.filter(pc.is_in(entries["content_hash"], pa.array(only, pa.string()))))
        latest = self._latest
        if latest is None:
            latest = self._latest = _last_words(entries)
        return latest

    def history(self) -> set[tuple[str, str, Value]]:
        """Each picture, column and value, whether or not it still holds."""
        entries = self._read().to_pylist()
        return {(e["content_hash"], present_name(e["column"]), json.loads(e["value"])) for e in entries if e["value"]}

    def append(self, entries: Sequence[Entry]) -> None:
        self._side.create(_SCHEMA)
        self.repair()
        self._side.upsert(_as_rows(entries))
        merge_and_prune(self._side)

    def erase(self, pictures: Collection[str]) -> None:
        if self._side.exists():
            self.repair()
            entries = self._read()
            keys = entries[KEY].filter(pc.is_in(entries["content_hash"], pa.array(pictures, pa.string())))
            if len(keys):
                self._side.delete(keys)
            erase_history(self._side)

    def repair(self) -> None:
        """Mends a side table that has lost a file. Any other is left alone."""
        self._read()
        if self._is_broken:
            repair(self._side, self._with_those_in_the_table)

    def _with_those_in_the_table(self, salvaged: pa.Table) -> pa.Table:
        """The rows show what the lost entries said."""
        logged, schema = _last_words(salvaged.sort_by(KEY)), self._table.latest().schema
        # By the column that was annotated: the one that says so, and the one that holds the person's value.
        columns = {score: (rating.name, rating.name) for score, rating in RATINGS.items()}
        columns |= {label: (CorrectionColumns.of(label).corrected_at, label) for label in corrected_labels(schema)}
        wanted = sorted({"content_hash", ANNOTATED_AS.name, *chain.from_iterable(columns.values())})
        annotated = showing(logged) & pc.field("fingerprint_encoder").is_valid()
        for marker, _ in columns.values():
            annotated |= pc.field(marker).is_valid()
        rows = self._table.read(lambda dataset: dataset.to_table(wanted, filter=annotated))
        lost = []
        for picture, row in dict(zip(picture_keys(rows).to_pylist(), rows.to_pylist(), strict=True)).items():
            for column, (marker, shown) in columns.items():
                last = logged.get(picture, {}).get(column)
                if row[marker] is None and last:
                    lost.append(Entry(picture, column, None, withdrawn=True))
                elif row[marker] is not None and (not last or last.value != row[shown]):
                    lost.append(Entry(picture, column, row[shown]))
        return pa.concat_tables([salvaged.cast(_SCHEMA), _as_rows(lost)])


def _as_rows(entries: Sequence[Entry]) -> pa.Table:
    batch = f"{time.time_ns():020}-{secrets.token_hex(4)}"
    columns = {
        KEY: [f"{batch}-{index:09}" for index in range(len(entries))],
        "content_hash": [entry.picture for entry in entries],
        "column": [entry.column for entry in entries],
        "value": [None if entry.withdrawn else json.dumps(entry.value) for entry in entries],
        "at": [datetime.now(UTC)] * len(entries),
    }
    return pa.table(columns, schema=_SCHEMA)


def _last_words(entries: pa.Table) -> Annotations:
    annotations: Annotations = {}
    for entry in entries.to_pylist():
        about, column = annotations.setdefault(entry["content_hash"], {}), present_name(entry["column"])
        if entry["value"] is None:
            about.pop(column, None)
        else:
            about[column] = Annotation(json.loads(entry["value"]), entry["at"])
    return annotations
