"""The Ray Data runner. Blocks carry tasks and results; photos are read inside the actors, never by the driver."""

import logging
from collections.abc import Callable, Generator, Iterable, Sequence
from itertools import chain, islice
from typing import Any

import pyarrow as pa
from ray.data import Dataset
from ray.util.metrics import Counter

from ...archive.threads import batched
from ...cluster.blocks import Actor, Flow, through
from ...cluster.sizing import Layout, Pool, lay_out, live_nodes, with_pools, within_memory
from ...models.runtime.runtime import Device, Precision
from ...stages.engine import Engine, join_alike, views_of
from ...stages.loader import Loader
from ...stages.pipeline import Pipeline
from ...stages.scorer import Scorer
from ...stages.task import Task
from .placement import Placement

log = logging.getLogger(__name__)
# Ray Data needs all of a data set's blocks up front, so a long backlog runs as a series of growing windows.
_FIRST_WINDOW, _LARGEST_WINDOW = 20_000, 2_000_000
_PHOTOS_PER_CORE_IN_A_BLOCK, _PHOTOS_IN_A_GPU_BLOCK = 16, 256
Work = Callable[[Any], Any]


class _PhotoActor(Actor):
    blocks_at_once = 2  # while one drains, the next keeps the cores busy

    def __init__(self, pipeline: Pipeline, placement: Placement, pool: Pool, stages: Sequence[str]) -> None:
        super().__init__()
        self.pipeline, self.stages = pipeline, stages
        self.precision: Precision = placement.precision
        self.device: Device = placement.device if pool.gpus or placement.device == "mps" else "cpu"
        self.cores = max(1, pool.cores)

    def engine(self) -> Engine:
        return Engine(self.pipeline, self.precision, self.device, self.cores)


def _counted(run: Callable[[Any], Iterable[pa.Table]]) -> Work:
    """For the actors that finish rows."""
    photos = Counter("photoray_photos", "Photos processed, by status", tag_keys=("status",))

    def work(piece: Any) -> list[pa.Table]:
        results = list(run(piece))
        for rows in results:
            photos.inc(len(rows), {"status": rows["status"][0].as_py()})
        return join_alike(results)

    return work


class ScorePhotos(_PhotoActor):
    def start(self) -> Work:
        return _counted(Scorer(self.pipeline, None, self.precision, self.device, self.cores).run)


class RunStages(_PhotoActor):
    def start(self) -> Work:
        engine = self.engine()
        return lambda block: engine.advance(block, self.stages)


class DecodePhotos(RunStages):
    def start(self) -> Work:
        load, advance = Loader(views_of(self.pipeline, self.precision), self.cores).load_block, super().start()
        return lambda tasks: advance(load(tasks))


class RunModels(_PhotoActor):
    def start(self) -> Work:
        return _counted(self.engine().finish)


def _lay_out(pipeline: Pipeline, placement: Placement) -> Layout:
    wishes = placement.device, placement.workers, placement.actors_per_gpu
    if placement.pools:
        return with_pools(live_nodes(), placement.pools, *wishes)
    return lay_out(within_memory(live_nodes(), pipeline.memory_per_core), *wishes)


def _block_size(layout: Layout, pipeline: Pipeline) -> int:
    if not layout.models.gpus:
        return _PHOTOS_PER_CORE_IN_A_BLOCK * layout.models.cores
    return _PHOTOS_IN_A_GPU_BLOCK // (
        4 if len(pipeline.pixel_steps) > 1 else 1
    )  # their pictures are many times the size


def _route(dataset: Dataset, pipeline: Pipeline, placement: Placement) -> Dataset:
    """Laid out anew for each round, since nodes come and go."""
    layout = _lay_out(pipeline, placement)
    if not any(node.gpus if layout.models.gpus else node.cores for node in live_nodes()):
        log.info("Waiting for the cluster to add a %s node.", "GPU" if layout.models.gpus else "worker")
    # A GPU would only wait for the stages that cannot use it.
    early = [
        s.name for s in pipeline.pixel_steps if not s.stage.uses_gpu and layout.models.gpus and s.name not in layout.own
    ]
    steps: list[tuple[type[Actor], Pool, list[str]]] = [
        *([(DecodePhotos, layout.decoders, early)] if layout.decoders else []),
        *((RunStages, pool, [stage]) for stage, pool in layout.own.items()),
        (RunModels if layout.decoders else ScorePhotos, layout.models, []),
    ]
    for actor, pool, stages in steps:
        dataset = through(dataset, actor, pool, pipeline, placement, pool, stages)
    return dataset


def score_on_ray(flow: Flow, tasks: Iterable[Task], pipeline: Pipeline, placement: Placement) -> Generator[pa.Table]:
    remaining, window = iter(tasks), _FIRST_WINDOW
    for first in remaining:
        pieces = batched(
            chain([first], islice(remaining, window - 1)), _block_size(_lay_out(pipeline, placement), pipeline)
        )
        for _, results in flow.finish_all(pieces, lambda dataset: _route(dataset, pipeline, placement)):
            yield from results
        window = min(10 * window, _LARGEST_WINDOW)
