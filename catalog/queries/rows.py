"""Streaming the rows that meet a condition."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ...errors import PhotorayError
from ..table.connection import plain_reason
from ..table.table import Table
from .conditions import scanner


def matching(
    table: Table, columns: Sequence[str], statuses: Sequence[str], where: str | None
) -> Iterator[pa.RecordBatch]:
    """The status is checked apart from the user's SQL, so that it cannot be undone."""
    try:
        for batch in scanner(table.latest(), columns, where).to_batches():
            yield batch.filter(pc.is_in(batch["status"], pa.array(statuses)))
    except (OSError, ValueError) as error:
        raise PhotorayError(f"Cannot read {table.uri}: {plain_reason(error)}") from error
