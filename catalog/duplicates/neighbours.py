"""Close pairs among millions of vectors, found cell by cell rather than by comparing all with all."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from ...archive.threads import map_ahead
from ...cluster.cores import usable_cores

_ONE_CELL, _CELL, _SAMPLED_PER_CELL, _PROBES = 20_000, 1000, 40, 4
_BLOCK = 1024
_MOST_NEIGHBOURS = 16  # enough to connect any number of copies
_HIGHEST_RATIO = 0.8


class Pairs(NamedTuple):
    positions: np.ndarray  # pairs × 2
    cosines: np.ndarray
    # Lowe's ratio: the pair's distance against that from one of them to its 16th neighbour. Low, it stands out.
    ratios: np.ndarray


def close_pairs(vectors: np.ndarray, least: float) -> np.ndarray:
    """Pairs × 2 positions whose cosine is at least `least`. The vectors may lie on disk."""
    return np.unique(np.sort(neighbours(vectors, least, least).positions), axis=0)


def neighbours(vectors: np.ndarray, close: float, loose: float) -> Pairs:
    """The pairs whose cosine reaches `close`, and those that reach `loose` and stand out. A pair may come twice."""

    def compare(cell: tuple[np.ndarray, np.ndarray]) -> list[Pairs]:
        residents, visitors = cell
        known, found = unit(vectors[residents]), []
        for block in _blocks(visitors):
            cosines = unit(vectors[block]) @ known.T
            least, background = np.full(len(block), close, np.float32), np.ones(len(block), np.float32)
            if loose < close:
                at_home = np.isin(block, residents)  # a visitor's own neighbours are in another cell
                background[at_home] = _background(cosines[at_home])
                least = (1 - _HIGHEST_RATIO * (1 - background)).clip(loose, close)
            rows, columns = _best_above(cosines, least)
            others = block[rows] != residents[columns]
            rows, columns = rows[others], columns[others]
            ratios = (1 - cosines[rows, columns]) / (1 - background[rows]).clip(1e-6)
            found.append(Pairs(np.stack([block[rows], residents[columns]], axis=1), cosines[rows, columns], ratios))
        return found

    # A cell for each core is quicker than all cores in each product, and far quicker on a busy machine.
    with threadpool_limits(1 if len(vectors) > _ONE_CELL else None):
        parts = [part for parts in map_ahead(compare, _cells(vectors), usable_cores()) for part in parts]
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def _background(cosines: np.ndarray) -> np.ndarray | float:
    if cosines.shape[1] <= _MOST_NEIGHBOURS:
        return 0
    return np.partition(cosines, -_MOST_NEIGHBOURS - 1)[:, -_MOST_NEIGHBOURS - 1]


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


def _best_above(cosines: np.ndarray, least: np.ndarray) -> tuple[np.ndarray, ...]:
    close = cosines >= least[:, None]
    for row in np.flatnonzero(np.count_nonzero(close, axis=1) > _MOST_NEIGHBOURS):
        close[row, np.argpartition(cosines[row], -_MOST_NEIGHBOURS)[:-_MOST_NEIGHBOURS]] = False
    return np.divmod(np.flatnonzero(close), close.shape[1])


def _cells(vectors: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """An inverted file: each vector is stored in its nearest k-means cell, and looked up in the nearest few."""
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
