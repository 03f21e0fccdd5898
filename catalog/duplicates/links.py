"""Pairs of rows that may belong together, going by the table alone."""

import tempfile
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from ...archive.sources.names import is_raw
from ...archive.threads import batched
from ...models.encoder.checkpoint import FAINT_COPY, POSSIBLE_COPY, SAME_SCENE, WIDTH
from ...stages.columns import matrix
from ..search.snapshot import Snapshot
from .neighbours import Pairs, linked_sets, neighbours, unit

# Patch tokens tell one photo from another; the embedding mostly tells what they show.
_LOOKS = "scene_vector", "gaze_vector", "texture_vector"
_STANDING_OUT, _SCREENSHOT_ALLOWANCE = 0.45, 0.57
_BURST_GAP, _FRAMES_AHEAD = np.timedelta64(2, "s"), 4


def likely_links(snapshot: Snapshot, rows: np.ndarray) -> np.ndarray:
    """Pairs × 2 of `rows`, which are in order and have different bytes."""
    found = _neighbours(snapshot, rows)
    pairs = np.sort(rows[found.positions])
    possible = at_one_time(snapshot, pairs)
    alike = np.unique(pairs[possible & (found.cosines >= POSSIBLE_COPY)], axis=0)
    together = rows[np.concatenate([_in_quick_succession(snapshot, rows), _raw_and_developed(snapshot, rows)])]
    links = np.concatenate(
        [_at_least(snapshot, alike, _LOOKS, POSSIBLE_COPY), _at_least(snapshot, together, ["embedding"], SAME_SCENE)]
    )
    family = linked_sets(links, len(snapshot.ok))
    rest = possible & (family[pairs[:, 0]] != family[pairs[:, 1]])
    return np.concatenate([links, _perhaps_edited(snapshot, pairs[rest], found.ratios[rest], len(rows))])


def at_one_time(snapshot: Snapshot, pairs: np.ndarray) -> np.ndarray:
    """For each pair, whether both were taken in the same second. A missing time is no objection."""
    times = snapshot.column("taken_at").to_numpy(zero_copy_only=False).astype("M8[s]")
    return ~(abs(np.diff(times[pairs]))[:, 0] > np.timedelta64(0))


def _neighbours(snapshot: Snapshot, rows: np.ndarray) -> Pairs:
    with tempfile.TemporaryFile() as file:
        vectors = np.memmap(file, np.float16, "w+", shape=(len(rows), WIDTH))
        for start in range(0, len(rows), 8192):
            vectors[start : start + 8192] = matrix(snapshot.take(rows[start : start + 8192], _LOOKS[:1])[0])
        return neighbours(vectors, POSSIBLE_COPY, FAINT_COPY)


def _perhaps_edited(snapshot: Snapshot, pairs: np.ndarray, ratios: np.ndarray, photos: int) -> np.ndarray:
    """A watermark, greyscale or a window moves a copy as far as unrelated photos often lie, but it still stands out.

    The number of such pairs is bounded, since each costs two photos read.
    """
    ratios = np.where(_may_be_screenshots(snapshot)[pairs].any(axis=1), ratios * _SCREENSHOT_ALLOWANCE, ratios)
    order = np.argsort(ratios, kind="stable")[: np.count_nonzero(ratios < _STANDING_OUT)]
    firsts = np.sort(np.unique(pairs[order], axis=0, return_index=True)[1])
    return pairs[order[firsts[: 2000 + photos // 100]]]


def _may_be_screenshots(snapshot: Snapshot) -> np.ndarray:
    """For each row, whether it is from no camera, and is a PNG or has a screen's shape."""
    width, height = (snapshot.column(name).fill_null(1).to_numpy() for name in ("width", "height"))
    is_wide = np.maximum(width, height) >= 1.59 * np.minimum(width, height)
    is_png = pc.ends_with(snapshot.column("uri"), ".png", ignore_case=True).to_numpy(zero_copy_only=False)
    return snapshot.column("camera").is_null().to_numpy(zero_copy_only=False) & (is_png | is_wide)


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
