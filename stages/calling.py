"""Calling a stage: its failures kept to the photos at fault, and its output checked against what it declared."""

import contextlib
import copy
import os
import threading
import traceback
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from ..errors import PhotorayError
from ..models.runtime.runtime import Hardware
from .columns import Batch, Columns, UndeclaredInputError, as_fields, to_arrow
from .stage import Stage, Values


def error_column(stage: Stage) -> str | None:
    return f"{stage.name}_error" if stage.may_fail else None


def _reason(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or repr(error)


class ReadyStage:
    """A copy of a stage that has been set up. Any thread may call it."""

    def __init__(self, stage: Stage, device: Hardware) -> None:
        self._stage, self._fields = copy.copy(stage), as_fields(stage.columns)
        self._turn = contextlib.nullcontext() if stage.thread_safe else threading.Lock()
        try:
            self._stage.setup(device)
        except PhotorayError:
            raise
        except Exception as error:
            raise PhotorayError(f"The stage {stage.name} cannot be set up: {self._described(error)}") from error

    def __call__(self, batch: Batch) -> Columns:
        """The stage's columns, with its error column if it has one."""
        if not (errors := error_column(self._stage)):
            return self._checked(self._call(batch), len(batch.rows))
        rows = self._isolating(batch.rows, batch.get("pixels"), errors)
        return {name: rows[name].combine_chunks() for name in rows.column_names}

    def _call(self, batch: Batch) -> Values:
        with self._turn:
            return self._stage(batch)

    def _isolating(self, rows: pa.Table | pa.RecordBatch, pixels: np.ndarray | None, errors: str) -> pa.Table:
        # A batch of its own, so that the stage may change the arrays in place.
        batch = Batch(rows)
        if pixels is not None:
            batch["pixels"] = pixels.copy()
        try:
            values = self._call(batch)
        except UndeclaredInputError as error:
            raise self._fault(f"reads {error}, but its batch has only {', '.join(_names(batch))}") from error
        except (ImportError, NotImplementedError) as error:  # no photo is to blame
            raise self._fault(f"cannot run: {error}") from error
        except PhotorayError:
            raise
        except Exception as error:
            if len(rows) == 1:
                empty = {field.name: pa.nulls(1, field.type) for field in self._fields}
                return pa.table(empty | {errors: [self._described(error)]})
            return pa.concat_tables(
                self._isolating(rows.slice(row, 1), None if pixels is None else pixels[row : row + 1], errors)
                for row in range(len(rows))
            )
        return pa.table(self._checked(values, len(rows)) | {errors: pa.nulls(len(rows), pa.string())})

    def _checked(self, values: Values, rows: int) -> Columns:
        declared = [field.name for field in self._fields]
        if not isinstance(values, Mapping):
            raise self._fault(f"must return a dict with {', '.join(declared)}, not {type(values).__name__}")
        if set(values) != set(declared):
            returned = ", ".join(map(str, values)) or "no column"
            raise self._fault(f"returned {returned}, but declares {', '.join(declared)}")
        columns = {}
        for field in self._fields:
            try:
                columns[field.name] = to_arrow(values[field.name], field.type, rows)
            except (TypeError, ValueError, OverflowError, pa.ArrowException) as error:
                raise self._fault(f"returned a wrong {field.name}, declared {field.type}: {_reason(error)}") from error
        return columns

    def _described(self, error: Exception) -> str:
        """With the line of a user's own code that it came from, since no traceback is shown."""
        if type(self._stage).__module__.startswith("photoray."):
            return _reason(error)
        frames = traceback.extract_tb(error.__traceback__)
        own_file = next((frame.filename for frame in frames if frame.filename != __file__), None)
        places = [f" ({os.path.basename(f.filename)}, line {f.lineno})" for f in frames if f.filename == own_file]
        return f"{type(error).__name__}: {_reason(error)}{''.join(places[-1:])}"

    def _fault(self, what: str) -> PhotorayError:
        return PhotorayError(f"The stage {self._stage.name} {what}.")


def _names(batch: Batch) -> Sequence[str]:
    return list(dict.fromkeys([*batch, *batch.rows.column_names]))
