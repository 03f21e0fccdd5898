"""The encoder's vectors for rated photos: from a table where it has them, else from the photos."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ...archive.sources.listing import Listed
from ...catalog.config import load_config
from ...catalog.duplicates.splits import draw_splits, families
from ...catalog.queries.matching import LeftOut, report_left_out
from ...catalog.queries.results import current_results
from ...catalog.table.table import Table
from ...errors import PhotorayError
from ...models.encoder.checkpoint import WIDTH
from ...pipelines.score.encoding import run_pipeline
from ...stages import presets
from ...stages.blocks import OWN_ROW
from ...stages.columns import matrix
from ...stages.config import Config
from ...stages.pipeline import Pipeline
from ...stages.schema import ENCODER
from ...stages.scores.encoder import VECTORS
from ...stages.step import Step
from .fixations import Fixations
from .ratings import Ratings

log = logging.getLogger(__name__)
VECTOR_NAMES = tuple(field.name for field in VECTORS)


def by_name(vectors: np.ndarray, names: Sequence[str] = VECTOR_NAMES) -> dict[str, np.ndarray]:
    """Rows of all the vectors side by side, as heads take them."""
    return dict(zip(names, np.split(vectors.astype(np.float32), len(names), axis=1), strict=True))


def part(vectors: np.ndarray, name: str) -> np.ndarray:
    return np.split(vectors, len(VECTOR_NAMES), axis=1)[VECTOR_NAMES.index(name)]


def pipeline_for(table: Table | None) -> Pipeline:
    """The encoder whose vectors the table holds."""
    return presets.encoding(load_config(table) if table else Config())


def _side_by_side(rows: pa.Table | pa.RecordBatch, names: Sequence[str]) -> np.ndarray:
    return np.hstack([matrix(rows[name]) for name in names])


def stored_vectors(
    table: Table, step: Step, names: Sequence[str], photos: Sequence[Listed]
) -> Iterator[tuple[list[int], np.ndarray]]:
    """The positions of the photos that have the step's current results, with those columns side by side."""
    for positions, rows in current_results(table, step, names, photos):
        yield positions, _side_by_side(rows, names)


def encode(
    photos: Sequence[Listed], pipeline: Pipeline, table: Table | None = None
) -> tuple[np.ndarray, dict[int, str]]:
    """Photos × all vectors side by side, in float16, and the reason for each position that could not be read."""
    vectors = np.zeros((len(photos), WIDTH * len(VECTOR_NAMES)), np.float16)
    pending = np.ones(len(photos), bool)
    for positions, values in stored_vectors(table, pipeline.steps[ENCODER], VECTOR_NAMES, photos) if table else ():
        vectors[positions], pending[positions] = values, False
    errors = {}
    if pending.any():
        log.info("Encoding %d photos.", pending.sum())
        positions = np.flatnonzero(pending)
        for rows in run_pipeline(pipeline, [photos[position] for position in positions.tolist()]):
            done = positions[rows[OWN_ROW].to_numpy()]
            if rows["error"].null_count:
                vectors[done] = _side_by_side(rows, VECTOR_NAMES)
            else:
                errors.update(zip(done.tolist(), rows["error"].to_pylist(), strict=True))
    return vectors, dict(sorted(errors.items()))


def encode_ratings(ratings: Ratings, pipeline: Pipeline, table: Table | None = None) -> tuple[Ratings, np.ndarray]:
    """The ratings of the photos that can be read, and their vectors. The others are reported by name."""
    vectors, errors = encode(list(ratings.photos), pipeline, table)
    unreadable: LeftOut = {ratings.photos[index].uri: why for index, why in errors.items()}
    ratings = replace(ratings, left_out=ratings.left_out | unreadable)
    report_left_out(ratings.left_out)
    kept = np.setdiff1d(np.arange(len(ratings)), list(errors))
    if not len(kept):
        raise PhotorayError("None of the rated photos can be read.")
    for start in range(0, len(kept) if errors else 0, 2048):  # in place: a copy would double the memory
        rows = kept[start : start + 2048]
        vectors[start : start + len(rows)] = vectors[rows]
    return ratings.take(kept), vectors[: len(kept)]


def split_fixations(fixations: Fixations) -> Fixations:
    """The readable photos, each in a split. Where the data defines the splits, no photo need be encoded."""
    gazes, given = fixations.gazes, np.array([gaze.split for gaze in fixations.gazes], object)
    if "" not in given and "validation" in given:
        return fixations
    vectors, errors = encode([gaze.photo for gaze in gazes], pipeline_for(None))
    unreadable = {gazes[index].photo.uri: why for index, why in errors.items()}
    report_left_out(unreadable)
    kept = [index for index in range(len(gazes)) if index not in errors]
    splits = draw_splits(given[kept], families(part(vectors, "scene_vector")[kept], np.full(len(kept), "", object)))
    drawn = [replace(gazes[index], split=split) for index, split in zip(kept, splits, strict=True)]
    return Fixations(drawn, fixations.left_out | unreadable)
