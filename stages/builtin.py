"""What the built-in stages have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ..archive.decoding.photo import View
from ..models.labels.odds import Odds
from ..models.model import Model
from ..models.runtime.loading import load_graph
from ..models.runtime.runtime import Hardware
from .columns import Batch, column, number
from .stage import Stage, Values

# Raise this when a change to decoding should redo every stored row.
PIXEL_VERSION = 1


class BuiltIn(Stage):
    thread_safe, may_fail = True, False

    def signature(self) -> str:
        """Only the version counts, so that reordering a declaration redoes no table."""
        return repr(self.version)


class ModelStage(BuiltIn):
    """A pixel stage that runs a model."""

    def __init__(self, model: Model) -> None:
        square, *oblongs = model.card.sizes
        self.model, self.view = model, View(square[0], oblongs=tuple(oblongs))

    def setup(self, device: Hardware) -> None:
        self.graph = load_graph(self.model, device.runtime, device.cores)


class Label(BuiltIn, ABC):
    """A head that picks one class. It gives the column that has its name, a confidence, and any measurements."""

    def __init__(self, classes: Sequence[str], measurements: Sequence[pa.Field] = ()) -> None:
        self.classes = {self.name: tuple(classes)}
        self.columns = (
            column(self.name, pa.string(), f"One of {', '.join(classes)}; null when none is confident"),
            number(f"{self.name}_confidence", f"The probability of `{self.name}`, 0–1"),
            *measurements,
        )

    @abstractmethod
    def odds(self, batch: Batch) -> Odds: ...

    def measure(self, batch: Batch) -> Values:
        return {}

    def __call__(self, batch: Batch) -> Values:
        odds = self.odds(batch)
        chosen, confidence = odds.decide()
        undecided = chosen < 0
        return {
            self.name: pa.array(odds.classes).take(pa.array(chosen, mask=undecided)),
            f"{self.name}_confidence": pa.array(confidence.round(4), mask=undecided),
            **rounded(self.measure(batch)),
        }


def rounded(values: Values) -> Values:
    """Plain numbers are stored to four decimals, which reads well in every export."""

    def is_numbers(array: object) -> bool:
        return isinstance(array, np.ndarray) and array.ndim == 1 and array.dtype.kind == "f"

    return {name: array.astype(np.float64).round(4) if is_numbers(array) else array for name, array in values.items()}
