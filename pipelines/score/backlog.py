"""Planning ahead of the workers. Tasks wait on disk, so the total is soon known however large it is."""

import os
import pickle
import tempfile
import threading
from collections import deque
from collections.abc import Iterator

from ...archive.sources.listing import Listed
from ...stages.task import Task


def _packed(tasks: list[Task]) -> bytes:
    """As plain tuples, which pickle several times as fast as objects do. A planned task has no `given` photo."""
    return pickle.dumps([(tuple(task.file), task.source, task.row, task.twins, task.more_twins) for task in tasks])


def _unpacked(data: bytes) -> Iterator[Task]:
    return (Task(Listed._make(file), *rest) for file, *rest in pickle.loads(data))


class Backlog:
    def __init__(self, chunks: Iterator[list[Task]]) -> None:
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        self._waiting: deque[tuple[int, int]] = deque()  # the offset and length of each chunk
        self._changed = threading.Condition()
        self._count, self._ended = 0, False
        self._error: Exception | None = None
        threading.Thread(target=self._fill, args=[chunks], daemon=True).start()

    def _fill(self, chunks: Iterator[list[Task]]) -> None:
        try:
            for chunk in chunks:
                data = _packed(chunk)
                with self._changed:
                    if self._ended:
                        return
                    self._waiting.append((self._spool.tell(), self._spool.write(data)))
                    self._spool.flush()
                    self._count += len(chunk)
                    self._changed.notify_all()
        except Exception as error:
            self._error = error
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def count_up_to(self, most: int) -> int:
        """Waits until `most` tasks are planned, or all of them."""
        with self._changed:
            self._changed.wait_for(lambda: self._ended or self._count >= most)
            return min(self._count, most)

    def __iter__(self) -> Iterator[Task]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._ended)
                if not self._waiting:
                    return
                offset, length = self._waiting.popleft()
                data = os.pread(self._spool.fileno(), length, offset)
            yield from _unpacked(data)

    def raise_if_incomplete(self) -> None:
        if self._error:
            raise self._error

    def close(self) -> None:
        with self._changed:
            self._ended = True
            self._waiting.clear()
            self._spool.close()
            self._changed.notify_all()
