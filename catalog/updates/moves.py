"""Recognising moved and renamed photos by their content.

A photo has moved when its bytes turn up under a new name and the old file is gone. Each new row is judged once,
by the first run to finish after it was added. A copy that was seen beside its original so never takes its place.
"""

import bisect
import contextlib
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...archive.sources.shards import ShardIndex
from ...archive.sources.whereabouts import Whereabouts, folders_above
from ...archive.threads import batched, map_ahead
from ...errors import PhotoError
from ..runs.run import Run
from ..table.table import Table
from .row_index import MISSING, RowIndex, short_hashes

COLUMNS = ["uri", "content_hash", "added_at", "id", "source", "status"]
_BATCH, _REQUESTS_AT_ONCE = 65_536, 32


class Row(NamedTuple):
    uri: str
    content_hash: str
    added_at: datetime
    id: str | None
    source: str | None
    status: str


def settle_moves(run: Run, row_index: RowIndex, gone: Collection[int]) -> list[int]:
    """Drops each row whose photo has moved, and hands its id on. Call it once every listing has ended.

    `gone` are the rows that the listings found absent. Returns the rows that should now be marked missing.
    """
    table, marker = run.table, f"{run.table.extras}/moves-settled-at"
    since = _unsettled_since(table, marker, run.summary.started_at)
    is_recent = pc.field("added_at") >= pa.scalar(since, pa.timestamp("us", "UTC"))
    if not table.attempt(lambda dataset: dataset.count_rows(is_recent)):
        return list(gone)
    missing = set(gone)
    if not row_index.seen.all():
        old, new = _with_same_bytes(table, row_index, is_recent & (pc.field("status") != "missing"))
        vacated = _vacated(table, old, missing)
        heirs = _Heirs(new)
        moves = {}
        for at in sorted(vacated, key=lambda at: heirs.claim_of(old[at]), reverse=True):
            # A file may have left its folder for any name. A whole folder must have kept its layout.
            if heir := heirs.take(old[at], ending=old[at].uri.removeprefix(vacated[at])):
                moves[at] = heir
        for batch in batched(moves.items(), _BATCH):
            hand_over(run, [(old[at], heir) for at, heir in batch])
        run.summary.moved += len(moves)
        folders = Counter(vacated[at] for at in moves if vacated[at] != old[at].uri)
        missing = missing.union(_left_behind(row_index, folders)) - moves.keys()
    table.store.write(marker, run.summary.started_at.isoformat().encode())
    return sorted(missing)


def hand_over(run: Run, moves: list[tuple[Row, Row]]) -> None:
    """Deletes the old row of each pair. The new one inherits its id, unless it has one."""
    run.will_write()
    if inherited := {new.uri: old.id for old, new in moves if old.id and not new.id}:
        run.table.update(pa.table({"uri": list(inherited), "id": list(inherited.values())}))
    run.table.delete(pa.array([old.uri for old, _ in moves]))


def _unsettled_since(table: Table, marker: str, started_at: datetime) -> datetime:
    """Earlier than this run's start if a run that added rows was stopped."""
    with contextlib.suppress(PhotoError):
        last_start = datetime.fromisoformat(table.store.read(marker).decode())
        return min(started_at, last_start + timedelta(microseconds=1))
    return started_at


def _with_same_bytes(table: Table, row_index: RowIndex, is_new: pc.Expression) -> tuple[dict[int, Row], list[Row]]:
    """Rows that this run has not listed, by position, and the newer rows that have their bytes."""
    unlisted = np.flatnonzero(~row_index.seen)
    unlisted_hashes = row_index.short_hashes[unlisted]
    wanted = np.unique(unlisted_hashes)

    def matching(batch: pa.RecordBatch) -> pa.RecordBatch:
        hashes = short_hashes(batch["content_hash"])
        return batch.filter((wanted[wanted.searchsorted(hashes).clip(max=len(wanted) - 1)] == hashes) & (hashes != 0))

    batches = table.attempt(
        lambda dataset: list(map(matching, dataset.to_batches(COLUMNS, filter=is_new, batch_size=_BATCH)))
    )
    new = [row for batch in batches for row in rows_of(batch)]
    latest = {row.content_hash: row.added_at for row in sorted(new, key=lambda row: row.added_at)}
    found = np.isin(unlisted_hashes, short_hashes(pa.array(latest, pa.string())))
    old = {}
    for positions in batched(unlisted[found].tolist(), _BATCH):
        for at, row in zip(positions, rows_of(row_index.take(positions, COLUMNS)), strict=True):
            if row.added_at < latest.get(row.content_hash, row.added_at):
                old[at] = row
    return old, new


