"""Close pairs among millions of vectors, found cell by cell rather than by comparing all with all."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from ...archive.threads import map_ahead
from ...cluster.cores import usable_cores

_ONE_CELL, _CELL, _SAMPLED_PER_CELL, _PROBES = 20_000, 1000, 40, 4
_BLOCK = 1024
_MOST_NEIGHBOURS = 16  # enough to connect any number of copies


def close_pairs(vectors: np.ndarray, least: float) -> np.ndarray:
    """Pairs × 2 positions whose cosine is at least `least`. The vectors may lie on disk."""

    def compare(cell: tuple[np.ndarray, np.ndarray]) -> Iterator[np.ndarray]:
        residents, visitors = cell
        known = unit(vectors[residents])
        for block in _blocks(visitors):
            rows, columns = _best_above(unit(vectors[block]) @ known.T, least)
            yield np.stack([block[rows], residents[columns]], axis=1)

    # A cell for each core is quicker than all cores in each product, and far quicker on a busy machine.
    with threadpool_limits(1 if len(vectors) > _ONE_CELL else None):
        found = map_ahead(lambda cell: list(compare(cell)), _cells(vectors), usable_cores())
        pairs = np.sort(np.concatenate([part for parts in found for part in parts]))
    return np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)


def linked_sets(pairs: np.ndarray, count: int) -> np.ndarray:
    """A number for each of `count` positions, shared by those that a chain of pairs joins."""
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def unit(vectors: np.ndarray) -> np.ndarray:
    scaled = vectors.astype(np.float32)
    scaled /= np.sqrt(np.einsum("nd,nd->n", scaled, scaled))[:, None]
    return scaled


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK)]


def _best_above(cosines: np.ndarray, least: float) -> tuple[np.ndarray, ...]:
    close = cosines >= least
    for row in np.flatnonzero(np.count_nonzero(close, axis=1) > _MOST_NEIGHBOURS):
        close[row, np.argpartition(cosines[row], -_MOST_NEIGHBOURS)[:-_MOST_NEIGHBOURS]] = False
    return np.divmod(np.flatnonzero(close), close.shape[1])


def _cells(vectors: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each vector lives in its nearest cell and visits the nearest few, so a border seldom parts a pair."""
    everyone = np.arange(len(vectors))
    if len(vectors) <= _ONE_CELL:
        yield everyone, everyone
        return
    from sklearn.cluster import KMeans

    sample = unit(vectors[:: _CELL // _SAMPLED_PER_CELL])
    model = KMeans(len(vectors) // _CELL, init="random", n_init=1, max_iter=10, random_state=0)  # pyright: ignore[reportArgumentType]
    centres = model.fit(sample).cluster_centers_
    offsets = (centres**2).sum(axis=1) / 2

    def nearest(block: np.ndarray) -> np.ndarray:
        distances = offsets - unit(vectors[block]) @ centres.T
        return np.argpartition(distances, range(_PROBES))[:, :_PROBES].copy()

    visits = np.concatenate(list(map_ahead(nearest, _blocks(everyone), usable_cores()))).ravel()
    for places in np.split(visits.argsort(kind="stable"), np.bincount(visits).cumsum()[:-1]):
        visitors, probes = np.divmod(places, _PROBES)
        yield visitors[probes == 0], visitors
