"""Recognising an annotated picture in a file whose bytes have changed, from its stored vectors.

The same pixels through the same runtime give the very same embedding, wherever the file is. Another runtime or
decoder gives vectors that are only close, as those of a burst's next frame may be. So closeness counts only for a file
that has evidently taken over from the annotated one: it has the same name, or that file is gone.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...archive.sources.shards import shard_of
from ...archive.storage import store_for
from ...errors import PhotoError
from ...stages.columns import matrix
from ..table.table import Table
from .record import showing
from .sightings import ENCODING, VECTORS, Sightings, appearance_columns

# Limits on `_distance`. Over 16 photos, a JPEG rewritten as PNG moved by up to 0.08, and a change between int8 and
# fp32 by up to 0.15. A crop of 2% moved by 0.12 or more, a watermark by 0.18, and a mirror image by 0.21.
_SAME_ENCODING, _OTHER_ENCODING = 0.11, 0.19
# Format 1 decoded JPEGs of this size at a smaller scale. Its vectors, which rows keep, are up to 0.114 from today's.
_SCALED_FROM_SIDE, _OTHER_SCALE = 512, 0.14
_SHORTLIST_COSINE = 0.95  # between embeddings
_SHAPE = ["width", "height", "taken_at"]


class Recogniser:
    """Of the pictures that had been sighted when it was made. It writes nothing, so any worker may use one."""

    def __init__(self, table: Table) -> None:
        self._table, self._side = table, Sightings(table).side
        self.version = self._side.latest().version if self._side.exists() else None
        self._known: list[dict[str, Any]] = []
        self._by_embedding: dict[int, list[int]] = defaultdict(list)
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self._by_shape: dict[tuple[Any, ...], list[int]] = defaultdict(list)
        if self.version is None:
            return
        columns = ["uri", "picture", "photo", *_SHAPE, "embedding"]
        rows = self._side.read(lambda dataset: dataset.to_table(columns, filter="width IS NOT NULL"))
        self._known, self._embeddings = rows.drop_columns("embedding").to_pylist(), rows["embedding"].combine_chunks()
        for at, (known, code) in enumerate(zip(self._known, _hashes(self._embeddings), strict=True)):
            self._by_embedding[code].append(at)
            self._by_name[known["photo"]].append(at)
            self._by_shape[tuple(known[name] for name in _SHAPE)].append(at)

    def refreshed(self) -> "Recogniser":
        """Itself, unless more has been sighted since."""
        is_stale = self._side.exists() and self._side.latest().version != self.version
        return Recogniser(self._table) if is_stale else self

    def pictures_in(self, rows: pa.Table) -> list[str | None]:
        """For each row, the key of the annotated picture that it shows. The rows must all have been encoded."""
        found: list[str | None] = [None] * len(rows)
        if not self._known:
            return found
        photos = rows.select(["uri", *_SHAPE]).to_pylist()
        for row, (photo, code) in enumerate(zip(photos, _hashes(rows["embedding"].combine_chunks()), strict=True)):
            identical = [at for at in self._by_embedding.get(code, []) if _same_size(self._known[at], photo)]
            if identical:
                namesakes = [at for at in identical if self._known[at]["photo"] == photo["uri"]]
                found[row] = self._known[(namesakes or identical)[-1]]["picture"]
        in_place = [
            (row, at)
            for row, photo in enumerate(photos)
            for at in self._by_name.get(photo["uri"], [])
            if found[row] is None and _same_size(self._known[at], photo)
        ]
        for row, picture in self._close(rows, in_place):
            found[row] = found[row] or picture
        renamed = self._close(rows, [(row, at) for row, at in self._shortlist(rows, photos) if found[row] is None])
        vacant = self._vacated({picture for _, picture in renamed} - set(found))
        for row, picture in renamed:
            if found[row] is None and picture in vacant:
                found[row] = picture
                vacant.remove(picture)
        return found

    def _shortlist(self, rows: pa.Table, photos: list[dict[str, Any]]) -> Iterator[tuple[int, int]]:
        """Pairs of a row and a sighting with one size, one capture time, and much the same embedding."""
        groups = defaultdict(list)
        for row, photo in enumerate(photos):
            if (shape := tuple(photo[name] for name in _SHAPE)) in self._by_shape:
                groups[shape].append(row)
        for shape, group in groups.items():
            new, sighted = matrix(rows["embedding"].take(group)), self._by_shape[shape]
            for start in range(0, len(sighted), 1024):
                part = sighted[start : start + 1024]
                cosines = new @ matrix(self._embeddings.take(part)).T
                yield from ((group[one], part[other]) for one, other in np.argwhere(cosines >= _SHORTLIST_COSINE))

    def _close(self, rows: pa.Table, pairs: list[tuple[int, int]]) -> list[tuple[int, str]]:
        """The row and the picture of each pair that looks the same, closest first."""
        if not pairs:
            return []
        keys = pa.array([self._known[at]["uri"] for _, at in pairs])

        def read(dataset: lance.LanceDataset) -> pa.Table:
            columns = ["uri", "picture", *appearance_columns(dataset.schema)]
            return dataset.to_table(columns, filter=pc.field("uri").isin(keys))

        sighted = self._side.read(read)
        positions = pc.index_in(keys, sighted["uri"].combine_chunks())  # null for a picture erased meanwhile
        new = rows.take([row for row, _ in pairs]).filter(positions.is_valid())
        sighted = sighted.take(positions.drop_null())
        numbers = np.array([row for row, _ in pairs])[positions.is_valid().to_numpy(zero_copy_only=False)]
        excess = unlikeness(new, sighted)
        return [(int(numbers[at]), sighted["picture"][at].as_py()) for at in excess.argsort() if excess[at] <= 1]

    def _vacated(self, pictures: set[str]) -> set[str]:
        """The pictures of which a file is gone or has changed, or that the table no longer shows."""
        if not pictures:
            return set()
        columns = ["uri", "source_version", "content_hash", "annotated_as"]
        rows = self._table.read(lambda dataset: dataset.to_table(columns, filter=showing(pictures))).to_pylist()
        files = defaultdict(list)
        for row in rows:
            files[row["annotated_as"] or row["content_hash"]].append(_is_as_scored(row["uri"], row["source_version"]))
        return {picture for picture in pictures if not files[picture] or not all(files[picture])}


def unlikeness(rows: pa.Table, others: pa.Table) -> np.ndarray:
    """Of each row and the one beside it in `others`. At most 1 where they look the same."""
    if not len(rows):
        return np.zeros(0)
    same = {name: np.array(rows[name].to_pylist()) == np.array(others[name].to_pylist()) for name in ENCODING}
    distances = {name: _distance(rows[name], others[name]) for name in VECTORS if name in rows.column_names}
    if "saliency" in distances:  # another encoder fingerprint may mean another saliency model
        distances["saliency"][~same["fingerprint_encoder"]] = np.nan
    is_large = np.minimum(rows["width"].to_numpy(), rows["height"].to_numpy()) >= _SCALED_FROM_SIDE
    limits = np.where(is_large, _OTHER_SCALE, _SAME_ENCODING)
    limits[~(same["fingerprint_encoder"] & same["runtime"])] = _OTHER_ENCODING
    return np.nanmean(list(distances.values()), axis=0) / limits


def _distance(vectors: pa.ChunkedArray, others: pa.ChunkedArray) -> np.ndarray:
    """Euclidean, as a share of the other's length. NaN where either is null."""
    both = pc.and_(vectors.is_valid(), others.is_valid()).to_numpy(zero_copy_only=False)
    one, other = matrix(vectors.filter(both)), matrix(others.filter(both))
    distances = np.full(len(both), np.nan)
    distances[both] = np.linalg.norm(one - other, axis=1) / np.linalg.norm(other, axis=1).clip(1e-9)
    return distances


def _hashes(vectors: pa.FixedSizeListArray) -> list[int]:
    rows = vectors.flatten().to_numpy().reshape(-1, vectors.type.list_size)
    return [hash(row.tobytes()) for row in rows]


def _same_size(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return (one["width"], one["height"]) == (other["width"], other["height"])


def _is_as_scored(uri: str, version: str) -> bool:
    store, shard = store_for(uri), shard_of(uri)
    try:
        file = store.stat(uri) or (store.stat(shard) if shard else None)
    except PhotoError:
        return True  # it may well be there
    return file is not None and (file.uri != uri or file.version == version)
