"""The stages. Each declares its inputs and columns once; the schema and the staleness check follow from that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import xxhash

from ..models import heads
from ..models.encoder.checkpoint import SALIENCY_SIDE, WIDTH
from ..models.model import Model

Columns = dict[str, pa.Array]
# Raise this when a change to decoding or to the encoder's definition should redo stored rows.
_PIXEL_VERSION = 1


def column(name: str, kind: pa.DataType, meaning: str) -> pa.Field:
    return pa.field(name, kind, metadata={"description": meaning})


def _vector(name: str, meaning: str, length: int = WIDTH) -> pa.Field:
    return column(name, pa.list_(pa.float16(), length), meaning)


AESTHETIC = column("aesthetic", pa.float64(), "Predicted mean appeal, 1–10")
SPREAD = column(
    "aesthetic_sd", pa.float64(), "Predicted spread of people's ratings; null for a model taught only means"
)
QUALITY = column("quality", pa.float64(), "Predicted technical quality, 1–10")
SALIENCY = _vector(
    "saliency",
    f"Where people look: {SALIENCY_SIDE} rows of {SALIENCY_SIDE} over the upright photo, 1 at the peak",
    SALIENCY_SIDE**2,
)
VECTORS = (
    _vector("embedding", "The SigLIP 2 image embedding, unit length"),
    _vector("scene_vector", "The global stream: the mean of late patch tokens"),
    _vector("gaze_vector", "The saliency stream: the same tokens weighted by gaze"),
    _vector("texture_vector", "The mean of early patch tokens, which carry sharpness and exposure"),
)


@dataclass(frozen=True)
class Stage:
    name: str
    model: Model
    columns: tuple[pa.Field, ...]
    fingerprint: str

    @property
    def fingerprint_column(self) -> str:
        return f"fingerprint_{self.name}"

    def current_in(self, schema: pa.Schema) -> str:
        """SQL for the rows that this very stage has produced, in a table with `schema`."""
        column = f"`{self.fingerprint_column}`"
        return (
            f"({column} IS NOT NULL AND {column} = '{self.fingerprint}')"
            if self.fingerprint_column in schema.names
            else "false"
        )

    def fill(self, values: Mapping[str, np.ndarray | pa.Array | None], rows: int) -> Columns:
        """The stage's columns, stamped with its fingerprint."""
        filled = {field.name: _array(values.get(field.name), field.type, rows) for field in self.columns}
        return filled | {self.fingerprint_column: pa.repeat(self.fingerprint, rows)}


@dataclass(frozen=True)
class PixelStage(Stage):
    """Runs its model's graph, whose outputs are named after the columns."""


@dataclass(frozen=True)
class HeadStage(Stage):
    """Reads the encoder's stored vectors, so it can run again without the photo."""

    predict: Callable[[heads.Vectors], Mapping[str, np.ndarray | pa.Array | None]]

    def run(self, vectors: heads.Vectors) -> Columns:
        return self.fill(self.predict(vectors), len(vectors[self.model.card.inputs[0]]))


def _array(values: np.ndarray | pa.Array | None, kind: pa.DataType, rows: int) -> pa.Array:
    if values is None:
        return pa.nulls(rows, kind)
    if not isinstance(values, np.ndarray):
        return values
    if pa.types.is_fixed_size_list(kind):
        return pa.FixedSizeListArray.from_arrays(pa.array(values.astype(np.float16).ravel()), type=kind)
    return pa.array(values.astype(np.float64).round(4))


def matrix(vectors: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A column of vectors as rows × length, in the float32 that heads take."""
    whole = vectors.combine_chunks() if isinstance(vectors, pa.ChunkedArray) else vectors
    return whole.flatten().to_numpy().reshape(-1, whole.type.list_size).astype(np.float32)


def _fingerprint(*parts: object) -> str:
    return xxhash.xxh3_64_hexdigest(repr(parts).encode())[:12]


def pixel_stage(name: str, model: Model, *columns: pa.Field) -> PixelStage:
    return PixelStage(name, model, columns, _fingerprint(_PIXEL_VERSION, model.fingerprint, *(c.name for c in columns)))


def head_stage(name: str, model: Model, encoder: PixelStage) -> HeadStage:
    fingerprint = _fingerprint(model.fingerprint, encoder.fingerprint)
    if model.card.kind == "labels":
        confidence = f"{name}_confidence"
        classes = [label.name for label in model.card.classes]
        columns = (
            column(name, pa.string(), f"One of {', '.join(classes)}; null when none is confident"),
            column(confidence, pa.float64(), f"The probability of `{name}`, 0–1"),
        )

        def label(vectors: heads.Vectors) -> Columns:
            chosen, sure = heads.classify(model, vectors["embedding"])
            none = chosen < 0
            return {
                name: pa.array(classes).take(pa.array(chosen, mask=none)),
                confidence: pa.array(sure.round(4), mask=none),
            }

        return HeadStage(name, model, columns, fingerprint, label)

    columns = (AESTHETIC, SPREAD) if model.card.kind == "aesthetics" else (QUALITY,)

    def score(vectors: heads.Vectors) -> dict[str, np.ndarray | None]:
        return dict(zip((field.name for field in columns), heads.mean_and_spread(model, vectors), strict=False))

    return HeadStage(name, model, columns, fingerprint, score)
