"""Streaming the rows that meet a condition."""

import contextlib
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import lance
import pyarrow as pa
import pyarrow.compute as pc

from ..table.table import Table
from .conditions import scanner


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
                yield batch.filter(pc.is_in(batch["status"], pa.array(statuses)))
            return
