"""Scanning the rows that meet a user's SQL condition."""

import re
from collections.abc import Sequence
from typing import Any

import lance
import pyarrow as pa

from ...errors import UsageError
from ...stages import presets
from ...stages.schema import visible_columns
from ..table.connection import plain_reason


def scanner(
    dataset: lance.LanceDataset, columns: Sequence[str], where: str | None, also: str | None = None, **options: Any
) -> lance.LanceScanner:
    """`where` is the user's SQL, and `also` a condition of ours."""
    condition = " AND ".join(f"({part})" for part in (where and _checked(where, dataset), also) if part) or None
    return dataset.scanner(list(columns), condition, batch_readahead=2, io_buffer_size=256 << 20, **options)


def _checked(where: str, dataset: lance.LanceDataset) -> str:
    from .dialect import translate  # sqlglot is slow to import, and most commands have no condition

    try:
        condition = translate(where, dataset.schema)
        dataset.scanner(["uri"], condition).explain_plan()
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot use --where {where!r}: {_explained(error, dataset.schema)}") from error
    return condition


def _explained(error: Exception, schema: pa.Schema) -> str:
    reason = plain_reason(error)
    if not (unknown := re.search(r'No field named "?(\w+)', reason)):
        return reason
    if unknown[1] in presets.widest().schema.names:
        return f"the column {unknown[1]} comes from `photoray label`, which has not been run on this table."
    columns = ", ".join(visible_columns(schema))
    return f"there is no column {unknown[1]}. A text needs single quotes, and the columns are {columns}."
