"""Running a pipeline over photos with no table, for training and evaluation: here, or on a cluster."""

import contextlib
import contextvars
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from ...archive.sources.listing import Listed
from ...cluster.cores import usable_cores
from ...cluster.session import NONE, chosen_cluster, connected
from ...models.runtime.machine import usable_gpus
from ...models.runtime.runtime import Device, Precision
from ...stages.engine import Engine, views_of
from ...stages.loader import Loader
from ...stages.pipeline import Pipeline
from ...stages.task import Task
from .mirroring import MirroringLoader
from .placement import Placement

_placement: contextvars.ContextVar[Placement | None] = contextvars.ContextVar("placement", default=None)


@contextlib.contextmanager
def encoding_on(cluster: str | None, device: Device = "auto") -> Iterator[None]:
    """Where `run_pipeline` works meanwhile. Otherwise that is RAY_ADDRESS, or this process."""
    before = _placement.set(Placement(device=device, cluster=cluster))
    try:
        yield
    finally:
        _placement.reset(before)


def run_pipeline(
    pipeline: Pipeline, photos: Sequence[Listed], precision: Precision = "auto", mirrored: bool = False
) -> Iterator[pa.Table]:
    """Results in no fixed order, with each photo's position in OWN_ROW. In each, all photos failed or none did."""
    placement = _placement.get() or Placement()
    cluster = chosen_cluster(placement.cluster) or NONE
    tasks = (Task(photo, row=position) for position, photo in enumerate(photos))
    loader_type = MirroringLoader if mirrored else Loader
    if not photos:
        return
    if cluster == NONE:
        cores = usable_cores(0 if usable_gpus(placement.device) else pipeline.memory_per_core)
        engine = Engine(pipeline, precision, placement.device, cores)
        with contextlib.closing(loader_type(views_of(pipeline, precision), cores)) as loader:
            yield from engine.run(loader.load(tasks))
        return
    from ...cluster.flow import Flow
    from .on_ray import JobWorker, score_on_ray

    placement = replace(placement, precision=precision, cluster=cluster)
    with connected(cluster, usable_cores()), contextlib.closing(Flow()) as flow:
        yield from score_on_ray(flow, tasks, pipeline, placement, partial(JobWorker, loader_type=loader_type))
