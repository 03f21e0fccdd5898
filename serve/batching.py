"""Dynamic batching that never waits: whenever a stream of the model is free, it takes the photos that are decoded."""

import asyncio
import contextlib
import queue
from concurrent.futures import Future, ThreadPoolExecutor

from ..models.runtime.runtime import Runtime
from ..stages.blocks import Loaded
from ..stages.scorer import Result, Scorer

_Waiting = tuple[Loaded, Future[Result]]


class Batcher:
    """Photos are decoded one by one before they join a batch, so that a broken or slow one holds up no other."""

    def __init__(self, scorer: Scorer, runtime: Runtime, cores: int) -> None:
        self._scorer, self._batch_size = scorer, runtime.batch_size
        self._decoders, self._streams = ThreadPoolExecutor(cores), ThreadPoolExecutor(runtime.streams(cores))
        self._waiting: queue.SimpleQueue[_Waiting] = queue.SimpleQueue()

    async def score(self, photo: bytes) -> Result:
        loaded = await asyncio.wrap_future(self._decoders.submit(self._scorer.load, photo))
        if loaded.error:
            raise loaded.error
        result: Future[Result] = Future()
        self._waiting.put((loaded, result))
        self._streams.submit(self._take_batch)
        return await asyncio.wrap_future(result)

    def _take_batch(self) -> None:
        batch: list[_Waiting] = []
        with contextlib.suppress(queue.Empty):
            while len(batch) < self._batch_size:
                loaded, result = self._waiting.get_nowait()
                if result.set_running_or_notify_cancel():  # not if its client has gone
                    batch.append((loaded, result))
        if batch:
            self._run(batch)

    def _run(self, batch: list[_Waiting]) -> None:
        try:
            results = self._scorer.score_loaded([loaded for loaded, _ in batch])
        except Exception as error:
            if len(batch) == 1:
                return batch[0][1].set_exception(error)
            for alone in batch:  # only the photo at fault fails
                self._run([alone])
        else:
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)
