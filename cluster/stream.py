"""A job's blocks on their way to Ray. Each is kept until its rows are done, so that they can be sent again."""

import contextlib
import queue
import threading
from collections import deque
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

ROW_ID = "photoray_row"  # the number of the row's block, then its place in that block in the low 32 bits
POLL_SECONDS = 0.1
_BLOCKS_READ_AHEAD = 512


class Stream:
    """Reads `blocks` on a thread, until they end or `stop` is set."""

    def __init__(self, blocks: Iterable[pa.Table], stop: threading.Event) -> None:
        self._stop, self._error = stop, None
        self._arrived: queue.Queue[pa.Table | None] = queue.Queue(_BLOCKS_READ_AHEAD)
        self._again: deque[pa.Table] = deque()
        self._unfinished: dict[int, tuple[pa.Table, np.ndarray]] = {}  # with which of its rows are still to do
        self._lock, self._taken, self._all_taken = threading.Lock(), 0, False
        self._unfinished_bytes = 0
        threading.Thread(target=self._read, args=[blocks], daemon=True).start()

    @property
    def ended(self) -> bool:
        return self._all_taken and not self._again

    def is_ahead_by(self, size: int) -> bool:
        """Whether Ray has more than `size` bytes of rows still to do."""
        return not self._again and self._unfinished_bytes > size

    def take(self) -> pa.Table | None:
        """The next block with a ROW_ID column, or None if there is none for the moment."""
        if self._again:
            return self._again.popleft()
        try:
            block = self._arrived.get(timeout=POLL_SECONDS)
        except queue.Empty:
            return None
        if block is None:
            self._all_taken = True
            return None
        block = block.append_column(ROW_ID, pa.array((self._taken << 32) + np.arange(len(block))))
        with self._lock:
            self._unfinished[self._taken] = block, np.ones(len(block), bool)
            self._unfinished_bytes += block.nbytes
        self._taken += 1
        return block

    def finish(self, row_ids: np.ndarray) -> None:
        numbers, places = row_ids >> 32, row_ids & 0xFFFFFFFF
        with self._lock:
            for number in set(numbers.tolist()):
                block, to_do = self._unfinished[number]
                to_do[places[numbers == number]] = False
                if not to_do.any():
                    del self._unfinished[number]
                    self._unfinished_bytes -= block.nbytes

    def rewind(self) -> None:
        """The rows that are not done will be taken again, before any new ones."""
        with self._lock:
            self._again = deque(block.filter(to_do) for block, to_do in self._unfinished.values())

    def raise_if_incomplete(self) -> None:
        if self._error:
            raise self._error

    def _read(self, blocks: Iterable[pa.Table]) -> None:
        try:
            for block in blocks:
                if len(block):
                    self._hand_over(block)
                if self._stop.is_set():
                    return
        except Exception as error:
            self._error = error
        self._hand_over(None)

    def _hand_over(self, block: pa.Table | None) -> None:
        while not self._stop.is_set():
            with contextlib.suppress(queue.Full):
                return self._arrived.put(block, timeout=POLL_SECONDS)
