"""Which photos a question set is about, and the split of each."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...catalog.duplicates.splits import deal, families
from ...catalog.search.snapshot import Snapshot
from ...errors import PhotorayError, UsageError
from ...stages.labels.curation import FLAGS
from ...stages.pipeline import Pipeline
from .files import SPLITS

MOST_PHOTOS = 500_000


@dataclass(frozen=True)
class Chosen:
    photos: pa.Table  # `row` in the table, `uri`, `image_id` counting from 0, and `split`
    embeddings: np.ndarray  # by image id, float16
    dropped: dict[str, int]


def _half_precision(snapshot: Snapshot, rows: np.ndarray, name: str) -> np.ndarray:
    parts = (snapshot.take(part, [name])[0].combine_chunks() for part in np.array_split(rows, len(rows) // 8192 + 1))
    return np.vstack([part.flatten().to_numpy().reshape(len(part), -1) for part in parts])


def choose_photos(snapshot: Snapshot, pipeline: Pipeline, where: str | None) -> Chosen:
    """Curates, and splits 8:1:1 with copies of one picture kept together."""
    current = " AND ".join(step.current_in(snapshot.schema) for step in pipeline.steps.values())
    reasons = {"not labelled yet": f"NOT ({current})"} | {flag.name: flag.name for flag in FLAGS}
    columns = {"uri": "uri", "content_hash": "content_hash"} | {
        f"drop{at}": sql for at, sql in enumerate(reasons.values())
    }
    state, keep, dropped = snapshot.evaluate(columns), snapshot.matches(where), {}
    for at, reason in enumerate(reasons):
        dropping = keep & state[f"drop{at}"].fill_null(False).to_numpy()
        keep, dropped[reason] = keep & ~dropping, int(dropping.sum())
    if keep.sum() > MOST_PHOTOS:
        raise UsageError(f"{keep.sum():,} photos are more than the limit of {MOST_PHOTOS:,}. Choose some with --where.")
    rows = np.flatnonzero(keep)
    # In the order of their hashes, so that the set does not depend on the order of the table's rows.
    rows = rows[np.unique(state["content_hash"].take(rows).to_numpy(), return_index=True)[1]]
    dropped = {reason: count for reason, count in (dropped | {"a copy": int(keep.sum()) - len(rows)}).items() if count}
    family = families(_half_precision(snapshot, rows, "scene_vector"), np.full(len(rows), "")) if len(rows) else rows
    if len(set(family)) < len(SPLITS):
        raise PhotorayError(f"{len(rows)} photos are left, too few distinct ones for three splits. Dropped: {dropped}.")
    photos = {"row": rows, "uri": state["uri"].take(rows), "image_id": np.arange(len(rows))}
    splits = np.array(SPLITS)[deal(family, [8, 1, 1])]
    return Chosen(pa.table(photos | {"split": splits}), _half_precision(snapshot, rows, "embedding"), dropped)
