"""Recognising moved and renamed photos by their content."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import lance
import pyarrow as pa
import pyarrow.compute as pc

from ...archive.threads import batched
from ..runs.run import Run

_COLUMNS = ["uri", "content_hash", "added_at", "id"]
_BATCH = 65_536
Row = dict[str, Any]


def _later_twins(dataset: lance.LanceDataset, missing: pa.Table) -> pa.Table:
    later = (pc.field("added_at") > pc.min(missing["added_at"])) & (pc.field("status") == "ok")
    batches, wanted = dataset.to_batches(_COLUMNS, filter=later, batch_size=_BATCH), missing["content_hash"].drop_null()
    # Each `is_in` hashes all that is wanted, so it is given about as many rows at a time.
    parts = (pa.Table.from_batches(part) for part in batched(batches, len(wanted) // _BATCH + 1))
    return pa.concat_tables(
        [missing.slice(0, 0), *(part.filter(pc.is_in(part["content_hash"], wanted)) for part in parts)]
    )


def _pairs(missing: pa.Table, twins: pa.Table) -> Iterator[tuple[Row, Row]]:
    """Each new row takes over from at most one old row. Two different ids are two of the user's records."""
    heirs: dict[tuple[str, str | None], list[Row]] = defaultdict(list)
    for row in twins.sort_by("added_at").to_pylist():
        heirs[row["content_hash"], row["id"]].append(row)
    ids_of = defaultdict(list)
    for content_hash, own_id in heirs:
        ids_of[content_hash].append(own_id)
    for old in missing.filter(pc.is_in(missing["content_hash"], twins["content_hash"])).sort_by("id").to_pylist():
        ids = (old["id"], None) if old["id"] else ids_of[old["content_hash"]]
        queues = (heirs[old["content_hash"], own_id] for own_id in ids)
        if queue := next((queue for queue in queues if queue and queue[-1]["added_at"] > old["added_at"]), None):
            yield old, queue.pop()


def settle_moves(run: Run) -> None:
    """Drops each missing row whose bytes have since appeared under another name, which inherits its id."""
    table = run.table
    missing = table.attempt(lambda dataset: dataset.to_table(_COLUMNS, filter="status = 'missing'"))
    if not len(missing):
        return
    for moves in batched(_pairs(missing, table.attempt(lambda dataset: _later_twins(dataset, missing))), _BATCH):
        run.will_write()
        if inherited := {new["uri"]: old["id"] for old, new in moves if old["id"] and not new["id"]}:
            table.update(pa.table({"uri": list(inherited), "id": list(inherited.values())}))
        table.delete(pa.array([old["uri"] for old, _ in moves]))
        run.summary.moved += len(moves)
        run.summary.missing = max(0, run.summary.missing - len(moves))
