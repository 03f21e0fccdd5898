"""Scoring inside someone else's Ray Data job."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from ray.data import Dataset

from ...archive.sources.listing import Listed
from ...archive.threads import map_ahead
from ...cluster.operators import Route
from ...cluster.sizing import Pools
from ...errors import PhotorayError, UsageError
from ...models.encoder.checkpoint import check_chosen_encoder
from ...models.runtime.choice import check_options
from ...models.runtime.runtime import Device, Precision
from ...stages import presets
from ...stages.blocks import OWN_ROW
from ...stages.columns import with_columns
from ...stages.config import Config
from ...stages.custom import StageChoices
from ...stages.pipeline import Pipeline
from ...stages.schema import RATINGS, is_bookkeeping
from ...stages.stored_models import Location, Locations
from ...stages.task import Task, task_for
from .placement import Placement
from .workers import PhotoWorker, Role, scoring_route

_ONLY_FOR_TABLES = ("uri", "source", "id", "transient", *(field.name for field in RATINGS.values()))
_CALLERS = "caller:"  # marks the caller's columns between pools, where they must not meet ours
_MOST_PHOTOS_IN_A_BLOCK = 64  # since the originals may travel with them
_LOOKUPS_AT_ONCE = 16


def score_dataset(
    dataset: Dataset,
    column: str = "image",
    *,
    prefix: str = "",
    model: Locations = None,
    vocabulary: Location | None = None,
    label: bool = False,
    detector: Location | None = None,
    depth: Location | None = None,
    stages: StageChoices = (),
    precision: Precision = "auto",
    device: Device = "auto",
    workers: int | None = None,
    actors_per_gpu: int = 1,
    pools: Pools | None = None,
) -> Dataset:
    """`dataset` with the columns of a `Scorer` added, each named with `prefix`. No photo is read until it is consumed.

    `column` holds bytes, paths or URLs, arrays, or Hugging Face image structs. A bad photo gets the `status` `error`.
    The other options are those of `Scorer` and `score`.
    """
    if not isinstance(dataset, Dataset):
        raise UsageError(f"score_dataset takes a Ray Dataset, not a {type(dataset).__name__}. See ray.data.from_items.")
    check_options(precision, device)
    check_chosen_encoder()
    _, pipeline = presets.chosen(Config(), model, vocabulary, stages, label, detector, depth)
    placement = Placement(precision, device, "auto", workers, actors_per_gpu, pools or {})
    placement.checked(pipeline)
    if schema := dataset.schema(fetch_if_missing=False):
        _check_names(schema.names, column, prefix, pipeline)
    route = _leaving_a_core(scoring_route(partial(_DatasetWorker, column, prefix), pipeline, placement))
    route = replace(route, block_rows=min(route.block_rows, _MOST_PHOTOS_IN_A_BLOCK))
    # One block goes to one actor, and a block of URIs may name a million photos.
    return route.apply(dataset.repartition(target_num_rows_per_block=route.block_rows))


def _added_fields(pipeline: Pipeline) -> list[pa.Field]:
    return [field for field in pipeline.schema if not is_bookkeeping(field.name) and field.name not in _ONLY_FOR_TABLES]


def _check_names(names: Sequence[str], column: str, prefix: str, pipeline: Pipeline) -> None:
    if column not in names:
        raise UsageError(f"The dataset has no column {column!r}. Set `column` to one of: {', '.join(names)}.")
    if clashes := [prefix + field.name for field in _added_fields(pipeline) if prefix + field.name in names]:
        raise UsageError(
            f"The dataset already has columns that photoray would add: {', '.join(clashes)}. "
            "Rename them, or give photoray's a prefix, such as prefix='photo_'."
        )


def _leaving_a_core(route: Route) -> Route:
    """Actors that reserved every core would leave none for the caller's reads and writes, and the job would hang."""
    first, *others = route.operators
    pool = first.pool
    if pool.cores == 1 and pool.actors > 1:
        pool = replace(pool, actors=pool.actors - 1)
    else:
        pool = replace(pool, cores=max(0, pool.cores - 1))
    return replace(route, operators=[replace(first, pool=pool), *others])


class _DatasetWorker(PhotoWorker):
    def __init__(self, column: str, prefix: str, role: Role) -> None:
        super().__init__(role)
        self._column, self._prefix, self._fields = column, prefix, _added_fields(role.pipeline)

    def tasks_in(self, block: pa.Table) -> Iterator[Task]:
        _check_names(block.column_names, self._column, self._prefix, self.role.pipeline)
        tasks = map_ahead(_task, _photos_in(block[self._column]), _LOOKUPS_AT_ONCE)
        return (replace(task, row=row) for row, task in enumerate(tasks))

    def passengers(self, block: pa.Table) -> pa.Table:
        return block.rename_columns([_CALLERS + name for name in block.column_names])

    def run_decoded(self, block: pa.Table) -> pa.Table:
        # Ray may have joined or split blocks on their way here.
        return super().run_decoded(with_columns(block, **{OWN_ROW: pa.array(range(len(block)), pa.int64())}))

    def output(self, results: Sequence[pa.Table], passengers: pa.Table) -> pa.Table:
        scored = pa.concat_tables(results, promote_options="default")
        scored = scored.take(pc.sort_indices(scored[OWN_ROW]))
        theirs = {n.removeprefix(_CALLERS): passengers[n] for n in passengers.column_names if n.startswith(_CALLERS)}
        ours = {
            self._prefix + field.name: (
                scored[field.name] if field.name in scored.column_names else pa.nulls(len(scored), field.type)
            )
            for field in self._fields
        }
        return pa.table(theirs | ours)


def _photos_in(values: pa.ChunkedArray) -> Iterable[Any]:
    if isinstance(values.type, pa.FixedShapeTensorType):
        return [value.to_numpy() if value.is_valid else None for value in values]
    return values.to_pylist()


def _task(photo: Any) -> Task:
    if isinstance(photo, dict) and photo.keys() & {"bytes", "path"}:
        photo = photo.get("bytes") or photo.get("path")
    if isinstance(photo, list):
        photo = _array(photo)
    if photo is None or (isinstance(photo, str) and not photo.strip()):
        return Task(Listed("", 0, "", problem="the row holds no photo"))
    try:
        return task_for(photo)  # pyright: ignore[reportArgumentType]
    except PhotorayError as error:
        if not isinstance(photo, str):  # the whole column is of the wrong type
            raise
        return Task(Listed("", 0, "", problem=str(error)))


def _array(nested: list[Any]) -> np.ndarray | None:
    """Nested lists, as Parquet stores an array. Python's integers have lost their type on the way."""
    try:
        values = np.array(nested)
    except ValueError:  # rows of unequal length
        return None
    fits_a_byte = values.dtype.kind == "i" and values.min() >= 0 and values.max() <= 255
    return values.astype(np.uint8) if fits_a_byte else values
