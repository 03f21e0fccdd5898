"""Offering each task the scored rows that may hold its photo's bytes: those of the same file size."""

import functools

import numpy as np

from ...stages.twins import CANDIDATE, file_range
from ..runs.run import Run
from .row_index import SCORED, RowIndex

_MOST_IN_A_TASK = 32
_WRITTEN_AT_ONCE = 1 << 20
_SUFFIX = ".twins"


class TwinIndex:
    """Nothing is read from the table until a task needs it."""

    def __init__(self, run: Run, row_index: RowIndex) -> None:
        self._row_index, self._store = row_index, run.table.store
        self._folder = f"{run.table.extras}/active"
        self._uri = f"{self._folder}/{run.summary.run}{_SUFFIX}"
        self._is_written = False

    def candidates(self, size: int, own_row: int | None) -> tuple[bytes, str | None]:
        """A task's `twins` and `more_twins`."""
        if not len(self._row_index.flags) or size >= 1 << 31:
            return b"", None
        sizes, rows = self._by_size
        start, end = int(sizes.searchsorted(np.int32(size))), int(sizes.searchsorted(np.int32(size), "right"))
        own = [own_row] if own_row is not None and self._row_index.flags[own_row] & SCORED else []
        if end - start <= _MOST_IN_A_TASK:
            return self._packed(own + rows[start:end].tolist()), None
        if not self._is_written:
            self._write(rows)
        return self._packed(own), file_range(self._uri, start, end - start)

    @functools.cached_property
    def _by_size(self) -> tuple[np.ndarray, np.ndarray]:
        """The file sizes in ascending order, -1 for rows with no results, and the row of each."""
        sizes = np.empty(len(self._row_index.flags), np.int32)
        for rows, batch in self._row_index.scan(["file_size"]):
            is_scored = self._row_index.flags[rows] & SCORED
            sizes[rows] = np.where(is_scored, batch["file_size"].fill_null(-1).to_numpy(), -1)
        order = sizes.argsort().astype(np.uint32)
        sizes.sort()
        return sizes, order

    def _packed(self, rows: list[int] | np.ndarray) -> bytes:
        if not len(rows):
            return b""
        records = np.empty(len(rows), CANDIDATE)
        records["hash"] = self._row_index.short_hashes[rows]
        records["row"] = rows
        records["stale"] = self._row_index.stale_bits(rows)
        return records.tobytes()

    def _write(self, rows: np.ndarray) -> None:
        with self._store.drafting(self._uri) as draft, draft.open("wb") as file:
            for start in range(0, len(rows), _WRITTEN_AT_ONCE):
                file.write(self._packed(rows[start : start + _WRITTEN_AT_ONCE]))
        self._is_written = True

    def close(self) -> None:
        """Deletes this run's file, and any that a killed run has left, which has no heartbeat file beside it."""
        present = {file.uri for file in self._store.files(self._folder)}
        for uri in present:
            if uri == self._uri or (uri.endswith(_SUFFIX) and f"{uri.removesuffix(_SUFFIX)}.json" not in present):
                self._store.delete(uri)
