"""Actor pools for Ray Data, in which a row that kills its actor costs only itself.

Ray restarts a dead actor and runs its blocks again, for ever. Each actor therefore notes in a journal what it begins.
A block's second attempt has the actor to itself, and its third goes row by row, which finds the guilty rows.
"""

import contextlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import pyarrow as pa
import ray
from ray.actor import ActorHandle
from ray.data import ActorPoolStrategy, Dataset

from ..errors import PhotorayError
from .journal import start_journal
from .sizing import Pool
from .stream import ROW_ID

KILLED_ITS_ACTOR = "it killed the Ray actor that worked on it, perhaps for lack of memory"
_MOST_STARTS = 3
_MOST_DEATHS_WITHOUT_A_RESULT = 32


class Worker(ABC):
    """What one actor does. It loads its models when it is made, once."""

    @abstractmethod
    def __call__(self, block: pa.Table) -> pa.Table:
        """A row for each row, in order. The last pool of a `Flow` may return any rows, if at least one."""

    def give_up(self, row: pa.Table) -> pa.Table:
        """The result for a row that kills actors. By default such a row ends the job."""
        raise PhotorayError(f"The job cannot get past one of its rows: {KILLED_ITS_ACTOR}.")


@dataclass(frozen=True)
class Operator:
    name: str  # of its actors, in Ray's dashboard and the list of processes
    make_worker: Callable[[], Worker]
    pool: Pool


@dataclass(frozen=True)
class Route:
    """The actor pools that blocks pass through, in order."""

    operators: Sequence[Operator]
    block_rows: int
    blocks_at_once: int = 2  # in each actor: while one drains, the next keeps the cores busy

    def apply(self, dataset: Dataset) -> Dataset:
        journal, blocks_at_once = start_journal(), self.blocks_at_once
        for operator in self.operators:
            pool = operator.pool
            strategy = ActorPoolStrategy(
                min_size=min(pool.least or pool.actors, pool.actors),
                max_size=pool.actors,
                max_concurrent_calls_per_actor=blocks_at_once,
                # Ray grows a pool only when its actors hold 1.75 times the blocks that they can run at once.
                max_tasks_in_flight_per_actor=2 * blocks_at_once if pool.least else blocks_at_once + 1,
                enable_true_multi_threading=True,
            )
            dataset = dataset.map_batches(
                type(operator.name, (_Actor,), {}),
                fn_constructor_args=(operator, journal, blocks_at_once, operator is self.operators[-1]),
                compute=strategy,
                batch_size=self.block_rows,
                batch_format="pyarrow",
                num_cpus=pool.cores,
                num_gpus=pool.gpus,
                label_selector=pool.label_selector,
            )
        return dataset


class _Actor:
    def __init__(self, operator: Operator, journal: ActorHandle, blocks_at_once: int, is_last: bool) -> None:
        self._name, self._journal, self._is_last = operator.name, journal, is_last
        self._blocks_at_once, self._turns = blocks_at_once, threading.Semaphore(blocks_at_once)
        self._taking_turns, self._thread = threading.Lock(), threading.local()
        # Raised from here, an error would reach the driver only as text inside Ray's own.
        self._worker: Worker | Exception
        start = ray.get_runtime_context().get_actor_id()
        try:
            if self._begin(start) >= _MOST_STARTS:
                raise self._keep_dying()
            self._worker = operator.make_worker()
        except Exception as error:
            self._worker = error
        journal.end.remote(start, None)

    def __call__(self, block: pa.Table) -> pa.Table:
        if ROW_ID not in block.column_names:
            return self._run(block)
        result, row_ids = self._run(block.drop_columns(ROW_ID)), block[ROW_ID].combine_chunks()
        if self._is_last:  # its last row lists all the rows that it stands for
            row_ids = pa.ListArray.from_arrays([0] * len(result) + [len(row_ids)], row_ids)
        return result.append_column(ROW_ID, row_ids)

    def _run(self, block: pa.Table) -> pa.Table:
        if isinstance(self._worker, Exception):
            raise self._worker
        work = self._identify()
        earlier_attempts = self._begin(work)
        with self._turn(alone=earlier_attempts > 0):
            if earlier_attempts < 2:
                result = self._worker(block)
            else:
                rows = (self._run_row(self._worker, block.slice(row, 1), (work, row)) for row in range(len(block)))
                result = pa.concat_tables(rows, promote_options="default")
        self._journal.end.remote(work, self._name if earlier_attempts < 2 else None)
        return result

    def _run_row(self, worker: Worker, row: pa.Table, work: Hashable) -> pa.Table:
        if not self._begin(work):
            result = worker(row)
            self._journal.end.remote(work, self._name)
            return result
        if cast(int, ray.get(self._journal.give_up.remote(work, self._name))) > _MOST_DEATHS_WITHOUT_A_RESULT:
            raise self._keep_dying()
        return worker.give_up(row)

    def _identify(self) -> Hashable:
        """Ray's task, which keeps its id when it is run again, and the batch's place in it."""
        task = ray.get_runtime_context().get_task_id()
        last_task, batch = getattr(self._thread, "work", (None, 0))
        self._thread.work = task, batch + 1 if task == last_task else 0
        return self._thread.work

    def _begin(self, work: Hashable) -> int:
        return cast(int, ray.get(self._journal.begin.remote(work)))

    @contextlib.contextmanager
    def _turn(self, alone: bool) -> Iterator[None]:
        turns = self._blocks_at_once if alone else 1
        with self._taking_turns:
            for _ in range(turns):
                self._turns.acquire()
        try:
            yield
        finally:
            self._turns.release(turns)

    def _keep_dying(self) -> PhotorayError:
        return PhotorayError(f"Ray's {self._name} actors keep dying. Check that every node has enough memory.")
