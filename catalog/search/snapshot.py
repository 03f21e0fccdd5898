"""One version of the table, with what has been worked out about it so far."""

import functools
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import NotInTableError
from ...stages.schema import label_columns, visible_columns
from ..queries.conditions import scanner
from ..table.key_index import has_key_index
from ..table.table import Table

ROW = "_rowoffset"


class Snapshot:
    """Rows are known by their position in this version."""

    def __init__(self, dataset: lance.LanceDataset) -> None:
        self.dataset = dataset
        self.columns = visible_columns(dataset.schema)
        self._read: dict[str, pa.Array] = {}
        self._reading = threading.Lock()
        self._matched: tuple[str, np.ndarray] | None = None

    @classmethod
    def of(cls, table: Table) -> "Snapshot":
        return cls(table.latest())

    @property
    def version(self) -> int:
        return self.dataset.version

    @property
    def schema(self) -> pa.Schema:
        return self.dataset.schema

    def evaluate(self, expressions: Mapping[str, str]) -> pa.Table:
        """A column of every row for each named SQL expression of ours."""
        return self.dataset.to_table(dict(expressions))

    def is_of(self, dataset: lance.LanceDataset) -> bool:
        """A table that was deleted and made again counts its versions anew, so the number alone cannot tell."""
        return _identity(dataset) == _identity(self.dataset)

    def matches(self, where: str | None) -> np.ndarray:
        """For each row, whether it is `ok` and meets the user's SQL. The last answer is kept, for paging."""
        if not where:
            return self.ok
        last = self._matched
        if not last or last[0] != where:
            met = np.zeros_like(self.ok)
            met[scanner(self.dataset, [ROW], where, batch_size=65536).to_table()[ROW].to_numpy()] = True
            last = self._matched = where, met & self.ok
        return last[1]

    def rows(self, where: str | None = None) -> np.ndarray:
        return np.flatnonzero(self.matches(where))

    def take(self, rows: Sequence[int] | np.ndarray, columns: Sequence[str] | None = None) -> pa.Table:
        return self.dataset.take(pa.array(rows, pa.uint64()), list(columns or self.columns))

    def column(self, name: str) -> pa.Array:
        """Of every row. It is read once."""
        with self._reading:
            if name not in self._read:
                values = self.dataset.to_table([name], batch_size=65536)[name]
                self._read[name] = (values.cast(pa.large_string()) if name == "uri" else values).combine_chunks()
        return self._read[name]

    @functools.cached_property
    def ok(self) -> np.ndarray:
        return pc.equal(self.column("status"), "ok").to_numpy(zero_copy_only=False)

    def row_of(self, uri: str) -> int:
        if self._has_key_index:
            found = self.dataset.to_table([ROW], filter=pc.field("uri") == uri)[ROW]
            row = found[0].as_py() if len(found) else -1
        else:
            row = pc.index(self.column("uri"), uri).as_py()
        if row < 0:
            raise NotInTableError(f"{uri} is not in the table.")
        return row

    @functools.cached_property
    def _has_key_index(self) -> bool:
        return has_key_index(self.dataset)

    @functools.cached_property
    def labels(self) -> dict[str, dict[str, int]]:
        """For each label column, how many `ok` photos have each label, most first."""
        rows = self.dataset.to_table(label_columns(self.dataset.schema), batch_size=65536).filter(self.ok)
        tallies = {name: rows[name].drop_null().value_counts().flatten() for name in rows.column_names}
        return {
            name: dict(Counter(dict(zip(labels.to_pylist(), counts.to_pylist(), strict=True))).most_common())
            for name, (labels, counts) in tallies.items()
        }

    def scores(self, name: str) -> np.ndarray:
        return self.column(name).filter(self.ok).drop_null().to_numpy()


def _identity(dataset: lance.LanceDataset) -> tuple[int, list[str]]:
    first = (dataset.get_fragment(number) for number in islice(dataset.fragment_ids(), 1))
    return dataset.version, [fragment.metadata.files[0].path for fragment in first if fragment]
