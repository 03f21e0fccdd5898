"""The index of the embeddings. It is versioned with the rows, and Lance scans whichever rows it does not cover yet."""

import logging
from collections.abc import Callable
from typing import Any

import lance
import numpy as np

from ...errors import PhotorayError
from .key_index import covered_fragments, refresh_key_index
from .table import Table

log = logging.getLogger(__name__)
_COLUMN, _NAME = "embedding", "embedding_index"
# So many rows are scanned in a few milliseconds, so smaller tables and smaller additions need no index.
UNINDEXED_ROWS = 5000
_ROWS_PER_PARTITION = 4096


def _unindexed_rows(dataset: lance.LanceDataset) -> int:
    covered = set().union(*covered_fragments(dataset, _NAME))
    return sum(f.metadata.num_rows for f in dataset.get_fragments() if f.fragment_id not in covered)


def _refresh_vector_index(dataset: lance.LanceDataset) -> None:
    if (new := _unindexed_rows(dataset)) < UNINDEXED_ROWS:
        return
    if 2 * new < dataset.count_rows():
        dataset.optimize.optimize_indices(index_names=[_NAME], num_indices_to_merge=1)
    elif partitions := dataset.count_rows("fingerprint_encoder IS NOT NULL") // _ROWS_PER_PARTITION:
        log.info("Indexing the table for search.")
        options: dict[str, Any] = {"num_partitions": partitions, "num_bits": 1, "sample_rate": 64, "max_iters": 10}
        dataset.create_index(_COLUMN, "IVF_RQ", _NAME, "dot", replace=True, **options)


def build_indexes(table: Table) -> None:
    """Builds or extends this index and that of the keys, where that is worth it."""
    refresh_key_index(table)
    table.change(_refresh_vector_index)


def refresh_index(table: Table, build: Callable[[], None] | None = None) -> None:
    """The rows are safe by now, so a failure here fails no run. `build` runs `build_indexes` elsewhere."""
    try:
        if build:
            build()
        else:
            build_indexes(table)
    except PhotorayError as error:
        log.warning("Search will be slower until a later run has indexed the new rows. %s", error)


def roughly_nearest(vector: np.ndarray, count: int) -> dict[str, Any]:
    """Scanner options that compare a vector with every photo's code of one bit a dimension.

    Texts lie far from all photos, so no partition can be ruled out.
    """
    query = {"column": _COLUMN, "q": vector, "k": count, "metric": "dot", "search_effort": 1.0}
    return {"nearest": query, "prefilter": True}
