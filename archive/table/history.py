"""Old versions: restore points, compaction, pruning, and erasing for good."""

from datetime import timedelta

import lance

from ...errors import PhotorayError
from .table import Table

RESTORE_POINTS = 7
# Readers and other jobs may still be using a version this young.
GRACE = timedelta(hours=1)
_PREFIX = "before-"
# (rows a fragment should reach, how many smaller ones are tolerated). Merging in tiers rewrites a row twice in
# its life, where one target would rewrite the newest large fragment every night.
_TIERS = ((4096, 24), (65536, 48))


def restore_points(table: Table) -> dict[str, int]:
    """The version before each recent run that changed the table, by run, oldest first."""
    tags = table.attempt(lambda dataset: dataset.tags.list())
    return {name.removeprefix(_PREFIX): tags[name]["version"] for name in sorted(tags) if name.startswith(_PREFIX)}


def add_restore_point(table: Table, run: str, version: int) -> None:
    def tag(dataset: lance.LanceDataset) -> None:
        if _PREFIX + run not in dataset.tags.list():
            dataset.tags.create(_PREFIX + run, version)

    table.attempt(tag)


def _drop_restore_points(table: Table, runs: list[str]) -> None:
    def untag(dataset: lance.LanceDataset) -> None:
        for name in {_PREFIX + run for run in runs} & set(dataset.tags.list()):
            dataset.tags.delete(name)

    table.attempt(untag)


def restore(table: Table, version: int) -> None:
    table.attempt(lambda dataset: dataset.restore(), version)


def tidy(table: Table, grace: timedelta = GRACE) -> None:
    """Merges small fragments and prunes what is neither recent nor a restore point."""

    def compact(dataset: lance.LanceDataset) -> None:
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

    table.attempt(compact)
    _drop_restore_points(table, list(restore_points(table))[:-RESTORE_POINTS])
    table.attempt(lambda dataset: dataset.cleanup_old_versions(grace, error_if_tagged_old_versions=False))


def check_erasable(table: Table) -> None:
    dataset = table.latest()
    if own := [name for name in [*dataset.tags.list(), *dataset.branches.list()] if not name.startswith(_PREFIX)]:
        raise PhotorayError(f"The Lance tag or branch '{own[0]}' would keep the rows in {table.uri}. Delete it first.")


def erase_history(table: Table) -> None:
    """Leaves no byte of any deleted row. No other process may be writing."""

    def rewrite(dataset: lance.LanceDataset) -> None:
        dataset.optimize.compact_files(
            target_rows_per_fragment=_TIERS[-1][0],
            materialize_deletions_threshold=0,
            excluded_fragment_ids=[f.fragment_id for f in dataset.get_fragments() if not f.metadata.num_deletions],
            num_threads=1,
            batch_size=1024,
        )

    table.attempt(rewrite)
    _drop_restore_points(table, list(restore_points(table)))
    # Unverified files are what killed writers left behind; they may hold the rows too.
    table.attempt(lambda dataset: dataset.cleanup_old_versions(timedelta(0), delete_unverified=True))
