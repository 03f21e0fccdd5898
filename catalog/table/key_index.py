"""The B-tree on `uri`, which spares commits and lookups a scan of a large table. Lance scans the rows that it lacks."""

import logging

import lance
from lance.indices import IndexConfig

from ...errors import PhotorayError
from .dataset import KEY, KeyedDataset

log = logging.getLogger(__name__)
_NAME = "uri_index"
# Scanning this many keys takes about as long as using the index.
UNINDEXED_KEYS = 100_000
# A lookup reads one page for each key. Lance's default is 4,096 keys, which makes scattered keys cost a scan.
_KEYS_IN_A_PAGE = 512


def covered_fragments(dataset: lance.LanceDataset, name: str) -> list[set[int]]:
    """The fragments that each segment of an index covers, oldest segment first."""
    indexes = [index for index in dataset.describe_indices() if index.name == name]
    return [set(segment.fragment_ids) for index in indexes for segment in index.segments]


def has_key_index(dataset: lance.LanceDataset) -> bool:
    return bool(covered_fragments(dataset, _NAME))


def refresh_key_index(stored: KeyedDataset) -> None:
    """The rows are safe without it, so a failure here fails no run."""
    try:
        stored.change(_index_new_keys)
    except PhotorayError as error:
        log.warning("Commits and lookups will be slower until a later run has indexed the new rows. %s", error)


def _index_new_keys(dataset: lance.LanceDataset) -> None:
    """Adds a segment for the new rows, and merges into it any that are not much larger.

    A key is so rewritten only a few times in its life, and a lookup has only a few segments to ask.
    """
    rows = {fragment.fragment_id: fragment.metadata.num_rows for fragment in dataset.get_fragments()}
    sizes = [sum(rows.get(number, 0) for number in segment) for segment in covered_fragments(dataset, _NAME)]
    new = sum(rows.values()) - sum(sizes)
    if new < UNINDEXED_KEYS:
        return
    merged = 0
    while sizes and sizes[-1] < 2 * new:
        new += sizes.pop()
        merged += 1
    if sizes:
        dataset.optimize.optimize_indices(index_names=[_NAME], num_indices_to_merge=merged)
    else:
        dataset.create_scalar_index(KEY, IndexConfig("btree", {"zone_size": _KEYS_IN_A_PAGE}), _NAME, replace=True)
