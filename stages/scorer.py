"""Scoring photos in the caller's own process."""

import os
from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from PIL import Image

from ..cluster.cores import usable_cores
from ..models.encoder.checkpoint import SALIENCY_SIDE
from ..models.runtime.machine import usable_gpus
from ..models.runtime.runtime import Device, Precision
from . import presets
from .blocks import OWN_ROW, Loaded
from .columns import matrix
from .config import Config
from .custom import StageChoices
from .engine import Engine, views_of
from .loader import Loader
from .pipeline import Pipeline
from .schema import is_bookkeeping
from .scores.encoder import SALIENCY
from .stored_models import Location, Locations
from .task import PhotoInput, Task, task_for


class Result(Mapping[str, Any]):
    """One photo's columns, as attributes or by key. Vectors and the saliency map are NumPy arrays."""

    def __init__(self, columns: dict[str, Any]) -> None:
        self._columns = columns

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._columns:
            raise AttributeError(f"A result has no column {name!r}.")
        return self._columns[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._columns]

    def __getitem__(self, name: str) -> Any:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        shown = ("uri", "error") if self["error"] else ("uri", "aesthetic", "quality", "subject")
        return f"Result({', '.join(f'{name}={self[name]!r}' for name in shown)})"


class Scorer:
    """Holds the models and decoders. Make one and keep it; any thread may call it."""

    def __init__(
        self,
        model: Locations | Pipeline = None,
        vocabulary: Location | None = None,
        precision: Precision = "auto",
        device: Device = "auto",
        cores: int | None = None,
        label: bool = False,
        detector: Location | None = None,
        depth: Location | None = None,
        stages: StageChoices = (),
    ) -> None:
        """`label`, or naming a detector or a depth model, adds the columns of `photoray label`."""
        if isinstance(model, Pipeline):
            pipeline = model
        else:
            _, pipeline = presets.chosen(Config(), model, vocabulary, stages, label, detector, depth)
        cores = cores or usable_cores(0 if usable_gpus(device) else pipeline.memory_per_core)
        self._engine = Engine(pipeline, precision, device, cores)
        for step in (*pipeline.pixel_steps, *pipeline.heads):
            self._engine.set_up(step)
        self._loader = Loader(views_of(pipeline, precision), cores)
        self._columns = [name for name in pipeline.schema.names if not is_bookkeeping(name)]

    def score(self, photos: PhotoInput | Iterable[PhotoInput]) -> list[Result]:
        """A result for each path, URL, bytes, array or PIL image, in order. An unreadable one has status `error`."""
        many: Any = [photos] if _is_one_photo(photos) else photos
        tasks = (replace(task_for(photo), row=position) for position, photo in enumerate(many))
        count = len(many) if isinstance(many, list | tuple | np.ndarray) else None
        return self._in_order(self.run(tasks, count))

    def load(self, photo: PhotoInput) -> Loaded:
        """With `score_loaded`, the server's way in: it decodes each photo alone, and batches those that are ready."""
        return self._loader.load_one(task_for(photo))

    def score_loaded(self, photos: Iterable[Loaded]) -> list[Result]:
        numbered = [replace(item, task=replace(item.task, row=position)) for position, item in enumerate(photos)]
        return self._in_order(self._engine.run_batch(numbered))

    def run(self, tasks: Iterable[Task], count: int | None = None) -> Generator[pa.Table]:
        """The jobs' way in: results as Arrow tables, in no fixed order."""
        return self._engine.run(self._loader.load(tasks), count)

    def _in_order(self, tables: Iterable[pa.Table]) -> list[Result]:
        results = {}
        for rows in tables:
            results.update(zip(rows[OWN_ROW].to_pylist(), self._results(rows), strict=True))
        return [results[position] for position in range(len(results))]

    def _results(self, rows: pa.Table) -> Iterator[Result]:
        columns = {name: _values(name, rows[name]) for name in self._columns if name in rows.column_names}
        for index in range(len(rows)):
            record = {name: columns[name][index] if name in columns else None for name in self._columns}
            yield Result(record | {"uri": record["uri"] or None})

    def close(self) -> None:
        self._loader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _is_one_photo(photos: object) -> bool:
    if isinstance(photos, np.ndarray):
        return photos.ndim in (2, 3)
    return isinstance(photos, str | os.PathLike | bytes | bytearray | memoryview | Image.Image)


def _values(name: str, values: pa.ChunkedArray) -> Any:
    if not pa.types.is_fixed_size_list(values.type):
        return values.to_pylist()
    rows = matrix(values)
    if name == SALIENCY.name:
        return rows.reshape(len(rows), SALIENCY_SIDE, SALIENCY_SIDE)
    vectors = iter(rows)
    return [next(vectors) if valid else None for valid in values.is_valid().to_pylist()]
