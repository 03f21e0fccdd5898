"""Grouping copies and bursts, and picking the keeper of each. No photo is ever changed, moved or deleted."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ... import defaults
from ...archive.threads import map_ahead
from ...cluster.cores import usable_cores
from ...stages.stored_models import Location
from ..search.snapshot import Snapshot
from ..table.table import Table
from .candidates import Candidates, Family
from .copies import Copies
from .reader import Reader
from .shots import Shot, are_in_one_burst, best_frame


@dataclass(frozen=True)
class Group:
    kind: Literal["copies", "burst"]
    keep: str
    others: list[str]
    reason: str  # why that one is kept


def duplicates(
    table: Location = defaults.TABLE,
    *,
    where: str | None = None,
    watch: Callable[[int, int], None] = lambda done, total: None,
) -> list[Group]:
    """The groups among the `ok` rows, largest first. `watch` sees how many candidates have been examined."""
    target = Table(os.fspath(table))

    def find(snapshot: Snapshot) -> list[Group]:
        if not len(rows := snapshot.rows(where)):
            return []
        families = Candidates(snapshot, rows).families(reader, watch)
        found = map_ahead(lambda family: list(_groups(family, Copies(reader))), families, usable_cores())
        return [group for groups in found for group in groups]

    with contextlib.closing(Reader(target)) as reader:
        groups = target.read(lambda dataset: find(Snapshot(dataset)))
    return sorted(groups, key=lambda group: (-len(group.others), group.keep))


def _groups(family: Family, judge: Copies) -> Iterator[Group]:
    """Copies are settled first. Each set of them then counts as one frame of a burst."""
    copies = {keeper: (members, why) for keeper, members, why in _around_keepers(family, judge.are_copies, judge.best)}
    frame_of = {member: keeper for keeper, (members, _) in copies.items() for member in members}
    frames = {
        keeper: [frame_of[linked] for member in members for linked in family[member]]
        for keeper, (members, _) in copies.items()
    }
    for keeper, burst, why in _around_keepers(frames, are_in_one_burst, best_frame):
        shots = [shot for frame in burst for shot in copies[frame][0]]
        keep, *others = (uri for shot in shots for uri in shot.uris)
        if len(burst) == 1:
            why = copies[keeper][1] if len(shots) > 1 else "the files are identical"
        if not keeper.is_there:
            why += "; judged from the table alone, since no file could be read"
        if others:
            yield Group("burst" if len(burst) > 1 else "copies", keep, sorted(others), why)


def _around_keepers(
    family: Family, belongs: Callable[[Shot, Shot], bool], best: Callable[[Sequence[Shot]], tuple[Shot, str]]
) -> Iterator[tuple[Shot, list[Shot], str]]:
    """Each keeper, its members with itself first, and the reason. All belong with the keeper, so nothing chains."""
    free = set(family)

    def around(centre: Shot) -> list[Shot]:
        members, seen = [centre], {centre}
        for member in members:
            unseen = [shot for shot in dict.fromkeys(family[member]) if shot in free and shot not in seen]
            seen.update(unseen)
            members += [shot for shot in unseen if belongs(centre, shot)]
        return members

    for seed in sorted(family, key=lambda shot: (-shot.width * shot.height, -shot.file_size, shot.uris[0])):
        while seed in free:
            # A keeper may bring in a member that the seed did not match, and that member may be better still.
            keeper, why, tried = seed, "", {}
            while keeper not in tried:
                tried[keeper] = around(keeper)
                keeper, why = best(tried[keeper])
            free.difference_update(tried[keeper])
            yield keeper, tried[keeper], why
