"""The best photos: overall, without near-repeats, or of each kind."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import UsageError
from ...models.encoder.checkpoint import NEAR_REPEAT
from ...stages.columns import matrix
from .snapshot import ROW, Snapshot

FOLDER = "folder"
Order = list[tuple[str, str]]


def best(
    snapshot: Snapshot, count: int, by: str, worst: bool, where: str | None, diverse: bool, per: str | None, skip: int
) -> pa.Table:
    _check(snapshot, by, per)
    order, wanted = [(by, "ascending" if worst else "descending"), ("uri", "ascending")], skip + count
    rows = _candidates(snapshot, by, where, per)
    if per:
        rankings = [[group] for group in _groups(_with_uris(snapshot, rows), order, per)]
    else:
        rankings = [_ranking(snapshot, rows, order, wanted)]
    chosen = [(_varied(snapshot, parts, wanted) if diverse else next(iter(parts)))[skip:wanted] for parts in rankings]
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


def _with_uris(snapshot: Snapshot, rows: pa.Table) -> pa.Table:
    return rows.append_column("uri", snapshot.column("uri").take(rows[ROW]))


def _ranking(snapshot: Snapshot, rows: pa.Table, order: Order, depth: int) -> Iterator[np.ndarray]:
    """The rows in order, in ever longer parts, since sorting them all is seldom needed."""
    (by, direction), done = order[0], 0
    values = rows[by].to_numpy().astype(np.float64) * (1 if direction == "ascending" else -1)
    while depth < len(rows):
        leading = _with_uris(snapshot, rows.filter(values <= np.partition(values, depth)[depth]))
        yield leading.sort_by(order)[ROW].to_numpy()[done:]
        done, depth = len(leading), 8 * len(leading)
    yield _with_uris(snapshot, rows).sort_by(order)[ROW].to_numpy()[done:]


def _groups(rows: pa.Table, order: Order, per: str) -> list[np.ndarray]:
    places = pc.rank(rows[per], tiebreaker="dense")
    rows = rows.set_column(rows.column_names.index(per), per, places).sort_by([(per, "ascending"), *order])
    return np.split(rows[ROW].to_numpy(), np.flatnonzero(np.diff(rows[per].to_numpy())) + 1)


def _varied(snapshot: Snapshot, ranking: Iterable[np.ndarray], count: int) -> np.ndarray:
    """Goes down the ranking and passes over each photo that looks like one already chosen."""
    chosen, looks, step = [], [], min(4 * count, 2048)
    for rows in (part[start : start + step] for part in ranking for start in range(0, len(part), step)):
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
    return np.array(chosen, np.int64)
