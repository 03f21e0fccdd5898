"""The SQL conditions that people type, as Lance must be given them."""

import re
from collections.abc import Sequence
from typing import Any

import lance
import pyarrow as pa

from ...errors import UsageError
from ...stages.pipeline import widest_pipeline
from ...stages.schema import visible_columns
from ..table.connection import plain_reason

_TEXT = r"'(?:[^']|'')*'"
_COMPARED = r"\)*\s*(?:[-=<>!+*/]|(?:NOT\s+)?(?:IN|I?LIKE|BETWEEN)\b|IS\b)"
_QUOTED_COLUMN = re.compile(rf'{_TEXT}|"(\w+)"(?={_COMPARED})|"[^"]*"', re.IGNORECASE)
_MOMENT = r"""["'](\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:[\d.]+)?)?["']"""
_TIME_COMPARISON = re.compile(
    rf"{_TEXT}|`?\btaken_at`?(\s*(?:[<>=!]+|(?:NOT\s+)?BETWEEN\s*{_MOMENT}\s*AND)\s*{_MOMENT})", re.IGNORECASE
)


def scanner(
    dataset: lance.LanceDataset, columns: Sequence[str], where: str | None, also: str | None = None, **options: Any
) -> lance.LanceScanner:
    """`where` is the user's SQL, and `also` a condition of ours."""
    # Without the brackets Lance would ignore whatever follows the first complete condition.
    condition = " AND ".join(f"({part}\n)" for part in (where and _in_lances_dialect(where), also) if part) or None
    if where:
        try:
            dataset.scanner(["uri"], condition).explain_plan()
        except (OSError, ValueError) as error:
            raise UsageError(f"Cannot use --where {where!r}: {_explained(error, dataset.schema)}") from error
    return dataset.scanner(list(columns), condition, batch_readahead=2, io_buffer_size=256 << 20, **options)


def _in_lances_dialect(where: str) -> str:
    """Lance would take a column in double quotes for a text, and so match nothing, and would refuse a plain date."""
    where = _QUOTED_COLUMN.sub(lambda found: f"`{found[1]}`" if found[1] else found[0], where)
    return _TIME_COMPARISON.sub(lambda found: _with_typed_times(found[1]) if found[1] else found[0], where)


def _with_typed_times(comparison: str) -> str:
    """A date with no time stands for its whole day."""
    if ":" not in comparison:
        return "CAST(taken_at AS date)" + re.sub(_MOMENT, r" date '\1'", comparison)
    return "taken_at" + re.sub(_MOMENT, lambda m: f" timestamp '{m[1]} {m[2] or '00:00'}{m[3] or ':00'}'", comparison)


def _explained(error: Exception, schema: pa.Schema) -> str:
    reason = plain_reason(error)
    if not (unknown := re.search(r'No field named "?(\w+)', reason)):
        return reason
    if unknown[1] in widest_pipeline().schema.names:
        return f"the column {unknown[1]} comes from `photoray label`, which has not been run on this table."
    columns = ", ".join(visible_columns(schema))
    return f"there is no column {unknown[1]}. A text needs single quotes, and the columns are {columns}."
