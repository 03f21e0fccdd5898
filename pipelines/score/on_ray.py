"""The Ray Data runner. Blocks carry tasks and results; photos are read inside the actors, never by the driver."""

import functools
import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from typing import Any

import pyarrow as pa
import ray.data
from ray.exceptions import RayError
from ray.util.metrics import Counter

from ...archive.threads import batched
from ...cluster.blocks import contents_of, number_of, pack
from ...cluster.sizing import Layout, Pool, lay_out, live_nodes, with_pools, within_memory
from ...errors import PhotorayError
from ...models.runtime.choice import Device, Precision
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
_MOST_FRUITLESS_ROUNDS = 3


def _unpack(block: pa.Table) -> list[Any]:
    contents = contents_of(block)
    if isinstance(contents, PhotorayError):
        raise contents
    return contents


class _Actor(ABC):
    """A fault travels to the driver as a value, since an exception would only have the block run again."""

    def __init__(self, lineup: Lineup, placement: Placement, pool: Pool, stages: Sequence[str]) -> None:
        self.lineup, self.stages = lineup, stages
        self.precision: Precision = placement.precision
        self.device: Device = placement.device if pool.gpus or placement.device == "mps" else "cpu"
        self.cores = max(1, pool.cores)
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
            return pack(number_of(block), self.finish(list(work(_unpack(block)))))
        except PhotorayError as error:
            return pack(number_of(block), error)
        except Exception as error:
            return pack(number_of(block), PhotorayError(f"A Ray worker failed: {error!r}"))

    def finish(self, results: list[Any]) -> list[Any]:
        for rows in results:
            self._photos.inc(len(rows), {"status": rows["status"][0].as_py()})
        return join_alike(results)


class ScorePhotos(_Actor):
    def start(self) -> Any:
        return Scorer(self.lineup, None, self.precision, self.device, self.cores).run


class RunStages(_Actor):
    def start(self) -> Any:
        return functools.partial(
            Engine(self.lineup, self.precision, self.device, self.cores).advance, names=self.stages
        )

    def finish(self, results: list[Any]) -> list[Any]:
        return results


class DecodePhotos(RunStages):
    def start(self) -> Any:
        load, advance = Loader(views_of(self.lineup, self.precision), self.cores).load, super().start()
        return lambda tasks: advance(load(tasks))


class RunModels(_Actor):
    def start(self) -> Any:
        return Engine(self.lineup, self.precision, self.device, self.cores).run


def _through(
    dataset: ray.data.Dataset, actor: type[_Actor], lineup: Lineup, placement: Placement, pool: Pool, *stages: str
) -> ray.data.Dataset:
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
        fn_constructor_args=(lineup, placement, pool, stages),
        compute=strategy,
        batch_size=1,
        batch_format="pyarrow",
        max_restarts=0,
        max_task_retries=0,
        num_cpus=pool.cores,
        num_gpus=pool.gpus,
    )


def _block_size(layout: Layout, lineup: Lineup) -> int:
    if not layout.models.gpus:
        return _PHOTOS_PER_CORE_IN_A_BLOCK * layout.models.cores
    return _PHOTOS_IN_A_GPU_BLOCK // (4 if lineup.with_labels else 1)  # their pictures are many times the size


def _lay_out(placement: Placement, lineup: Lineup) -> Layout:
    nodes = live_nodes() if placement.pools else within_memory(live_nodes(), lineup.memory_per_core)
    wishes = placement.device, placement.workers, placement.actors_per_gpu
    layout = with_pools(nodes, placement.pools, *wishes) if placement.pools else lay_out(nodes, *wishes)
    if not any(node.gpus if layout.models.gpus else node.cores for node in nodes):
        log.info("Waiting for the cluster to add a %s node.", "GPU" if layout.models.gpus else "worker")
    return layout


def _run(blocks: list[pa.Table], layout: Layout, lineup: Lineup, placement: Placement) -> Iterator[pa.Table]:
    """Leaves out the blocks of any actor that dies. Ray would hold them for its restart, which may find no room."""
    dataset = ray.data.from_blocks(blocks)  # pyright: ignore[reportArgumentType]
    dataset.context.max_errored_blocks = -1
    if layout.decoders:
        # A GPU would only wait for the stages that cannot use it.
        early = [s.name for s in lineup.pixel_stages if s.cpu_only and layout.models.gpus and s.name not in layout.own]
        dataset = _through(dataset, DecodePhotos, lineup, placement, layout.decoders, *early)
    for stage, pool in layout.own.items():
        dataset = _through(dataset, RunStages, lineup, placement, pool, stage)
    dataset = _through(dataset, RunModels if layout.decoders else ScorePhotos, lineup, placement, layout.models)
    try:
        yield from dataset.iter_batches(batch_size=1, batch_format="pyarrow", prefetch_batches=0)
    except RayError as error:
        log.warning("Ray lost some work, which will be run again: %s", str(error).strip().splitlines()[-1])


def score_on_ray(tasks: Iterable[Task], lineup: Lineup, placement: Placement) -> Iterator[pa.Table]:
    remaining, window, numbers = iter(tasks), _FIRST_WINDOW, count()
    unfinished: dict[int, pa.Table] = {}
    fruitless_rounds = 0
    while fruitless_rounds < _MOST_FRUITLESS_ROUNDS:
        layout = _lay_out(placement, lineup)
        for block, number in zip(
            batched(islice(remaining, window), _block_size(layout, lineup)), numbers, strict=False
        ):
            unfinished[number] = pack(number, block)
        if not unfinished:
            return
        fruitless_rounds += 1
        for finished in _run(list(unfinished.values()), layout, lineup, placement):
            if unfinished.pop(number_of(finished), None) is not None:
                fruitless_rounds = 0
                yield from _unpack(finished)
        window = min(10 * window, _LARGEST_WINDOW)
    raise PhotorayError("Ray's actors keep dying. Check that every node has photoray installed, and enough memory.")
