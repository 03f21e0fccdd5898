"""A stream of Arrow blocks as one Ray Dataset, which starts to run before the stream has ended.

A dataset's read tasks are fixed in advance, and Ray holds back what a task yields until it has a full block of the
target size, which is about a million rows of a listing. So a fixed number of short read tasks take one page of the
stream each, as it arrives, and a last one reads on to its end. Ray splits what they return into small blocks again.
"""

import asyncio
import functools
import itertools
import math
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import ray
from ray.actor import ActorHandle
from ray.data import Dataset, Datasource, ReadTask, TaskPoolStrategy
from ray.data.block import BlockMetadata

from ..errors import PhotorayError
from .journal import on_this_node
from .stream import POLL_SECONDS, Stream

SHORT_READS, BLOCKS_IN_A_PAGE = 24, 256
_MOST_BLOCKS_IN_A_SPLIT = 8192
# Every page may wait this much longer to fill than the one before, so that a slow stream does not use them all up.
_GROWTH_OF_PATIENCE = 1.5


class Feed:
    """What is left of a stream, for one execution. Making it waits for a first block, unless `stop` is set."""

    def __init__(self, stream: Stream, block_rows: int, stop: threading.Event) -> None:
        self._stream, self._block_rows, self._stop = stream, block_rows, stop
        self._closed, self._sender = threading.Event(), None
        # What Ray buffers and splits by. It leaves a megabyte for each row, so that blocks of pixels stay whole.
        self.target_bytes = min(block_rows, 128) << 20
        self._first_page = self._next_page(seconds=1)
        # Known only if the stream is short and has already ended.
        self.block_count = len(self._first_page) if stream.ended else None

    def dataset(self) -> Dataset:
        first = ray.data.from_blocks(self._first_page)  # pyright: ignore[reportArgumentType]
        if self.block_count is not None:
            return first
        mailbox: Any = ray.remote(num_cpus=0)(_Mailbox).options(label_selector=on_this_node()).remote()
        self._sender = threading.Thread(target=self._send, args=[mailbox], daemon=True)
        self._sender.start()
        row_bytes = sum(block.nbytes for block in self._first_page) / sum(map(len, self._first_page))
        split = min(math.ceil(self.target_bytes / (row_bytes * self._block_rows)), _MOST_BLOCKS_IN_A_SPLIT)
        short = _read(mailbox, [(page, page + 1) for page in range(SHORT_READS)], BLOCKS_IN_A_PAGE)
        return first.union(short, _read(mailbox, [(SHORT_READS, None)], split))

    def close(self) -> None:
        self._closed.set()
        if self._sender:
            self._sender.join()

    def _is_wanted(self) -> bool:
        return not (self._stop.is_set() or self._closed.is_set())

    def _next_page(self, seconds: float) -> list[pa.Table]:
        """A full page, or what has come after `seconds`. It is empty only at the end."""
        page, deadline = [], time.monotonic() + seconds
        while len(page) < BLOCKS_IN_A_PAGE and not self._stream.ended and self._is_wanted():
            if (block := self._stream.take()) is not None:
                page.append(block)
            if page and time.monotonic() > deadline:
                break
        return page

    def _send(self, mailbox: ActorHandle) -> None:
        for number in itertools.count():
            # Waiting blocks lie in the driver's memory, where Ray's backpressure would let the whole stream pile up.
            while self._stream.is_ahead_by(3 * self.target_bytes) and self._is_wanted():
                time.sleep(POLL_SECONDS)
            page = self._next_page(_GROWTH_OF_PATIENCE ** min(number, SHORT_READS))
            if not page:
                mailbox.close.remote(number)
                return
            mailbox.put.remote(number, pa.concat_tables(page).combine_chunks())


class _Mailbox:
    """Runs as an actor, and holds each page from when the driver sends it until a read task takes it."""

    def __init__(self) -> None:
        self._pages: dict[int, pa.Table | None] = {}
        self._count, self._changed = math.inf, asyncio.Condition()

    async def put(self, number: int, page: pa.Table) -> None:
        async with self._changed:
            self._pages[number] = page
            self._changed.notify_all()

    async def close(self, count: int) -> None:
        async with self._changed:
            self._count = count
            self._changed.notify_all()

    async def take(self, number: int) -> pa.Table | None:
        """None is the end of the stream."""
        async with self._changed:
            await self._changed.wait_for(lambda: number in self._pages or number >= self._count)
        if number >= self._count:
            return None
        page, self._pages[number] = self._pages[number], None
        if page is None:
            raise PhotorayError("Ray lost the process that hands out the work. Run the job again, and it will go on.")
        return page


def _take_pages(mailbox: ActorHandle, first: int, end: int | None) -> Iterator[pa.Table]:
    for number in itertools.islice(itertools.count(), first, end):
        page = ray.get(mailbox.take.remote(number))
        if page is None:
            return
        yield page


class _Pages(Datasource):
    def __init__(self, mailbox: ActorHandle, spans: Sequence[tuple[int, int | None]]) -> None:
        super().__init__()
        self._reads = [functools.partial(_take_pages, mailbox, *span) for span in spans]

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(self, parallelism: int, *_: Any, **__: Any) -> list[ReadTask]:
        unknown = BlockMetadata(num_rows=None, size_bytes=None, exec_stats=None, input_files=None)
        return [ReadTask(read, unknown) for read in self._reads]


def _read(mailbox: ActorHandle, spans: Sequence[tuple[int, int | None]], split: int) -> Dataset:
    """A read task for each span of pages. They reserve no core, since the actors may hold every one."""
    return ray.data.read_datasource(
        _Pages(mailbox, spans),
        override_num_blocks=len(spans) * split,
        compute=TaskPoolStrategy(size=1),
        num_cpus=0,
        label_selector=on_this_node(),
    )
