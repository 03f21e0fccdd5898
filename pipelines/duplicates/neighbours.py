"""Close pairs among millions of vectors, found cell by cell rather than by comparing all with all."""

from collections.abc import Iterator

import numpy as np

_ONE_CELL, _CELL, _PROBES = 20_000, 2000, 4
_BLOCK = 1024
_MOST_NEIGHBOURS = 16  # enough to connect any number of copies


def close_pairs(vectors: np.ndarray, least: float) -> np.ndarray:
    """Pairs × 2 positions whose cosine is at least `least`. The vectors have unit length and may lie on disk."""
    found = [np.empty((0, 2), int)]
    for residents, visitors in _cells(vectors):
        known = vectors[residents].astype(np.float32)
        for start in range(0, len(visitors), _BLOCK):
            block = visitors[start : start + _BLOCK]
            rows, columns = _best_above(vectors[block].astype(np.float32) @ known.T, least)
            found.append(np.stack([block[rows], residents[columns]], axis=1))
    pairs = np.sort(np.concatenate(found))
    return np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)


def _best_above(cosines: np.ndarray, least: float) -> tuple[np.ndarray, ...]:
    close = cosines >= least
    for row in np.flatnonzero(np.count_nonzero(close, axis=1) > _MOST_NEIGHBOURS):
        close[row, np.argpartition(cosines[row], -_MOST_NEIGHBOURS)[:-_MOST_NEIGHBOURS]] = False
    return np.divmod(np.flatnonzero(close), close.shape[1])


def _cells(vectors: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each vector lives in its nearest cell and visits the nearest few, so a border seldom parts a pair."""
    if len(vectors) <= _ONE_CELL:
        yield np.arange(len(vectors)), np.arange(len(vectors))
        return
    from sklearn.cluster import KMeans

    count = len(vectors) // _CELL
    sample = vectors[:: _CELL // 50].astype(np.float32)
    model = KMeans(count, init="random", n_init=1, max_iter=10, random_state=0)  # pyright: ignore[reportArgumentType]
    model.fit(sample)
    parts = (vectors[start : start + 8 * _BLOCK].astype(np.float32) for start in range(0, len(vectors), 8 * _BLOCK))
    nearest = np.concatenate([model.transform(part).argsort()[:, :_PROBES].astype(np.int32) for part in parts])
    for cell in range(count):
        visitors, probe = np.nonzero(nearest == cell)
        yield visitors[probe == 0], visitors
