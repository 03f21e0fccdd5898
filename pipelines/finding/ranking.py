"""The best photos: overall, without near-repeats, or of each kind."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import UsageError
from ...scoring.stages import matrix
from .snapshot import ROW, Snapshot

FOLDER = "folder"
NEAR_REPEAT = 0.85  # the cosine of two embeddings from which a second photo adds nothing to a selection


def best(
    snapshot: Snapshot, count: int, by: str, worst: bool, where: str | None, diverse: bool, per: str | None, skip: int
) -> pa.Table:
    _check(snapshot, by, per)
    order, depth = [(by, "ascending" if worst else "descending"), ("uri", "ascending")], skip + count
    rows = _candidates(snapshot, by, where, per)
    if not (diverse or per) and len(rows) > depth:
        # Only what ties with the last place, or beats it, needs sorting.
        last = rows[by].take(pc.select_k_unstable(rows, depth, order[:1]))[-1]
        rows = rows.filter((pc.less_equal if worst else pc.greater_equal)(rows[by], last))
    rows = rows.append_column("uri", snapshot.column("uri").take(rows[ROW]))
    groups = _groups(rows, order, per) if per else [rows.sort_by(order)[ROW].to_numpy()]
    chosen = [(_varied(snapshot, group, depth) if diverse else group)[skip:depth] for group in groups]
    found = snapshot.take(np.concatenate(chosen))
    return found.append_column(FOLDER, _folders(found["uri"])) if per == FOLDER else found


def _check(snapshot: Snapshot, by: str, per: str | None) -> None:
    types = {name: snapshot.dataset.schema.field(name).type for name in snapshot.columns}
    labels = [FOLDER, *(name for name, kind in types.items() if kind in (pa.string(), pa.bool_()) and name != "uri")]
    numbers = [name for name, kind in types.items() if pa.types.is_primitive(kind) and name not in labels]
    if by not in numbers:
        raise UsageError(f"Cannot rank by {by!r}. Choose one of {', '.join(numbers)}.")
    if per is not None and per not in labels:
        raise UsageError(f"Cannot list the best per {per!r}. Choose one of {', '.join(labels)}.")


def _candidates(snapshot: Snapshot, by: str, where: str | None, per: str | None) -> pa.Table:
    rows = snapshot.rows(where)
    columns = {ROW: rows, by: snapshot.column(by).take(rows)}
    if per:
        columns[per] = (_folders(snapshot.column("uri")) if per == FOLDER else snapshot.column(per)).take(rows)
    return pa.table(columns).drop_null()


def _folders(uris: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.list_element(pc.split_pattern(uris, "/", max_splits=1, reverse=True), 0)


def _groups(rows: pa.Table, order: list[tuple[str, str]], per: str) -> list[np.ndarray]:
    places = pc.rank(rows[per], tiebreaker="dense")
    rows = rows.set_column(rows.column_names.index(per), per, places).sort_by([(per, "ascending"), *order])
    return np.split(rows[ROW].to_numpy(), np.flatnonzero(np.diff(rows[per].to_numpy())) + 1)


def _varied(snapshot: Snapshot, ranked: np.ndarray, count: int) -> np.ndarray:
    """Goes down the ranking and passes over each photo that looks like one already chosen."""
    chosen, looks, step = [], [], min(4 * count, 2048)
    for start in range(0, len(ranked), step):
        rows = ranked[start : start + step]
        vectors = matrix(snapshot.take(rows, ["embedding"])["embedding"])
        new = (vectors @ np.transpose(looks)).max(1) < NEAR_REPEAT if looks else np.ones(len(rows), bool)
        while new.any() and len(chosen) < count:
            first = new.argmax()
            chosen.append(rows[first])
            looks.append(vectors[first])
            new &= vectors @ vectors[first] < NEAR_REPEAT
            new[first] = False
        if len(chosen) == count:
            break
    return np.array(chosen, ranked.dtype)
