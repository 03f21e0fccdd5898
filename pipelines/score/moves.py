"""Recognising moved and renamed photos by their content."""

import lance
import pyarrow as pa
import pyarrow.compute as pc

from ...archive.threads import batched
from ..runs import Run


def settle_moves(run: Run) -> None:
    """Drops each missing row whose bytes have since appeared under another name, which inherits its id."""
    table, columns = run.table, ["uri", "content_hash", "added_at", "id"]
    missing = table.attempt(lambda dataset: dataset.to_table(columns, filter="status = 'missing'"))
    if not len(missing):
        return
    wanted, later = missing["content_hash"].drop_null(), pc.field("added_at") > pc.min(missing["added_at"])

    def heirs_in(dataset: lance.LanceDataset) -> pa.Table:
        batches = dataset.to_batches(columns, filter=later & (pc.field("status") == "ok"), batch_size=1 << 20)
        found = [batch.filter(pc.is_in(batch["content_hash"], wanted)) for batch in batches]
        return pa.Table.from_batches(found, missing.schema)

    heirs = {row["content_hash"]: row for row in table.attempt(heirs_in).sort_by("added_at").to_pylist()}
    candidates = missing.filter(pc.is_in(missing["content_hash"], pa.array(heirs, pa.string()))).to_pylist()
    moves = [(old, new) for old in candidates if (new := heirs[old["content_hash"]])["added_at"] > old["added_at"]]
    # Two different ids are two of the user's records, and both stay.
    moves = [(old, new) for old, new in moves if None in (old["id"], new["id"]) or old["id"] == new["id"]]
    for batch in batched(moves, 65_536):
        run.will_write()
        if inherited := {new["uri"]: old["id"] for old, new in batch if old["id"] and not new["id"]}:
            table.update(pa.table({"uri": list(inherited), "id": list(inherited.values())}))
        table.delete(pa.array([old["uri"] for old, _ in batch]))
    run.summary.moved += len(moves)
    run.summary.missing = max(0, run.summary.missing - len(moves))
