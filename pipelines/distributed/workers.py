"""A job's connection to its cluster, through which it has workers read and write the table."""

import contextlib
import functools
import logging
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self

from ...catalog.table.dataset import Result
from ...catalog.table.table import Table
from ...catalog.table.workers import Kept, Opener, Resident, UnreachableError, Workers
from ...cluster.cores import usable_cores
from ...cluster.session import NONE, connected

if TYPE_CHECKING:
    from .on_ray import Host

log = logging.getLogger(__name__)


class ClusterWorkers(Workers):
    """It connects when there is work. With no cluster, or once a worker cannot reach the table, this process works."""

    def __init__(self, table: Table, cluster: str | None, make_opener: Callable[[], Opener]) -> None:
        super().__init__(table)
        self._cluster, self._make_opener = cluster or NONE, make_opener
        self._opener: Opener | None = None
        self._has_warned = False
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def connect(self, cluster: str) -> None:
        """Until the job ends."""
        self._cluster = cluster
        self._stack.enter_context(connected(cluster, usable_cores()))

    def note_unreachable(self, reason: str) -> None:
        if not self._has_warned:
            log.warning("Workers cannot use %s, so its rows pass through this process: %s", self.table.uri, reason)
        self._has_warned = True

    def _connected_opener(self) -> Opener | None:
        """None if this process must do the work."""
        if self._cluster != NONE and not self._opener:
            self.connect(self._cluster)
            self._opener = self._make_opener()
        return self._opener

    def _give_up(self, error: UnreachableError) -> None:
        self.note_unreachable(str(error))
        self._cluster, self._opener = NONE, None

    def map(self, works: Iterable[Callable[[Table], Result]]) -> Iterator[Result]:
        works, done = list(works), 0
        if works and (opener := self._connected_opener()):
            from .on_ray import map_on_ray

            try:
                for result in map_on_ray(opener, works):
                    done += 1
                    yield result
            except UnreachableError as error:
                self._give_up(error)
        yield from super().map(works[done:])

    def resident(self, make: Callable[[Table], Kept]) -> Resident[Kept]:
        here = super().resident(make)

        @functools.cache
        def host(opener: Opener) -> "Host":
            from .on_ray import Host

            return self._stack.enter_context(contextlib.closing(Host(opener, make)))

        def run(work: Callable[[Kept], Any]) -> Any:
            if opener := self._connected_opener():
                try:
                    return host(opener).run(work)
                except UnreachableError as error:
                    self._give_up(error)
            return here(work)

        return run
