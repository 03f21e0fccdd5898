"""Old versions: restore points, compaction, pruning, and erasing for good."""

import time
from collections.abc import Callable
from datetime import timedelta
from itertools import pairwise
from typing import Any

import lance

from ...errors import PhotorayError
from .dataset import KeyedDataset
from .key_index import refresh_key_index
from .table import Table

RESTORE_POINTS = 7
# For this long after a version has been superseded, readers and other jobs may still be using it.
GRACE = timedelta(hours=1)
_RESTORE, _IN_USE = "before-", "in-use-"
# (rows a fragment should reach, how many smaller ones are tolerated). Merging in tiers rewrites a row twice in
# its life, where one target would rewrite the newest large fragment every night.
_TIERS = ((4096, 24), (65536, 48))


def restore_points(table: Table) -> dict[str, int]:
    """The version before each recent run that changed the table, by run, oldest first."""
    tags = table.stored.attempt(lambda dataset: dataset.tags.list())
    return {name.removeprefix(_RESTORE): tags[name]["version"] for name in sorted(tags) if name.startswith(_RESTORE)}


def _tag(table: Table, name: str, version: int) -> None:
    table.stored.attempt(lambda dataset: name in dataset.tags.list() or dataset.tags.create(name, version))


def _untag(stored: KeyedDataset, unwanted: Callable[[str], bool]) -> None:
    stored.attempt(lambda dataset: [dataset.tags.delete(name) for name in dataset.tags.list() if unwanted(name)])


def add_restore_point(table: Table, run: str, version: int) -> None:
    _tag(table, _RESTORE + run, version)


def hold(table: Table, run: str, version: int) -> None:
    """Keeps a version from being pruned while a run, which may last days, reads it."""
    _tag(table, _IN_USE + run, version)


def release(table: Table, run: str) -> None:
    _untag(table.stored, lambda name: name == _IN_USE + run)


def restore(table: Table, version: int) -> None:
    """The version may be in an older format."""
    table.stored.attempt(lambda dataset: dataset.restore(), version)
    table.upgrade()


def compact(table: Table, grace: timedelta = GRACE) -> None:
    """Merges small fragments, prunes what is neither recent nor a restore point, and indexes the new keys."""
    expired = {_RESTORE + run for run in list(restore_points(table))[:-RESTORE_POINTS]}
    _untag(table.stored, expired.__contains__)
    merge_and_prune(table, grace)
    refresh_key_index(table)


def merge_and_prune(stored: KeyedDataset, grace: timedelta = GRACE) -> None:
    """Safe beside any reader or writer. Tagged versions stay."""

    def merge(dataset: lance.LanceDataset) -> None:
        for target, tolerated in _TIERS:
            fragments = [fragment.metadata for fragment in dataset.get_fragments()]
            small = sum(fragment.num_rows < target for fragment in fragments)
            worn = any(fragment.num_deletions > max(target, fragment.physical_rows) // 4 for fragment in fragments)
            if small > tolerated or worn:
                dataset.optimize.compact_files(
                    target_rows_per_fragment=target,
                    materialize_deletions_threshold=0.25,
                    num_threads=1,
                    batch_size=1024,
                )

    def prune(dataset: lance.LanceDataset) -> None:
        # A version's own age says nothing: last night's was the latest, and in use, until a moment ago.
        cutoff = time.time() - grace.total_seconds()
        versions: list[Any] = dataset.versions()
        if unused := [old["version"] for old, new in pairwise(versions) if new["timestamp"].timestamp() <= cutoff]:
            dataset.cleanup_old_versions(versions=unused, error_if_tagged_old_versions=False)

    stored.change(merge)
    stored.change(prune)


def check_erasable(table: Table) -> None:
    dataset = table.stored.latest()
    if own := [
        name for name in [*dataset.tags.list(), *dataset.branches.list()] if not name.startswith((_RESTORE, _IN_USE))
    ]:
        raise PhotorayError(f"The Lance tag or branch '{own[0]}' would keep the rows in {table.uri}. Delete it first.")


def erase_history(stored: KeyedDataset) -> None:
    """Leaves no byte of any deleted row, and so no index. No other process may be writing."""

    def rewrite(dataset: lance.LanceDataset) -> None:
        for index in dataset.describe_indices():
            dataset.drop_index(index.name)
        dataset.optimize.compact_files(
            target_rows_per_fragment=_TIERS[-1][0],
            materialize_deletions_threshold=0,
            excluded_fragment_ids=[f.fragment_id for f in dataset.get_fragments() if not f.metadata.num_deletions],
            num_threads=1,
            batch_size=1024,
        )

    stored.change(rewrite)
    _untag(stored, lambda name: True)
    # Unverified files are what killed writers left behind; they may hold the rows too.
    stored.change(lambda dataset: dataset.cleanup_old_versions(timedelta(0), delete_unverified=True))
