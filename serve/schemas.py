"""The answers' types. A photo's fields follow from the columns that the stages declare."""

import functools
from datetime import datetime
from typing import Annotated, Any

import pyarrow as pa
from pydantic import BaseModel, Field, create_model

from ..catalog.asking.answer import Candidate
from ..stages import presets
from ..stages.config import Config
from ..stages.pipeline import Pipeline
from ..stages.schema import visible_columns
from .problems import Problem
from .submissions import Uri

_EXAMPLE = {
    "status": "ok",
    "aesthetic": 6.8412,
    "aesthetic_sd": 2.3175,
    "quality": 7.4021,
    "subject": "landscape",
    "subject_confidence": 0.9134,
    "width": 4032,
    "height": 3024,
}


class Versioned(BaseModel):
    model_version: str = Field(description="Changes with any model behind the result", examples=["3f9c0a17be42"])
    precision: str = Field(description="The device and number formats", examples=["cpu-int8-bf16-merged"])

    @property
    def headers(self) -> dict[str, str]:
        return {"X-Model-Version": self.model_version, "X-Precision": self.precision}


class _Open(BaseModel, extra="allow"):
    """Your own vocabularies and stages add columns."""


class _Found(BaseModel):
    similarity: float | None = Field(default=None, description="The cosine to the text or photo that was looked for")


@functools.cache
def _python_type(name: str, kind: pa.DataType) -> Any:
    if pa.types.is_struct(kind):
        fields: dict[str, Any] = {field.name: (_python_type(field.name, field.type) | None, None) for field in kind}
        return create_model(name.title().removesuffix("s"), **fields)
    if pa.types.is_nested(kind):
        return list[_python_type(name, kind.value_type)]
    plain = {"is_floating": float, "is_integer": int, "is_boolean": bool, "is_timestamp": datetime, "is_string": str}
    return next(python for test, python in plain.items() if getattr(pa.types, test)(kind))


def _record(name: str, pipeline: Pipeline, *bases: type[BaseModel]) -> Any:
    shown = {*visible_columns(pipeline.schema), "embedding"}
    fields: dict[str, Any] = {
        column.name: (
            _python_type(column.name, column.type) | None,
            Field(
                None,
                description=(column.metadata or {}).get(b"description", b"").decode(),
                examples=[_EXAMPLE[column.name]] if column.name in _EXAMPLE else None,
            ),
        )
        for column in pipeline.schema
        if column.name in shown
    }
    return create_model(name, __base__=(*bases, _Open), **fields)


Scored = _record("Scored", presets.scoring(Config()), Versioned)
Labelled = _record("Labelled", presets.widest(), Versioned)
Photo = _record("Photo", presets.widest(), Versioned)
Row = _record("Row", presets.widest(), _Found)


class Photos(Versioned):
    photos: list[Row]  # pyright: ignore[reportInvalidTypeForm]


class Saliency(Versioned):
    width: int = Field(description="Of the upright photo, which the map covers")
    height: int
    saliency: list[list[float]] = Field(description="Rows from the top; 1 at the peak", examples=[[[0.1, 1.0]]])


class Answered(Versioned):
    answer: str | None = Field(description="Null when the question is declined", examples=["low-key light"])
    confidence: float | None = Field(examples=[0.91])
    runners_up: list[Candidate]
    reason: str | None = Field(description="Why it was declined")
    source: str | None = Field(
        description="`model` for photoray's own, `person` for a correction, or `vlm:` and its name", examples=["model"]
    )


class Bulk(BaseModel, extra="forbid"):
    uris: Annotated[list[Uri], Field(min_length=1)]
    label: bool = Field(default=False, description="Add the columns of `/v1/label`")
    embedding: bool = False


class FailedPhoto(Problem):
    uri: str


class Health(BaseModel):
    status: str = Field(examples=["ok"])
