"""A file in any store, of which only the slices that are asked for are read."""

from ..storage import File, store_for

_LEAST_READ, _MOST_READ_AHEAD = 1 << 16, 1 << 22


class StoredFile:
    def __init__(self, file: File) -> None:
        self._file, self._store = file, store_for(file.uri)
        self._start, self._buffer = 0, b""

    def __len__(self) -> int:
        return self._file.size

    def __getitem__(self, span: slice) -> bytes:
        start, stop, _ = span.indices(len(self))
        if start >= stop:
            return b""
        buffered_to = self._start + len(self._buffer)
        if start < self._start or stop > buffered_to:
            # Short hops, as over a PNG's thousands of chunks, would each cost a request. So the reads grow.
            is_short_hop = self._start <= start < buffered_to + _LEAST_READ // 2
            ahead = min(2 * len(self._buffer), _MOST_READ_AHEAD) if is_short_hop else 0
            self._buffer = self._store.read(self._file.uri, start, max(stop - start, ahead, _LEAST_READ))
            self._start = start
        return self._buffer[start - self._start : stop - self._start]
