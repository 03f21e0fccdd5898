"""Streaming the rows that meet a condition."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import lance
import pyarrow as pa
import pyarrow.compute as pc

from ..table.dataset import Result
from ..table.table import Table
from ..table.workers import Opener, Workers, reader_of
from .conditions import scanner

# Gives the workers that will open the table with this opener.
Spread = Callable[[Opener], Workers]
_ROWS_IN_A_PIECE = 16_384


def matching(
    table: Table, columns: Sequence[str], statuses: Sequence[str], where: str | None
) -> Iterator[pa.RecordBatch]:
    """The status is checked apart from the user's SQL, so that it cannot be undone."""
    version, delivered = table.latest().version, 0

    def resume(dataset: lance.LanceDataset) -> Iterator[pa.RecordBatch]:
        batches = iter(scanner(dataset, columns, where, offset=delivered or None).to_batches())
        return chain(list(islice(filter(len, batches), 1)), batches)  # a lasting failure shows here, and is raised

    while True:
        # A long scan may outlive its temporary keys or meet an outage, and then goes on from the same row.
        batches = table.attempt(resume, version)
        with contextlib.suppress(OSError, ValueError):
            for batch in batches:
                delivered += len(batch)
                yield _with_status(batch, statuses)
            return


def _with_status(batch: pa.RecordBatch, statuses: Sequence[str]) -> pa.RecordBatch:
    return batch.filter(pc.is_in(batch["status"], pa.array(statuses)))


def map_matching(
    table: Table,
    columns: Sequence[str],
    statuses: Sequence[str],
    where: str | None,
    convert: Callable[[pa.RecordBatch], Result],
    spread: Spread | None,
) -> Iterator[tuple[int, Result]]:
    """The length of each batch of `matching`, and what `convert` makes of it, in order."""
    # An older format is read through a copy on this machine.
    if not spread or not table.is_current():
        yield from ((len(batch), convert(batch)) for batch in matching(table, columns, statuses, where))
        return
    dataset = table.latest()
    scanner(dataset, columns, where)  # a wrong condition is reported before any worker starts
    pieces = [
        _Piece(dataset.version, fragment.fragment_id, offset, _ROWS_IN_A_PIECE)
        for fragment in dataset.get_fragments()
        for offset in range(0, fragment.metadata.num_rows, _ROWS_IN_A_PIECE)
    ]
    works = [partial(_convert_piece, piece, columns, statuses, where, convert) for piece in pieces]
    yield from chain.from_iterable(spread(reader_of(table, dataset)).map(works))


class _Piece(NamedTuple):
    version: int
    fragment: int
    offset: int  # among the fragment's rows that meet the condition
    limit: int


def _convert_piece(
    piece: _Piece,
    columns: Sequence[str],
    statuses: Sequence[str],
    where: str | None,
    convert: Callable[[pa.RecordBatch], Result],
    table: Table,
) -> list[tuple[int, Result]]:
    def read(dataset: lance.LanceDataset) -> pa.Table:
        fragments = [dataset.get_fragment(piece.fragment)]
        return scanner(dataset, columns, where, fragments=fragments, offset=piece.offset, limit=piece.limit).to_table()

    batches = (_with_status(batch, statuses) for batch in table.attempt(read, piece.version).to_batches())
    return [(len(batch), convert(batch)) for batch in batches if len(batch)]
