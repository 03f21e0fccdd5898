"""Where the heavy work on a table is done. Here that is the calling process; the pipelines have a subclass for Ray."""

import functools
import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import lance

from ...errors import PhotorayError
from .dataset import Result
from .table import Table

Kept = TypeVar("Kept")
# Calls a function with an object that stays where it was made, and gives the result.
Resident = Callable[[Callable[[Kept], Any]], Any]
# Opens the table in another process. It raises UnreachableError unless that process sees this very table.
Opener = Callable[[], Table]


class UnreachableError(PhotorayError):
    pass


class Workers:
    """Work must be picklable, and may be done more than once."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def map(self, works: Iterable[Callable[[Table], Result]]) -> Iterator[Result]:
        """In order."""
        return (work(self.table) for work in works)

    def resident(self, make: Callable[[Table], Kept]) -> Resident[Kept]:
        """The object is made on first use, and kept between calls."""
        get = functools.cache(functools.partial(make, self.table))
        return lambda work: work(get())


def reader_of(table: Table, dataset: lance.LanceDataset) -> Opener:
    """For workers that only read that version, in a job that may not be allowed to write."""
    return functools.partial(_open_version, table.uri, dataset.version, _digest(dataset))


@functools.lru_cache(maxsize=1)
def _open_version(uri: str, version: int, digest: str) -> Table:
    """Another machine may have another table at the same path."""
    try:
        table = Table(uri)
        if not table.store.is_folder(uri):  # asked first, since Lance would wait out a refusal as it does an outage
            raise PhotorayError("it is not on their machine")
        if table.attempt(_digest, version) != digest:
            raise PhotorayError("their machine has another table there")
    except (PhotorayError, OSError) as error:
        raise UnreachableError(str(error)) from error
    return table


def _digest(dataset: lance.LanceDataset) -> str:
    """Of the names of its files, which are random."""
    fragments = [fragment.metadata.to_json() for fragment in dataset.get_fragments()]
    return hashlib.sha256(json.dumps(fragments, sort_keys=True, default=str).encode()).hexdigest()
