"""The interface that every stage has, ours and users' alike."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from ..archive.decoding.photo import View
from ..models.runtime.runtime import Hardware
from .columns import Batch, as_fields

Values = Mapping[str, Any]


class Stage:
    """One step of a pipeline, which turns a batch of photos into columns.

    A pixel stage sets `view`. A head sets `inputs` instead, and so can run again without the photos.
    """

    name: str  # by default the class's, in snake case
    version: object = 1  # change it, and the stage runs again
    columns: Mapping[str, pa.DataType] | Sequence[pa.Field] = ()
    view: View | None = None
    inputs: Sequence[str] = ()
    classes: Mapping[str, Sequence[str]] = {}  # the columns that people may correct, with the values of each

    uses_gpu = True  # False keeps a pixel stage with the decoders, where it holds up no GPU
    thread_safe = False  # True lets several batches run at once
    memory = 0.0  # bytes that it needs for each core
    may_fail = True  # a failure goes to the column NAME_error; if False, it ends the run
    option: str | None = None  # what `--stage` was given for it, which `status` repeats

    def __init_subclass__(cls) -> None:
        if "name" not in cls.__dict__:
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", cls.__name__).lower()

    def setup(self, device: Hardware) -> None:
        """Loads models, once in each worker. `device` is text that torch understands, such as `cuda`."""

    def __call__(self, batch: Batch) -> Values:
        """A value for each photo in each column: an array, a tensor or a list.

        A pixel stage finds `batch["pixels"]`: photos × height × width × 3, uint8, upright sRGB.
        """
        raise NotImplementedError("it has no __call__ method")

    def signature(self) -> str:
        """All that shapes the results. Rows stored under another signature are stale."""
        columns = [(field.name, str(field.type)) for field in as_fields(self.columns)]
        view = self.view and (self.view.side, self.view.oblongs)
        return repr((str(self.version), columns, view, list(self.inputs)))
