"""Choosing where the photos are scored, and taking results from either runner without ever blocking for long."""

import contextlib
import functools
import queue
import threading
from collections.abc import Generator, Iterator

import pyarrow as pa

from ...catalog.runs.run import Run
from ...cluster.cores import usable_cores
from ...cluster.session import LOCAL, NONE
from ...models.runtime.choice import choose_runtime
from ...models.runtime.machine import usable_gpus
from ...stages.pipeline import Pipeline
from ...stages.scorer import Scorer
from ..distributed.workers import ClusterWorkers
from .backlog import Backlog
from .placement import Placement

# One process keeps this many cores busy; Ray's start-up pays off only past both numbers.
_CORES_FOR_ONE_PROCESS, _PHOTOS_WORTH_RAY = 32, 20_000
_SMALL_JOB = 1024


def choose_cluster(placement: Placement, backlog: Backlog) -> str:
    if placement.cluster or placement.pools:
        return placement.cluster or LOCAL
    gpus = usable_gpus(placement.device)
    big_machine = gpus > 1 or (not gpus and usable_cores() > _CORES_FOR_ONE_PROCESS)
    return LOCAL if big_machine and backlog.count_up_to(_PHOTOS_WORTH_RAY) == _PHOTOS_WORTH_RAY else NONE


@contextlib.contextmanager
def results_of(
    backlog: Backlog, pipeline: Pipeline, placement: Placement, run: Run, workers: ClusterWorkers
) -> Iterator[Iterator[pa.Table | None]]:
    """Results as they come, with None whenever a moment passes without any. An empty backlog starts nothing."""
    count = backlog.count_up_to(_SMALL_JOB)
    if not count:
        yield iter(())
        return
    cluster = choose_cluster(placement, backlog)
    run.summary.runner = "in-process" if cluster == NONE else "ray"
    with contextlib.ExitStack() as stack:
        if cluster == NONE:
            scorer = stack.enter_context(
                Scorer(pipeline, None, placement.precision, placement.device, placement.workers)
            )
            results = scorer.run(backlog, count)
        else:
            from ...cluster.flow import Flow
            from .on_ray import StagingWorker, noting_unreachable, score_on_ray

            if cluster == LOCAL:
                choose_runtime(placement.precision, placement.device)  # Ray would wait for a GPU that cannot come
            workers.connect(cluster)
            flow = stack.enter_context(contextlib.closing(Flow()))
            worker = functools.partial(StagingWorker, staging=run.staging())
            results = score_on_ray(flow, backlog, pipeline, placement, worker)
            results = noting_unreachable(results, workers.note_unreachable)
        yield stack.enter_context(contextlib.closing(_ticking(results)))


def _ticking(results: Generator[pa.Table]) -> Generator[pa.Table | None]:
    arrived: queue.Queue[pa.Table | BaseException] = queue.Queue(1024)
    abandoned = threading.Event()

    def pump() -> None:
        try:
            for rows in results:
                arrived.put(rows)
                if abandoned.is_set():
                    return results.close()
            arrived.put(StopIteration())
        except BaseException as error:
            arrived.put(error)

    threading.Thread(target=pump, daemon=True).start()
    try:
        while True:
            try:
                item = arrived.get(timeout=0.25)
            except queue.Empty:
                item = None
            if isinstance(item, StopIteration):
                return
            if isinstance(item, BaseException):
                raise item
            yield item
    finally:
        abandoned.set()
        with contextlib.suppress(queue.Empty):
            arrived.get_nowait()  # frees the pump if it is waiting for room
