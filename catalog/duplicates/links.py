"""Pairs of rows that may belong together, going by the table alone."""

import tempfile
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from ...archive.sources.names import is_raw
from ...archive.threads import batched
from ...models.encoder.checkpoint import WIDTH
from ...stages.stage import matrix
from ..search.snapshot import Snapshot
from .neighbours import close_pairs, unit

# Patch tokens tell one photo from another; the embedding mostly tells what they show.
_LOOKS, _ALIKE = ("scene_vector", "gaze_vector", "texture_vector"), 0.935
SAME_SCENE = 0.8  # between embeddings
_BURST_GAP, _FRAMES_AHEAD = np.timedelta64(2, "s"), 4


def likely_links(snapshot: Snapshot, rows: np.ndarray) -> np.ndarray:
    """Pairs × 2 of `rows`, which are in order and have different bytes."""
    alike = rows[_alike(snapshot, rows)]
    times = snapshot.column("taken_at").to_numpy(zero_copy_only=False).astype("M8[s]")
    alike = alike[~(abs(np.diff(times[alike]))[:, 0] > np.timedelta64(0))]  # a missing time is no objection
    together = rows[np.concatenate([_in_quick_succession(snapshot, rows), _raw_and_developed(snapshot, rows)])]
    return np.concatenate(
        [_at_least(snapshot, alike, _LOOKS, _ALIKE), _at_least(snapshot, together, ["embedding"], SAME_SCENE)]
    )


def _alike(snapshot: Snapshot, rows: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryFile() as file:
        vectors = np.memmap(file, np.float16, "w+", shape=(len(rows), WIDTH))
        for start in range(0, len(rows), 8192):
            vectors[start : start + 8192] = matrix(snapshot.take(rows[start : start + 8192], _LOOKS[:1])[0])
        return close_pairs(vectors, _ALIKE)


def _in_quick_succession(snapshot: Snapshot, rows: np.ndarray) -> np.ndarray:
    cameras = snapshot.column("camera").take(rows).fill_null("").dictionary_encode().indices.to_numpy()
    times = snapshot.column("taken_at").take(rows).to_numpy(zero_copy_only=False)
    order = np.lexsort((times, cameras))
    pairs = np.concatenate([np.stack([order[:-step], order[step:]], 1) for step in range(1, _FRAMES_AHEAD + 1)])
    return pairs[(np.diff(cameras[pairs]) == 0)[:, 0] & (np.diff(times[pairs]) <= _BURST_GAP)[:, 0]]


def _raw_and_developed(snapshot: Snapshot, rows: np.ndarray) -> np.ndarray:
    uris = snapshot.column("uri").take(rows)
    stems = pc.list_element(pc.split_pattern(uris, ".", max_splits=1, reverse=True), 0)
    raws = np.flatnonzero([is_raw(uri) for uri in uris.to_pylist()])
    partners = pc.index_in(stems, stems.take(raws)).fill_null(-1).to_numpy()
    pairs = np.stack([raws[partners[partners >= 0]], np.flatnonzero(partners >= 0)], 1)
    return pairs[pairs[:, 0] != pairs[:, 1]]


def _at_least(snapshot: Snapshot, pairs: np.ndarray, columns: Sequence[str], least: float) -> np.ndarray:
    """The pairs whose mean cosine over `columns` is at least `least`."""
    kept = [pairs[:0]]
    for part in map(np.array, batched(pairs[pairs[:, 0].argsort()], 8192)):
        rows, places = np.unique(part, return_inverse=True)
        vectors = (unit(matrix(column)) for column in snapshot.take(rows, columns).columns)
        cosines = [np.einsum("pd,pd->p", each[places[:, 0]], each[places[:, 1]]) for each in vectors]
        kept.append(part[np.mean(cosines, axis=0) >= least])
    return np.concatenate(kept)
