"""The index of the embeddings. It is versioned with the rows, and Lance scans whichever rows it does not cover yet."""

import logging
from typing import Any

import lance
import numpy as np

from .table import Table

log = logging.getLogger(__name__)
_COLUMN, _NAME = "embedding", "embedding_index"
# So many rows are scanned in a few milliseconds, so smaller tables and smaller additions need no index.
UNINDEXED_ROWS = 10_000
_ROWS_PER_PARTITION = 4096
_REGROWTH = 4  # partitions are learned anew when the table is this many times too large for them
_SHORTLIST = 400


def refresh_index(table: Table) -> None:
    """Builds or extends the index, if that is worth it."""

    def refresh(dataset: lance.LanceDataset) -> None:
        rows = dataset.count_rows()
        if rows < UNINDEXED_ROWS:
            return
        has_index = any(index.name == _NAME for index in dataset.describe_indices())
        state = dataset.stats.index_stats(_NAME) if has_index else None
        if state and state["num_unindexed_rows"] < UNINDEXED_ROWS:
            return
        partitions = dataset.count_rows("fingerprint_encoder IS NOT NULL") // _ROWS_PER_PARTITION
        if state and partitions < _REGROWTH * state["indices"][0]["num_partitions"]:
            dataset.optimize.optimize_indices(index_names=[_NAME], num_indices_to_merge=state["num_indices"])
        elif partitions:
            log.info("Indexing the table for search.")
            dataset.create_index(
                _COLUMN, "IVF_RQ", _NAME, "dot", True, partitions, num_bits=1, sample_rate=64, max_iters=10
            )

    table.attempt(refresh)


def nearest(vector: np.ndarray, count: int) -> dict[str, Any]:
    """Scanner options for the rows most like a unit vector.

    Texts lie far from all photos, so no partition can be ruled out. Every photo's 96-byte code is compared, and a
    shortlist is ranked again on the stored vectors.
    """
    query = {"column": _COLUMN, "q": vector, "k": count, "metric": "dot", "search_effort": 1.0}
    return {"nearest": query | {"refine_factor": max(4, _SHORTLIST // count)}, "prefilter": True}
