"""A photo's measurements: from its stored row where there is one, and else from only the stages that give them."""

import functools
import threading
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ...archive.decoding.photo import View
from ...cluster.cores import usable_cores
from ...errors import UsageError
from ...models.encoder.checkpoint import SIDE
from ...models.questions.understanding import Declined
from ...models.runtime.runtime import Device, Precision
from ...stages import presets
from ...stages.blocks import Loaded
from ...stages.columns import Batch, with_columns
from ...stages.config import Config
from ...stages.engine import Engine, views_of
from ...stages.loader import Loader
from ...stages.schema import ENCODER
from ...stages.step import Step
from ...stages.task import PhotoInput, Task, task_for

if TYPE_CHECKING:
    from .archive import Archive

_SMALL = View(SIDE)  # the encoder's, which has a loader anyway


def unusable(uri: str | None, error: object) -> UsageError:
    return UsageError(f"Cannot use {uri or 'the photo'}: {error}.")


class Measurer:
    """Runs single stages on single photos, from any thread. Nothing is loaded until a photo needs it."""

    def __init__(self, config: Config, precision: Precision, device: Device, cores: int | None) -> None:
        self.config, self.pipeline = config, presets.asking(config)
        self._precision: Precision = precision
        self._device: Device = device
        self._cores = cores or usable_cores()
        self._loaders: dict[View, Loader] = {}
        self._making = threading.Lock()

    @functools.cached_property
    def _engine(self) -> Engine:
        return Engine(self.pipeline, self._precision, self._device, self._cores)

    def decode(self, task: Task, view: View) -> Loaded:
        """A loader decodes all of its views, so each view has its own."""
        with self._making:
            if view not in self._loaders:
                self._loaders[view] = Loader({"": view}, self._cores)
        loaded = self._loaders[view].load_one(task)
        if loaded.error:
            raise unusable(task.file.uri, loaded.error)
        return loaded

    def run(self, task: Task, steps: Collection[Step]) -> pa.Table:
        """The columns of these pixel steps, with the photo's facts."""
        views, columns = views_of(self.pipeline, self._precision), {}
        for view in dict.fromkeys(views[step.name] for step in steps):
            due = [step for step in steps if views[step.name] == view]
            loaded = replace(self.decode(task, view), stages=tuple(step.name for step in due))
            [row] = self._engine.run_batch([loaded])
            for step in due:
                if step.error_column and (error := row[step.error_column][0].as_py()):
                    raise unusable(task.file.uri, error)
            columns |= dict(zip(row.column_names, row.columns, strict=True))
        return pa.table(columns)

    def close(self) -> None:
        for loader in self._loaders.values():
            loader.close()


class Measurements:
    """One photo's columns, by name. Each is computed when first asked for, unless the table holds it."""

    def __init__(self, photo: PhotoInput, measurer: Measurer, archive: "Archive | None") -> None:
        self._task, self._archive = task_for(photo), archive
        self.measurer = measurer
        stored = archive.row_of(photo) if archive else None
        self._row = pa.table({}) if stored is None else stored

    def __getitem__(self, column: str) -> Any:
        return self.batch(column).rows[column][0].as_py()

    def array(self, column: str) -> np.ndarray:
        return self.batch(column)[column][0]

    def batch(self, *columns: str) -> Batch:
        """A batch of this one photo, with at least these columns."""
        steps = self.measurer.pipeline.steps.values()
        self._complete([step for step in steps if not set(step.column_names).isdisjoint(columns)])
        if not set(columns) <= set(self._row.column_names):  # facts, which come with any stage
            self._complete([self.measurer.pipeline.steps[ENCODER]])
        return Batch(self._row)

    def check_photo(self) -> None:
        """Raises if it cannot be read, which is worth knowing even when the question needs no measurement."""
        if not len(self._row):
            self.measurer.decode(self._task, _SMALL)

    @functools.cached_property
    def corrections(self) -> dict[str, Any]:
        """People's corrections and ratings, by column. The embedding finds them for a file that was saved again."""
        return self._archive.corrections(self.batch("embedding").rows) if self._archive else {}

    def _has_run(self, step: Step) -> bool:
        """A stored result counts whichever version made it, so that answers agree with the table's listings."""
        names = self._row.column_names
        is_complete = {step.fingerprint_column, *step.column_names} <= set(names)
        return is_complete and self._row[step.fingerprint_column][0].is_valid

    def _lacking(self, steps: Collection[Step]) -> list[Step]:
        """Those that have not run, each after the steps that it needs."""
        lacking = [step for step in steps if not self._has_run(step)]
        return list(dict.fromkeys([*(need for step in lacking for need in self._lacking(step.needs)), *lacking]))

    def _complete(self, steps: Collection[Step]) -> None:
        pipeline, lacking = self.measurer.pipeline, self._lacking(steps)
        if absent := [step.name for step in lacking if step not in (*pipeline.pixel_steps, *pipeline.heads)]:
            raise Declined(f"That needs your stage {absent[0]}. Score the photo into the table first.")
        if pixel_steps := [step for step in lacking if step.stage.view]:
            fresh = self.measurer.run(self._task, pixel_steps)
            stored = (step for step in pipeline.steps.values() if self._has_run(step))
            kept = {name for step in stored for name in (*step.column_names, step.fingerprint_column)}
            self._row = with_columns(self._row, **{n: fresh[n] for n in fresh.column_names if n not in kept})
        for head in self._lacking(steps):
            self._row = with_columns(self._row, **head.stamped(head.head(Batch(self._row)), 1))
