"""From the table to families: sets of linked shots, within which any groups must lie."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np

from ...archive.threads import batched, map_ahead
from ...cluster.cores import usable_cores
from ...errors import PhotoError
from ...stages.columns import matrix
from ...stages.scores.detail import DETAIL
from ..search.snapshot import Snapshot
from .links import at_one_time, likely_links
from .neighbours import linked_sets
from .reader import Reader
from .shots import Shot

_FACTS = ["content_hash", "width", "height", "file_size", "taken_at", "camera", "aesthetic"]
_ARRAYS = ["embedding", "scene_vector", "saliency"]
_SMALLEST_SIDE, _LARGEST_SIDE = 32, 1536
Family = dict[Shot, list[Shot]]  # each shot with those that it is linked to


class Candidates:
    """The rows that have the bytes of another, or are linked to another. A shot is known by its first row."""

    def __init__(self, snapshot: Snapshot, rows: np.ndarray) -> None:
        self._snapshot, self._uris, self._versions = snapshot, *map(snapshot.column, ("uri", "source_version"))
        contents = snapshot.column("content_hash").take(rows).dictionary_encode().indices.to_numpy()
        firsts = rows[np.unique(contents, return_index=True)[1]]
        self._twins = _lists(np.stack([firsts[contents], rows], 1)[np.bincount(contents)[contents] > 1])
        links = likely_links(snapshot, firsts)
        self._linked = _lists(np.concatenate([links, links[:, ::-1]]))
        self._family = linked_sets(links, len(self._uris))
        self._with_copies = set(self._family[links[at_one_time(snapshot, links), 0]].tolist())
        # A family's sharpness is measured at one size, that of its largest photo, so that a small frame shows as soft.
        self._sides = np.full(len(self._uris), _SMALLEST_SIDE)
        for name in ("width", "height"):
            np.maximum.at(self._sides, self._family[rows], snapshot.column(name).take(rows).to_numpy())

    def families(self, reader: Reader, watch: Callable[[int, int], None]) -> Iterator[Family]:
        members = sorted({*self._twins, *self._linked}, key=lambda row: (self._family[row], row))

        def revisited() -> Iterator[tuple[int, Shot]]:
            shots = map_ahead(lambda pair: self._revisit(*pair, reader), self._shots(members), 2 * usable_cores())
            for done, pair in enumerate(zip(members, shots, strict=True), 1):
                watch(done, len(members))
                yield pair

        for _, pairs in groupby(revisited(), lambda pair: self._family[pair[0]]):
            shots = {row: shot for row, shot in pairs if shot.uris}
            yield {shot: [shots[n] for n in self._linked.get(row, []) if n in shots] for row, shot in shots.items()}

    def _shots(self, members: Sequence[int]) -> Iterator[tuple[int, Shot]]:
        for rows in batched(members, 2048):
            stored = self._snapshot.take(rows, _FACTS + _ARRAYS)
            arrays = {name: matrix(stored[name]) for name in _ARRAYS}
            grids = self._detail_grids(rows)
            for index, facts in enumerate(stored.select(_FACTS).to_pylist()):
                own_arrays = {name: values[index] for name, values in arrays.items()}
                yield rows[index], Shot(**facts, **own_arrays, detail_grid=grids[index])

    def _detail_grids(self, rows: Sequence[int]) -> list[np.ndarray | None]:
        if DETAIL.name not in self._snapshot.dataset.schema.names:
            return [None] * len(rows)
        grids = self._snapshot.take(rows, [DETAIL.name])[DETAIL.name]
        return [grid.values.to_numpy() if grid.is_valid else None for grid in grids]

    def _revisit(self, row: int, shot: Shot, reader: Reader) -> Shot:
        """A file that has become another photo is left out: whoever cleans up by a group would lose it."""
        there, gone = [], []
        for twin in self._twins.get(row, [row]):
            file = reader.originals.locate(self._uris[twin].as_py())
            with contextlib.suppress(PhotoError):
                if not file.problem and file.version != self._versions[twin].as_py():
                    reader.originals.read(file.uri, shot.content_hash)
                (gone if file.problem else there).append(file.uri)
        # A link is no keeper, since its target may be among the others.
        shot.uris = sorted(there, key=lambda uri: (os.path.islink(uri), len(uri), uri)) + sorted(gone)
        if there:
            with contextlib.suppress(PhotoError):
                if row in self._linked:
                    side = min(int(self._sides[self._family[row]]), _LARGEST_SIDE)
                    reader.examine(shot, side, closely=self._family[row] in self._with_copies)
                shot.is_there = True
        return shot


def _lists(pairs: np.ndarray) -> dict[int, list[int]]:
    values = defaultdict(list)
    for key, value in pairs.tolist():
        values[key].append(value)
    return values
