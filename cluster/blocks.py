"""Pieces of work through Ray Data's actor pools, a piece to a block, each finished once whichever actors die."""

import functools
import logging
import pickle
import threading
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
import ray.data
from ray.data import Dataset
from ray.data._internal.execution.streaming_executor import StreamingExecutor
from ray.exceptions import RayError

from ..errors import PhotorayError
from .session import hide_progress
from .sizing import Pool

log = logging.getLogger(__name__)
_MOST_FRUITLESS_ROUNDS, _CLOSING_SECONDS = 3, 20
Route = Callable[[Dataset], Dataset]  # leads the blocks `through` their actors


def _pack(number: int, contents: object) -> pa.Table:
    return pa.table({"number": [number], "payload": pa.array([pickle.dumps(contents)], pa.large_binary())})


def _number(block: pa.Table) -> int:
    return block["number"][0].as_py()


def _unpack(block: pa.Table) -> Any:
    contents = pickle.loads(block["payload"][0].as_buffer())
    if isinstance(contents, PhotorayError):
        raise contents
    return contents


class Actor(ABC):
    """A fault travels to the driver as a value, since an exception would only have the block run again."""

    blocks_at_once = 1

    def __init__(self) -> None:
        self._starting, self._started = threading.Lock(), functools.cache(self.start)

    @abstractmethod
    def start(self) -> Callable[[Any], Any]:
        """Loads what the actor needs, and returns the function that works on a piece."""

    def __call__(self, block: pa.Table) -> pa.Table:
        try:
            with self._starting:
                work = self._started()
            return _pack(_number(block), work(_unpack(block)))
        except PhotorayError as error:
            return _pack(_number(block), error)
        except Exception as error:
            return _pack(_number(block), PhotorayError(f"A Ray worker failed: {error!r}"))


def through(dataset: Dataset, actor: type[Actor], pool: Pool, *arguments: object) -> Dataset:
    """`arguments` are the actor's."""
    strategy = ray.data.ActorPoolStrategy(
        min_size=pool.least,
        max_size=pool.most,
        initial_size=pool.start,
        max_concurrent_calls_per_actor=actor.blocks_at_once,
        max_tasks_in_flight_per_actor=actor.blocks_at_once + 1,
        enable_true_multi_threading=True,
    )
    return dataset.map_batches(
        actor,  # pyright: ignore[reportArgumentType]
        fn_constructor_args=arguments,
        compute=strategy,
        batch_size=1,
        batch_format="pyarrow",
        # Ray would hold a dead actor's blocks for its restart, which may find no room.
        max_restarts=0,
        max_task_retries=0,
        num_cpus=pool.cores,
        num_gpus=pool.gpus,
    )


class Flow:
    """One job's blocks. If another thread reads it, close it before Ray is shut down under that thread."""

    def __init__(self) -> None:
        self._name, self._in_ray, self._closed = f"photoray-{uuid.uuid4().hex[:8]}", threading.Lock(), False

    def finish_all(self, pieces: Iterable[object], route: Route) -> Iterator[tuple[int, Any]]:
        """Each piece's position and result, in no fixed order."""
        unfinished, fruitless_rounds = {number: _pack(number, piece) for number, piece in enumerate(pieces)}, 0
        while unfinished:
            if (fruitless_rounds := fruitless_rounds + 1) > _MOST_FRUITLESS_ROUNDS:
                raise PhotorayError(
                    "Ray's actors keep dying. Check that every node has photoray installed, and enough memory."
                )
            for block in self._round(list(unfinished.values()), route):
                if unfinished.pop(_number(block), None) is not None:
                    fruitless_rounds = 0
                    yield _number(block), _unpack(block)

    def _round(self, blocks: list[pa.Table], route: Route) -> Iterator[pa.Table]:
        """Leaves out the blocks of any actor that dies."""
        with self._in_ray:
            if self._closed:
                raise PhotorayError("The job was stopped.")
            dataset = ray.data.from_blocks(blocks)  # pyright: ignore[reportArgumentType]
            dataset.context.max_errored_blocks = -1
            hide_progress(dataset.context)
            dataset = route(dataset)
            dataset.set_name(self._name)
            try:
                yield from dataset.iter_batches(batch_size=1, batch_format="pyarrow", prefetch_batches=0)
            except RayError as error:
                if not self._closed:
                    log.warning("Ray lost some work, which will be run again: %s", str(error).strip().splitlines()[-1])

    def close(self) -> None:
        self._closed, deadline = True, time.monotonic() + _CLOSING_SECONDS
        while self._in_ray.locked() and time.monotonic() < deadline:
            # A data set does not know its executor until the first block is done.
            for thread in threading.enumerate():
                if isinstance(thread, StreamingExecutor) and self._name in thread.name:
                    thread.shutdown(force=True)
            time.sleep(0.02)
