"""The Ray Data runner. Blocks carry tasks and results; photos are read inside the actors, never by the driver."""

import functools
import logging
import pickle
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
import ray.data
from ray.exceptions import RayError
from ray.util.metrics import Counter

from ...archive.threads import batched
from ...cluster.sizing import Layout, Pool, lay_out, live_nodes
from ...errors import PhotorayError
from ...scoring.engine import Engine, join_alike, views_of
from ...scoring.lineup import Lineup
from ...scoring.loader import Loader, Task
from ...scoring.scorer import Scorer
from .runners import Placement

log = logging.getLogger(__name__)
# Ray Data needs all of a data set's blocks up front, so a long backlog runs as a series of growing windows.
_FIRST_WINDOW, _LARGEST_WINDOW = 20_000, 2_000_000
_PHOTOS_PER_CORE_IN_A_BLOCK, _PHOTOS_IN_A_GPU_BLOCK = 16, 256
# While one block drains, the next keeps the cores busy.
_BLOCKS_AT_ONCE = 2


def _pack(value: object) -> pa.Table:
    return pa.table({"payload": pa.array([pickle.dumps(value)], pa.large_binary())})


def _unpack(block: pa.Table) -> Iterator[Any]:
    for payload in block["payload"]:
        value = pickle.loads(payload.as_buffer())
        if isinstance(value, PhotorayError):
            raise value
        yield from value


class _Actor(ABC):
    """A fault that no retry can mend travels to the driver as a value, since Ray would retry an exception."""

    def __init__(self, lineup: Lineup, placement: Placement, cores: int) -> None:
        self.lineup, self.placement, self.cores = lineup, placement, cores
        self._starting = threading.Lock()
        self._started = functools.cache(self.start)
        self._photos = Counter("photoray_photos", "Photos processed, by status", tag_keys=("status",))

    @abstractmethod
    def start(self) -> Any:
        """Loads what the actor needs, and returns the function that does its work."""

    def __call__(self, block: pa.Table) -> pa.Table:
        try:
            with self._starting:
                work = self._started()
            return _pack(self.finish(list(work(list(_unpack(block))))))
        except PhotorayError as error:
            return _pack(error)

    def finish(self, results: list[Any]) -> list[Any]:
        for rows in results:
            self._photos.inc(len(rows), {"status": rows["status"][0].as_py()})
        return join_alike(results)


class ScorePhotos(_Actor):
    def start(self) -> Any:
        device = "mps" if self.placement.device == "mps" else "cpu"
        return Scorer(self.lineup, None, self.placement.precision, device, self.cores).run


class DecodePhotos(_Actor):
    def start(self) -> Any:
        return Loader(views_of(self.lineup, self.placement.precision), self.cores).load

    def finish(self, results: list[Any]) -> list[Any]:
        return results


class RunModels(_Actor):
    def start(self) -> Any:
        return Engine(self.lineup, self.placement.precision, self.placement.device, max(1, self.cores)).run


def _through(dataset: ray.data.Dataset, actor: type[_Actor], pool: Pool, *arguments: object) -> ray.data.Dataset:
    strategy = ray.data.ActorPoolStrategy(
        min_size=pool.least,
        max_size=pool.most,
        initial_size=pool.start,
        max_concurrent_calls_per_actor=_BLOCKS_AT_ONCE,
        max_tasks_in_flight_per_actor=_BLOCKS_AT_ONCE + 1,
        enable_true_multi_threading=True,
    )
    return dataset.map_batches(
        actor,  # pyright: ignore[reportArgumentType]
        fn_constructor_args=(*arguments, pool.cores),
        compute=strategy,
        batch_size=None,
        batch_format="pyarrow",
        num_cpus=pool.cores,
        num_gpus=pool.gpus,
    )


def _block_size(layout: Layout) -> int:
    return _PHOTOS_IN_A_GPU_BLOCK if layout.decoders else _PHOTOS_PER_CORE_IN_A_BLOCK * layout.models.cores


def score_on_ray(tasks: Iterable[Task], lineup: Lineup, placement: Placement) -> Iterator[pa.Table]:
    remaining, window = iter(tasks), _FIRST_WINDOW
    while True:
        nodes = live_nodes()
        layout = lay_out(nodes, placement.device, placement.workers, placement.actors_per_gpu)
        blocks = [_pack(block) for block in batched(islice(remaining, window), _block_size(layout))]
        if not blocks:
            return
        if not any(node.gpus if layout.decoders else node.cores for node in nodes):
            log.info("Waiting for the cluster to add a %s node.", "GPU" if layout.decoders else "worker")
        dataset = ray.data.from_blocks(blocks)  # pyright: ignore[reportArgumentType]
        if layout.decoders:
            dataset = _through(dataset, DecodePhotos, layout.decoders, lineup, placement)
        dataset = _through(dataset, RunModels if layout.decoders else ScorePhotos, layout.models, lineup, placement)
        try:
            for block in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
                yield from _unpack(block)
        except RayError as error:
            raise PhotorayError(f"The Ray job failed: {str(error).strip().splitlines()[-1]}") from error
        window = min(10 * window, _LARGEST_WINDOW)
