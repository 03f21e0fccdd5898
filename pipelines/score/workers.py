"""Scoring as a route of actor pools: one pool on CPUs; for GPUs, decoders that feed the actors with the models."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
from ray.util.metrics import Counter

from ...cluster.cores import usable_cores
from ...cluster.operators import KILLED_ITS_ACTOR, Operator, Route, Worker
from ...cluster.session import LOCAL
from ...cluster.sizing import MOST_CORES_PER_ACTOR, Layout, Pool, lay_out, within_memory
from ...cluster.survey import survey
from ...models.runtime.machine import usable_gpus
from ...models.runtime.runtime import Device, Precision
from ...stages.blocks import BASE_ROW, DUE
from ...stages.columns import with_columns
from ...stages.engine import Engine, views_of
from ...stages.loader import Loader
from ...stages.pipeline import Pipeline
from ...stages.task import Task
from .placement import Placement

_PHOTOS_PER_CORE_IN_A_BLOCK = 16
_MOST_PHOTOS_IN_A_GPU_BLOCK, _PIXEL_BYTES_IN_A_BLOCK = 256, 64 << 20


@dataclass(frozen=True)
class Role:
    """One pool's part of the pipeline."""

    pipeline: Pipeline
    precision: Precision
    device: Device
    pool: Pool
    stages: Sequence[str]  # the pixel stages that it runs
    decodes: bool
    finishes: bool


class PhotoWorker(Worker):
    """A subclass says how photos enter the first pool, and how results leave the last."""

    def __init__(self, role: Role, loader_type: type[Loader] = Loader) -> None:
        self.role, pipeline = role, role.pipeline
        # A GPU actor reserves no core, but may use several if it finds its node's card unfit.
        cores = min(usable_cores(), MOST_CORES_PER_ACTOR) if role.pool.gpus else max(1, role.pool.cores)
        self._engine = Engine(pipeline, role.precision, role.device, cores)
        self._loader = loader_type(views_of(pipeline, role.precision), cores) if role.decodes else None
        self._photos = Counter("photoray_photos", "Photos processed, by status", tag_keys=("status",))
        # Now, so that a crash while loading is blamed on no photo.
        for name in role.stages:
            self._engine.set_up(pipeline.steps[name])
        for head in pipeline.heads if role.finishes else ():
            self._engine.set_up(head)

    @abstractmethod
    def tasks_in(self, block: pa.Table) -> Iterable[Task]: ...

    @abstractmethod
    def output(self, results: Sequence[pa.Table], passengers: pa.Table) -> pa.Table:
        """`passengers` is the block that was decoded or finished, with any columns that travel beside the photos."""

    def passengers(self, block: pa.Table) -> pa.Table:
        """The columns of an incoming block that travel on beside the decoded photos."""
        return block.select([])

    def __call__(self, block: pa.Table) -> pa.Table:
        if self._loader:
            return self._decode(self._loader, self.tasks_in(block), self.passengers(block))
        return self.run_decoded(block)

    def give_up(self, row: pa.Table) -> pa.Table:
        """An error that may pass, since it may be the node's fault, and so one that erases no earlier result."""
        if self._loader:
            tasks = [
                replace(task, file=task.file._replace(problem=KILLED_ITS_ACTOR), given=None)
                for task in self.tasks_in(row)
            ]
            return self._decode(self._loader, tasks, self.passengers(row))
        failure = {"status": "error", "error": KILLED_ITS_ACTOR, "transient": True, DUE: "", BASE_ROW: None}
        return self.run_decoded(with_columns(row, **{n: pa.array([v], row[n].type) for n, v in failure.items()}))

    def run_decoded(self, block: pa.Table) -> pa.Table:
        if self.role.finishes:
            return self._counted_output(self._engine.finish(block), block)
        return self._engine.advance(block, self.role.stages)

    def _decode(self, loader: Loader, tasks: Iterable[Task], passengers: pa.Table) -> pa.Table:
        if self.role.finishes:  # each photo goes on to the models as soon as it is decoded
            return self._counted_output(list(self._engine.run(loader.load(tasks))), passengers)
        block = loader.load_block(tasks)
        for field, values in zip(passengers.schema, passengers.columns, strict=True):
            block = block.append_column(field, values)
        return self.run_decoded(block)

    def _counted_output(self, results: Sequence[pa.Table], passengers: pa.Table) -> pa.Table:
        for rows in results:
            self._photos.inc(len(rows), {"status": rows["status"][0].as_py()})
        return self.output(results, passengers)


def scoring_route(make_worker: Callable[[Role], PhotoWorker], pipeline: Pipeline, placement: Placement) -> Route:
    """Laid out for the cluster's nodes. If it has none that will do, this waits for the first."""
    layout = _lay_out(pipeline, placement)

    def operator(name: str, pool: Pool, stages: Sequence[str], decodes: bool, finishes: bool) -> Operator:
        device = placement.device if pool.gpus or (finishes and placement.device == "mps") else "cpu"
        role = Role(pipeline, placement.precision, device, pool, stages, decodes, finishes)
        return Operator(name, partial(make_worker, role), pool)

    unpooled = [step for step in pipeline.pixel_steps if step.name not in layout.own]
    # A GPU would only wait for the stages that cannot use it.
    early = [step.name for step in unpooled if layout.models.gpus and not step.stage.uses_gpu]
    late = [step.name for step in unpooled if step.name not in early]
    if layout.decoders:
        operators = [
            operator("DecodePhotos", layout.decoders, early, decodes=True, finishes=False),
            *(operator("RunStage", pool, [name], decodes=False, finishes=False) for name, pool in layout.own.items()),
            operator("RunModels", layout.models, late, decodes=False, finishes=True),
        ]
    else:
        operators = [operator("ScorePhotos", layout.models, late, decodes=True, finishes=True)]
    return Route(operators, _block_rows(layout, pipeline))


def _lay_out(pipeline: Pipeline, placement: Placement) -> Layout:
    nodes = survey(placement.device, usable_gpus)
    on_gpus = placement.device != "cpu" and any(node.usable_gpus for node in nodes)
    if not on_gpus and not placement.pools:
        nodes = within_memory(nodes, pipeline.memory_per_core)
    may_grow = placement.device == "cuda" and placement.cluster not in (None, LOCAL)
    return lay_out(nodes, on_gpus, placement.workers, placement.actors_per_gpu, placement.pools, may_grow)


def _block_rows(layout: Layout, pipeline: Pipeline) -> int:
    if not layout.models.gpus:
        return _PHOTOS_PER_CORE_IN_A_BLOCK * layout.models.cores
    pixel_bytes = sum(3 * view.side**2 for view in set(views_of(pipeline, "auto").values()))
    rows = _MOST_PHOTOS_IN_A_GPU_BLOCK
    while rows > 16 and rows * pixel_bytes > _PIXEL_BYTES_IN_A_BLOCK:
        rows //= 2
    return rows
