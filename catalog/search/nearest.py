"""The rows closest to a vector: a shortlist from the index, ranked again on the stored embeddings."""

import numpy as np

from ...stages.columns import matrix
from ..queries.conditions import scanner
from ..table.vector_index import roughly_nearest
from .snapshot import ROW, Snapshot

_SHORTLIST, _DEEPEST = 300, 20_000
_RUNS, _RUN = 64, 48  # the sample is read in runs, which spares requests to remote storage


def times(rows: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Not by BLAS, whose threads go on spinning afterwards and slow the rest of a search by half."""
    return np.einsum("nd,d->n", rows, vector)


def focus_for(snapshot: Snapshot) -> np.ndarray:
    """A matrix that damps the directions in which the table's embeddings hardly vary.

    Nine tenths of a text's vector lie in those. They cannot change the ranking, but the index's coarse codes turn
    them into noise, which would cost four in ten of the right answers.
    """
    rows = snapshot.rows()
    places = np.linspace(0, len(rows), _RUNS, endpoint=False, dtype=int)[:, None] + np.arange(_RUN)
    sample = matrix(snapshot.take(rows[np.unique(places % len(rows))], ["embedding"])[0])
    sample -= sample.mean(0)
    spread, identity = sample.T @ sample, np.eye(sample.shape[1], dtype=np.float32)
    faint = 0.1 * spread.diagonal().mean() + 1e-6
    return identity - 0.9 * np.linalg.inv(spread / faint + identity)


def nearest(
    snapshot: Snapshot, vector: np.ndarray, focused: np.ndarray, count: int, where: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows, closest first, and their cosines with `vector`. The index is asked with `focused`."""
    rows = np.sort(_shortlist(snapshot, focused, _SHORTLIST + 2 * count, where))
    cosines = times(matrix(snapshot.take(rows, ["embedding"])[0]), vector)
    best = np.argsort(-cosines, kind="stable")[:count]
    return rows[best], cosines[best]


def _shortlist(snapshot: Snapshot, vector: np.ndarray, length: int, where: str | None) -> np.ndarray:
    allowed = snapshot.matches(where)
    if (choice := int(np.count_nonzero(allowed))) <= length:
        return np.flatnonzero(allowed)

    def ask(depth: int, *conditions: str | None) -> np.ndarray:
        found = scanner(snapshot.dataset, [ROW, "_distance"], *conditions, **roughly_nearest(vector, depth)).to_table()
        rows = found.sort_by("_distance")[ROW].to_numpy().astype(np.int64)
        return rows[allowed[rows]][:length]

    # Filtering a longer list afterwards is quicker than filtering inside the index, unless few rows pass.
    depth = 2 * length * len(allowed) // choice
    rows = ask(depth, None) if depth <= _DEEPEST else ask(2 * length, where)
    return rows if len(rows) == length else ask(length, where, "status = 'ok'")
