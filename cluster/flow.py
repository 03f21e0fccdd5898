"""Running a stream of Arrow blocks through a route of actor pools, as one Ray Data execution however long it is."""

import contextlib
import contextvars
import logging
import math
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from typing import cast

import pyarrow as pa
import pyarrow.compute as pc
import ray
from ray.data import DataContext, ExecutionResources
from ray.exceptions import RayError, RayTaskError

from ..errors import PhotorayError
from .feed import Feed
from .operators import Route
from .session import environment, hide_progress
from .sizing import Pool, live_nodes
from .stream import ROW_ID, Stream

log = logging.getLogger(__name__)
STALL_SECONDS = 30
_CLOSING_SECONDS, _SECONDS_BETWEEN_HEAD_COUNTS = 20, 2
# Ray Data's default asks for a spare node of every kind that is busy. This one heeds a dataset's resource limits.
_AUTOSCALER = {"RAY_DATA_CLUSTER_AUTOSCALER": "V2"}
_check: contextvars.ContextVar[Callable[[], None]] = contextvars.ContextVar("check")


class _StalledError(Exception):
    pass


class Flow:
    """One job. If another thread reads its results, close it before Ray is shut down under that thread."""

    def __init__(self) -> None:
        self._stop, self._running = threading.Event(), threading.Lock()

    def run(
        self, blocks: Iterable[pa.Table], route: Route, lay_out_again: Callable[[], Route] | None = None
    ) -> Generator[pa.Table]:
        """The last pool's blocks, in no fixed order. Every row is done once, whichever actors or nodes are lost.

        `blocks` have one schema and `route.block_rows` rows each, and may arrive slowly. Should the loss of a node
        stall the job, it goes on along the route that `lay_out_again` gives.
        """
        with self._running, environment(_AUTOSCALER):
            stream = Stream(blocks, self._stop)
            try:
                while True:
                    try:
                        yield from self._execute(stream, route)
                        break
                    except _StalledError:
                        log.warning("A node was lost, so the job is laid out anew for the others.")
                        stream.rewind()
                        route = lay_out_again() if lay_out_again else route
                stream.raise_if_incomplete()
            finally:
                self._stop.set()

    def close(self) -> None:
        self._stop.set()
        if self._running.acquire(timeout=_CLOSING_SECONDS):
            self._running.release()

    def _execute(self, stream: Stream, route: Route) -> Generator[pa.Table]:
        with contextlib.closing(Feed(stream, route.block_rows, self._stop)) as feed, _plain_errors():
            watchdog = _Watchdog(self._stop, may_stall=len(route.operators) > 1)
            watchdog.check()
            if feed.block_count == 0:
                return
            route = _fitted(route, feed.block_count)
            dataset = route.apply(feed.dataset())
            _configure(dataset.context, route, feed.target_bytes)
            _check.set(watchdog.check)
            for block in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
                stream.finish(pc.list_flatten(block[ROW_ID]).to_numpy())
                yield cast(pa.Table, block).drop_columns(ROW_ID)
                watchdog.note_result()


class _Watchdog:
    """Ends an execution when asked to, or when it stalls after losing a node.

    Only the actor that made a lost block can make it again. If that actor finds no room, because the others of its
    pool hold every core that is left, the next pool waits for ever.
    """

    def __init__(self, stop: threading.Event, may_stall: bool) -> None:
        self._stop, self._may_stall = stop, may_stall
        self._nodes: set[str] = set()
        self._counted_at = self._quiet_since = -math.inf
        self._lost_a_node = False

    def note_result(self) -> None:
        self._quiet_since = time.monotonic()

    def check(self) -> None:
        if self._stop.is_set():
            raise PhotorayError("The job was stopped.")
        now = time.monotonic()
        if self._may_stall and now - self._counted_at > _SECONDS_BETWEEN_HEAD_COUNTS:
            nodes = {node.id for node in live_nodes()}
            if self._nodes - nodes and not self._lost_a_node:
                self._lost_a_node, self._quiet_since = True, now
            self._nodes, self._counted_at = nodes, now
        if self._lost_a_node and now - self._quiet_since > STALL_SECONDS:
            raise _StalledError


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except RayTaskError as error:
        if isinstance(error.cause, PhotorayError):
            raise error.cause from None
        raise PhotorayError(f"A Ray worker failed: {error.cause!r}") from error
    except RayError as error:
        reason = str(error).strip().splitlines()[-1]
        raise PhotorayError(f"Ray could not run the job. Has every node photoray installed? {reason}") from error


def _fitted(route: Route, blocks: int | None) -> Route:
    """No pool has more actors than the job has blocks, and one that can grow starts on all the cores that are free."""
    fixed = (operator.pool for operator in route.operators if not operator.pool.least)
    free_cores = ray.available_resources().get("CPU", 0) - sum(pool.actors * pool.cores for pool in fixed)

    def fit(pool: Pool) -> Pool:
        least = pool.least and max(pool.least, int(free_cores // max(1, pool.cores)))
        return replace(pool, actors=min(pool.actors, blocks or pool.actors), least=least)

    return replace(route, operators=[replace(operator, pool=fit(operator.pool)) for operator in route.operators])


def _configure(context: DataContext, route: Route, target_bytes: int) -> None:
    hide_progress(context)
    context.target_max_block_size = target_bytes
    context.max_errored_blocks = 0
    context.raise_original_map_exception = True
    context.execution_no_progress_timeout_s = -1  # a listing may be slow, and so may a new node
    context.execution_options.preserve_order = False
    context.custom_execution_callback_classes = [*context.custom_execution_callback_classes, _Checks]  # pyright: ignore[reportAttributeAccessIssue]
    # An actor that was dropped while it waited for a GPU would only have to load again.
    context.autoscaling_config.actor_pool_util_downscaling_threshold = -1
    # These limits bound only what Ray Data adds by itself, which is nothing but the growth of a pool onto free cores.
    # Nodes are then added for waiting actors alone, and so none stands idle.
    pools = [operator.pool for operator in route.operators]
    cores = sum(pool.actors * pool.cores for pool in pools) if any(pool.least for pool in pools) else 0
    context.execution_options.resource_limits = ExecutionResources.for_limits(cpu=cores, gpu=0, memory=0)


class _Checks:
    """An execution callback, since the thread that iterates is blocked just when the job must be ended.

    Ray makes it on that thread, with no arguments.
    """

    def __init__(self) -> None:
        self._check = _check.get()

    def on_execution_step(self, executor: object) -> None:
        self._check()

    def before_execution_starts(self, executor: object) -> None: ...

    def after_execution_succeeds(self, executor: object) -> None: ...

    def after_execution_fails(self, executor: object, error: Exception) -> None: ...
