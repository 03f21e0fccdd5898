"""Work on a table as Ray tasks, and in an actor. Each opens the table for itself, with its own node's credentials."""

import functools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ...catalog.table.dataset import Result
from ...catalog.table.table import Table
from ...catalog.table.workers import Opener, UnreachableError
from ...cluster.sizing import live_nodes
from ...cluster.survey import survey
from ...errors import PhotorayError
from ...models.runtime.machine import usable_gpus

_RETRIES = 3
_TASKS_PER_CORE = 2


def _result(task: ray.ObjectRef) -> Any:
    try:
        return ray.get(task)
    except RayTaskError as error:
        if isinstance(error.cause, PhotorayError):
            raise error.cause from None
        raise PhotorayError(f"A Ray worker failed: {error.cause!r}") from error
    except RayError as error:
        raise UnreachableError(f"they keep dying ({type(error).__name__})") from error


def _work_on(opener: Opener, work: Callable[[Table], Result]) -> Result:
    return work(opener())


def map_on_ray(opener: Opener, works: Iterable[Callable[[Table], Result]]) -> Iterator[Result]:
    """In order. Only a few results wait at any time, however many there are."""
    ahead = _TASKS_PER_CORE * sum(node.cores for node in survey("cpu", usable_gpus))
    task: Any = ray.remote(num_cpus=1, max_retries=_RETRIES)(_work_on)
    waiting: deque[ray.ObjectRef] = deque()
    try:
        for work in works:
            waiting.append(task.remote(opener, work))
            if len(waiting) >= ahead:
                yield _result(waiting.popleft())
        while waiting:
            yield _result(waiting.popleft())
    finally:
        for unwanted in waiting if ray.is_initialized() else ():
            ray.cancel(unwanted)


class _TableWriter:
    """Runs as an actor."""

    def __init__(self, opener: Opener, make: Callable[[Table], Any]) -> None:
        # Not yet, since an error raised from here would reach the driver only as text inside Ray's own.
        self._get = functools.cache(lambda: make(opener()))

    def run(self, work: Callable[[Any], Result]) -> Result:
        return work(self._get())


class Host:
    """Keeps an object on the node with most cores. It reserves none, since the models' actors may hold them all."""

    def __init__(self, opener: Opener, make: Callable[[Table], Any]) -> None:
        largest = max(live_nodes(), key=lambda node: node.cores)
        actor: Any = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=_RETRIES)(_TableWriter)
        strategy = NodeAffinitySchedulingStrategy(largest.id, soft=True)
        self._actor = actor.options(scheduling_strategy=strategy).remote(opener, make)

    def run(self, work: Callable[[Any], Result]) -> Result:
        return _result(self._actor.run.remote(work))

    def close(self) -> None:
        ray.kill(self._actor)
