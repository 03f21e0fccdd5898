"""What one version of the table knows, held in about 40 bytes a row so that listings can stream past it."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...stages.pipeline import Pipeline
from ...stages.schema import HAS_RESULTS
from ..table.history import hold
from ..table.table import Table

MISSING, TRANSIENT, ERROR, SCORED = 1, 2, 4, 8
_STATUS_BITS = 4
_FIRST_STALE = 1 << _STATUS_BITS  # then one flag per pixel stage


def hashes(texts: Sequence[str | None] | np.ndarray) -> np.ndarray:
    """Python's own 64-bit hash. It differs between processes, which is harmless: an index is never stored."""
    return np.fromiter(map(hash, texts), np.int64, len(texts))


def short_hashes(content_hashes: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """The first 64 bits of each content hash; 0 for none."""
    digits = pc.utf8_slice_codeunits(content_hashes.fill_null("0" * 16), 0, 16)
    return np.frombuffer(bytes.fromhex("".join(digits.to_pylist())), ">u8").astype(np.uint64)


def _values(column: pa.Array) -> np.ndarray:
    return column.to_numpy(zero_copy_only=False)


class RowIndex:
    """Rows are known by their position in that version. With no table it is empty."""

    def __init__(self, table: Table | None, pipeline: Pipeline, held_by: str | None = None) -> None:
        self._table = table
        dataset = table.latest() if table else None
        self.version, count = (None, 0) if dataset is None else (dataset.version, dataset.count_rows())
        if table and dataset is not None and held_by and count:
            hold(table, held_by, dataset.version)
        keys = np.empty(count, np.int64)
        self.versions, self.ids = np.empty(count, np.int64), np.empty(count, np.int32)
        self.flags, self.seen = np.zeros(count, np.uint32), np.zeros(count, bool)
        if dataset is None or not count:
            self._keys = self._rows = keys
            return
        conditions = {
            MISSING: "status = 'missing'",
            TRANSIENT: "transient",
            ERROR: "error IS NOT NULL",
            SCORED: HAS_RESULTS,
        }
        for index, stage in enumerate(pipeline.pixel_steps):
            conditions[_FIRST_STALE << index] = f"{HAS_RESULTS} AND NOT {stage.current_in(dataset.schema)}"
        columns = {name: name for name in ("uri", "source_version", "id")}
        for rows, batch in self.scan(columns | {f"flag{flag}": sql for flag, sql in conditions.items()}):
            keys[rows], self.versions[rows], self.ids[rows] = (hashes(_values(batch[name])) for name in columns)
            for flag in conditions:
                self.flags[rows] |= _values(batch[f"flag{flag}"].fill_null(False)) * np.uint32(flag)
        self._rows = keys.argsort().astype(np.uint32)
        keys.sort()
        self._keys = keys

    def scan(self, columns: list[str] | dict[str, str]) -> Iterator[tuple[slice, pa.RecordBatch]]:
        if not self._table or not len(self.flags):
            return
        options: dict[str, Any] = {
            "batch_size": 65536,
            "batch_readahead": 2,
            "fragment_readahead": 2,
            "io_buffer_size": 128 << 20,
        }
        start = 0
        while start < len(self.flags):
            # In windows, so that a retry after an outage repeats little.
            window = self._table.attempt(
                lambda dataset, at=start: dataset.scanner(columns, offset=at, limit=1 << 19, **options).to_table(),
                self.version,
            )
            for batch in window.to_batches():
                yield slice(start, start + len(batch)), batch
                start += len(batch)

    def take(self, rows: Sequence[int] | np.ndarray, columns: list[str] | None = None) -> pa.Table:
        assert self._table
        return self._table.take(rows, columns, self.version)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The row for each URI's hash, or -1."""
        if not len(self._keys):
            return np.full(len(keys), -1)
        at = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[at] == keys, self._rows[at].astype(np.int64), -1)

    def stale_bits(self, rows: list[int] | np.ndarray) -> np.ndarray:
        """For each row, a bit for each of the pipeline's pixel stages, set if that stage must run again."""
        return self.flags[rows] >> _STATUS_BITS

    def is_stale(self, rows: np.ndarray) -> np.ndarray:
        return self.flags[rows] >= _FIRST_STALE

    @functools.cached_property
    def short_hashes(self) -> np.ndarray:
        """Of every row's content. A run with nothing to do never reads them."""
        short = np.zeros(len(self.flags), np.uint64)
        for rows, batch in self.scan(["content_hash"]):
            short[rows] = short_hashes(batch["content_hash"])
        return short
