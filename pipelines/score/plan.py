"""Comparing the listings with the table: which photos need work, and which are gone."""

import contextlib
import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...archive.sources.listed import NO_SUCH_FILE, Listed
from ...archive.sources.listing import Source, locate_all
from ...archive.sources.names import PHOTO, kind_of
from ...archive.sources.shards import ShardIndex, shard_of
from ...archive.sources.whereabouts import folders_above
from ...archive.storage import store_for
from ...archive.threads import batched
from ...catalog.runs.summary import Summary
from ...catalog.updates.row_index import ERROR, MISSING, TRANSIENT, RowIndex, hashes
from ...catalog.updates.twin_index import TwinIndex
from ...errors import PhotoError
from ...stages.task import Task
from .hash_set import HashSet

log = logging.getLogger(__name__)
_CHUNK = 2048
# A folder that is suddenly empty after holding more photos than this is taken for an unmounted disk.
_PLAUSIBLY_EMPTIED = 10
_UNREADABLE = "%s cannot be listed, so no photo in it is marked missing."
_EMPTY = (
    "%s is empty, like an unmounted disk, so no photo in it is marked missing. "
    "If they have left for good, say so with `photoray move` or `photoray retire`."
)


class Planner:
    def __init__(
        self, sources: Sequence[Source], shards: ShardIndex, summary: Summary, retry_errors: bool = False
    ) -> None:
        """Starts each listing, so that an empty source fails before anything is written."""
        self._sources, self._shards, self._summary = sources, shards, summary
        self._retried = TRANSIENT | (ERROR if retry_errors else 0)
        self._row_index: RowIndex | None = None
        may_repeat = len(sources) > 1 or not sources[0].is_exhaustive
        self._new_keys = HashSet() if may_repeat else None
        self.amendments: dict[int, tuple[str | None, str]] = {}  # rows that need no reading, with their id and source
        self._listings: list[Iterable[Listed]] = []
        for source in sources:
            photos = source.photos(shards, self._knows)
            self._listings.append(photos if source.is_shard else chain(list(islice(photos, 1)), photos))

    def _knows(self, uri: str) -> bool:
        return self._row_index is not None and self._row_index.find(hashes([uri]))[0] >= 0

    def tasks(self, row_index: RowIndex, twins: TwinIndex | None = None) -> Iterator[list[Task]]:
        """Without `twins`, as in a dry run, no task can reuse stored results."""
        self._row_index = row_index
        for source, listing in zip(self._sources, self._listings, strict=True):
            for photos in batched(listing, _CHUNK):
                current = self._confirmed(row_index, photos) if source.is_dated else photos
                if current and (tasks := list(self._compare(row_index, twins, current, source.name))):
                    yield tasks
            self._summary.skipped += source.skipped
        self._summary.listing_complete = True

    def _confirmed(self, row_index: RowIndex, photos: list[Listed]) -> list[Listed]:
        """Where a dated listing differs from a row, either may be the newer, so the file itself decides."""
        rows = row_index.find(hashes([photo.uri for photo in photos]))
        known = np.flatnonzero(rows >= 0)
        has_changed = hashes([photos[index].version for index in known]) != row_index.versions[rows[known]]
        disputed = known[has_changed | (row_index.flags[rows[known]] & (MISSING | TRANSIENT) > 0)].tolist()
        live = dict(zip(disputed, locate_all(((photos[i].uri, None) for i in disputed), self._shards), strict=True))
        current = (live.get(index, photo) for index, photo in enumerate(photos))
        return [photo for photo in current if photo.problem != NO_SUCH_FILE]

    def _first_sightings(self, row_index: RowIndex, keys: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Overlapping sources and manifests can name a photo twice."""
        first = np.zeros(len(keys), bool)
        first[np.unique(keys, return_index=True)[1]] = True
        known = rows >= 0
        first[known] &= ~row_index.seen[rows[known]]
        row_index.seen[rows[known]] = True
        if self._new_keys is not None:
            first[first & ~known] = self._new_keys.add(keys[first & ~known])
        return first

    def _compare(
        self, row_index: RowIndex, twins: TwinIndex | None, photos: list[Listed], source: str
    ) -> Iterator[Task]:
        keys = hashes([photo.uri for photo in photos])
        rows = row_index.find(keys)
        first = self._first_sightings(row_index, keys, rows)
        self._summary.listed += int(first.sum())
        reasons = np.where(first & (rows < 0), "new", "").astype(object)
        if len(known := np.flatnonzero(first & (rows >= 0))):
            reasons[known] = self._reasons(row_index, [photos[index] for index in known.tolist()], rows[known])
        for index in np.flatnonzero(reasons != ""):
            photo, row = photos[index], int(rows[index])
            if reasons[index] == "amend":
                self.amendments[row] = photo.id, source
            else:
                self._summary.planned[reasons[index]] += 1
                own_row = row if row >= 0 else None
                candidates = twins.candidates(photo.size, own_row) if twins else (b"", None)
                yield Task(photo, source, own_row, *candidates)

    def _reasons(self, row_index: RowIndex, photos: list[Listed], rows: np.ndarray) -> np.ndarray:
        """Why each photo that has a row needs work; empty text where it needs none."""
        flags, ids = row_index.flags[rows], [photo.id for photo in photos]
        has_new_id = np.array(ids, object).astype(bool) & (hashes(ids).astype(np.int32) != row_index.ids[rows])
        conditions = {
            "retry": flags & self._retried > 0,
            "changed": hashes([photo.version for photo in photos]) != row_index.versions[rows],
            "model changed": row_index.is_stale(rows),
            "amend": has_new_id | (flags & MISSING > 0),
        }
        return np.select(list(conditions.values()), list(conditions), "")

    def gone(self, row_index: RowIndex) -> list[int]:
        """The rows whose photos have left a source. Call only after every listing has run to its end."""
        sources = [source for source in self._sources if source.is_exhaustive and not source.is_dated]
        unreadable = {folder for source in sources for folder in source.gaps.unreadable}
        empty = {folder for source in sources for folder in source.gaps.empty}
        doubtful: dict[str, list[int]] = defaultdict(list)
        gone = []
        for row, folders in _unlisted(row_index, {source.name for source in sources}):
            gap = next((folder for folder in folders if folder in unreadable or folder in empty), None)
            (doubtful[gap] if gap else gone).append(row)
        for folder in sorted(unreadable | set(doubtful)):
            if folder not in unreadable and len(doubtful[folder]) <= _PLAUSIBLY_EMPTIED:
                gone += doubtful[folder]
                continue
            self._summary.unlisted_folders += 1
            if self._summary.unlisted_folders <= 10:
                log.warning(_UNREADABLE if folder in unreadable else _EMPTY, folder)
        return sorted({*gone, *self._gone_from_dated_listings(row_index)})

    def _gone_from_dated_listings(self, row_index: RowIndex) -> Iterator[int]:
        """An inventory lacks photos newer than itself, and any outside a prefix that its manifest does not name."""
        roots = {source.name for source in self._sources if source.is_dated}
        for unlisted in batched(_unlisted(row_index, roots), _CHUNK):
            live = locate_all(((folders[0], None) for _, folders in unlisted), self._shards)
            yield from (row for (row, _), photo in zip(unlisted, live, strict=True) if photo.problem == NO_SUCH_FILE)


def _unlisted(row_index: RowIndex, roots: set[str]) -> Iterator[tuple[int, list[str]]]:
    """Rows that a listing of `roots` should have shown and did not, each with its URI and the folders above it."""
    unseen = ~row_index.seen & (row_index.flags & MISSING == 0)
    if not roots or not unseen.any():
        return
    prefix, names = os.path.commonprefix(list(roots)), pa.array(roots)  # noqa: RUF071 (only a first filter)
    for rows, batch in row_index.scan(["uri", "source"]):
        near = pc.or_(pc.starts_with(batch["uri"], prefix), pc.is_in(batch["source"], names))
        picked = np.flatnonzero(unseen[rows] & near.to_numpy(zero_copy_only=False))
        for index, uri, source in zip(picked, *batch.take(picked).to_pydict().values(), strict=True):
            folders = [uri, *folders_above(uri)]
            root = source if source in roots else next((folder for folder in folders if folder in roots), None)
            # Another source may have named a file that this listing skips, such as one in a hidden folder.
            if root and (root == source or kind_of(uri[len(root) + 1 :]) == PHOTO or not _may_exist(uri)):
                yield rows.start + int(index), folders


def _may_exist(uri: str) -> bool:
    with contextlib.suppress(PhotoError):
        return any(store_for(uri).stat(file) for file in (uri, shard_of(uri)) if file)
    return True
