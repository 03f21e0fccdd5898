"""Where the heavy work on a table is done. Here that is the calling process; the pipelines have a subclass for Ray."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Concatenate, Generic, ParamSpec, TypeVar

from ...errors import PhotorayError
from .dataset import Result
from .table import Table

Kept = TypeVar("Kept")
Arguments = ParamSpec("Arguments")
# Opens the table in another process. It raises UnreachableError unless that process sees this very table.
Opener = Callable[[], Table]


class UnreachableError(PhotorayError):
    pass


class Resident(Generic[Kept]):
    """An object that is made where it works, on first use, and stays there between calls."""

    def __init__(self, make: Callable[[], Kept]) -> None:
        self._get = functools.cache(make)

    def call(
        self,
        method: Callable[Concatenate[Kept, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        return method(self._get(), *args, **kwargs)


class Workers:
    """Work must be picklable, and may be done more than once."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def map(self, works: Iterable[Callable[[Table], Result]]) -> Iterator[Result]:
        """In order."""
        return (work(self.table) for work in works)

    def resident(self, make: Callable[[Table], Kept]) -> Resident[Kept]:
        return Resident(functools.partial(make, self.table))
