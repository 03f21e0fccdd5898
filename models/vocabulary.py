"""Label sets as people write them in YAML, and their conversion to models."""

import re
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import yaml
from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from ..errors import PhotorayError
from .cards import LabelClass, LabelSetCard
from .model import Model

SHIPPED_VOCABULARY = Path(__file__).with_name("vocabulary.yaml")
MAX_PROMPTS = 5000
Threshold = Annotated[float, Field(gt=0, lt=1)]
Phrases = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class _Class(BaseModel, extra="forbid"):
    prompts: Phrases = []
    threshold: Threshold | None = None

    @model_validator(mode="before")
    @classmethod
    def _prompts_alone(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"prompts": value or []}


class LabelSet(BaseModel, extra="forbid"):
    classes: dict[str, _Class] = Field(min_length=1)
    template: str = Field("a photo of {}.", pattern=r"\{\}")
    threshold: Threshold = 0.5
    otherwise: Phrases = Field(["something"], min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _classes_alone(cls, value: Any) -> Any:
        fields = value if isinstance(value, dict) and "classes" in value else {"classes": value}
        names = fields["classes"]
        if isinstance(names, list) and all(isinstance(name, str) for name in names):
            return fields | {"classes": dict.fromkeys(names)}
        return fields

    def texts(self) -> list[list[str]]:
        """The prompts of each class, then of none."""
        groups = [*(label.prompts or [name] for name, label in self.classes.items()), self.otherwise]
        return [[self.template.replace("{}", phrase) for phrase in group] for group in groups]


class _Loader(yaml.BaseLoader):
    """Keeps every scalar as text, so that classes named "no" or "1990" stay as typed, and allows no key twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a name is used twice", problem_mark=node.start_mark)
        return mapping


def parse_vocabulary(name: str, text: str) -> dict[str, LabelSet]:
    try:
        sets = TypeAdapter(dict[str, LabelSet]).validate_python(yaml.load(text, _Loader))
    except yaml.YAMLError as error:
        raise PhotorayError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top"
        raise PhotorayError(
            f"{name}, at {place}: {first['msg']}. A label set looks like 'season: [spring, summer]'."
        ) from error
    sets = {re.sub(r"[\s-]+", "_", column.strip().lower()): labels for column, labels in sets.items()}
    if odd := [column for column in sets if not re.fullmatch(r"[a-z][a-z0-9_]*", column)]:
        raise PhotorayError(f"{name}: '{odd[0]}' cannot name a column. Use letters a–z, digits and underscores.")
    if not 0 < sum(len(group) for labels in sets.values() for group in labels.texts()) <= MAX_PROMPTS:
        raise PhotorayError(f"{name} must hold between 1 and {MAX_PROMPTS} prompts.")
    return sets


def recipe_of(labels: LabelSet) -> dict[str, Any]:
    return {"vocabulary": labels.model_dump()}


def build_label_set(column: str, labels: LabelSet) -> Model[LabelSetCard]:
    from .encoder.text import embed_texts, logit_scale

    groups = labels.texts()
    classes = tuple(
        LabelClass(name=name, threshold=label.threshold or labels.threshold, prompts=len(group))
        for (name, label), group in zip(labels.classes.items(), groups, strict=False)
    )
    card = LabelSetCard(inputs=("embedding",), column=column, classes=classes, provenance=recipe_of(labels))
    prompts = embed_texts([text for group in groups for text in group]).astype(np.float16)
    return Model(card, {"prompts": prompts, "sharpness": np.array([logit_scale()], np.float32)})