def rows_of(rows: pa.Table | pa.RecordBatch) -> Iterator[Row]:
    return map(Row, *rows.select(COLUMNS).to_pydict().values())


def _vacated(table: Table, rows: dict[int, Row], gone: set[int]) -> dict[int, str]:
    """For the rows whose files have gone: the file, or the folder that went with it."""
    vacated = {at: row.uri for at, row in rows.items() if at in gone or row.status == "missing"}
    whereabouts = Whereabouts(ShardIndex(f"{table.extras}/shards"))

    def look(positions: list[int]) -> dict[int, str]:
        return {at: place for at in positions if (place := whereabouts.vacated(rows[at].uri, rows[at].source))}

    for found in map_ahead(look, batched(sorted(rows.keys() - vacated.keys()), 16), _REQUESTS_AT_ONCE):
        vacated |= found
    return vacated


class _Heirs:
    """New rows, each of which may take over from one old row. Two different ids are two of the user's records."""

    def __init__(self, rows: list[Row]) -> None:
        # Sorted by reversed URI, which puts the path that ends most like an old one next to it.
        self._waiting: dict[str, dict[str | None, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row in sorted(rows, key=_reversed_uri):
            self._waiting[row.content_hash][row.id].append(row)

    def _closest(self, old: Row) -> tuple[tuple[bool, int], list[Row], int] | None:
        """How well the best heir matches, the list that it is in, and its place there."""
        by_id, backwards = self._waiting[old.content_hash], _reversed_uri(old)
        options = []
        for own_id in (old.id, None) if old.id else by_id:
            rows = by_id[own_id]
            after = bisect.bisect(rows, backwards, key=_reversed_uri)
            for place in range(max(after - 2, 0), min(after + 1, len(rows))):
                if rows[place].added_at > old.added_at:
                    shared = len(os.path.commonprefix([backwards, _reversed_uri(rows[place])]))  # noqa: RUF071
                    options.append(((bool(old.id) and own_id == old.id, shared), rows, place))
        return max(options, key=lambda option: option[0], default=None)

    def claim_of(self, old: Row) -> tuple[bool, int, bool]:
        """Of old rows with the same bytes, the one with the greatest claim chooses first."""
        closest = self._closest(old)
        same_id, shared = closest[0] if closest else (False, 0)
        # Less than a file's name in common says nothing.
        return same_id, shared if shared > len(old.uri.rpartition("/")[2]) else 0, bool(old.id)

    def take(self, old: Row, ending: str) -> Row | None:
        if closest := self._closest(old):
            _, rows, place = closest
            if rows[place].uri.endswith(ending):
                return rows.pop(place)
        return None


def _reversed_uri(row: Row) -> str:
    return row.uri[::-1]


def _left_behind(row_index: RowIndex, moved_from: Counter[str]) -> Iterator[int]:
    """Once most of a folder's photos have turned up elsewhere, it is not just unmounted, and the rest are missing."""
    if not moved_from:
        return
    unlisted = ~row_index.seen & (row_index.flags & MISSING == 0)
    below = defaultdict(list)
    for rows, batch in row_index.scan(["uri"]):
        picked = np.flatnonzero(unlisted[rows])
        for index, uri in zip(picked.tolist(), batch["uri"].take(picked).to_pylist(), strict=True):
            if folder := next((folder for folder in folders_above(uri) if folder in moved_from), None):
                below[folder].append(rows.start + index)
    for folder, positions in below.items():
        if 2 * moved_from[folder] >= len(positions):
            yield from positions
