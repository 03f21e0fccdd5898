"""A model as it is stored: `model.json`, which describes it, and `weights.safetensors`."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors.numpy
import xxhash
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError

from ..errors import PhotorayError
from .encoder.checkpoint import REPOSITORY, SIDE

FORMAT = 1
CARD_FILE, WEIGHTS_FILE = "model.json", "weights.safetensors"
SHIPPED_FOLDER = Path(__file__).with_name("shipped")
Design = Literal["saliency", "two-stream", "omori", "nima"]
VqaDesign = Literal["lxmert", "visualbert", "uniter"]


class Network(BaseModel, frozen=True):
    """A whole network and its preprocessing: squash to `side` pixels, then normalise each channel."""

    design: Design
    backbone: str
    side: int
    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    spread: bool = True  # False if it was taught only means
    levels: int = 0  # how many different votes NIMA tells apart


class LabelClass(BaseModel, frozen=True):
    name: str
    threshold: float
    prompts: int  # how many rows of the prompt embeddings are this class's


class Pretrained(BaseModel, frozen=True):
    """A transformers model that stays where it is, and its preprocessing."""

    name: str  # a repository or a folder
    digest: str
    side: int
    stretch: float  # how much longer than `side` an oblong photo's long side is made
    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    labels: tuple[str, ...]


class Answering(BaseModel, frozen=True):
    """A network that answers questions."""

    design: VqaDesign
    config: dict[str, Any]  # of its transformers backbone
    reader: str  # the frozen sentence model
    reader_width: int
    sees_labels: bool
    topics: tuple[str, ...]
    answers: dict[str, str]  # the words for each `TOPIC/CLASS`, in the order of the logits


class Card(BaseModel, frozen=True):
    format: int = FORMAT
    kind: Literal["saliency", "aesthetics", "quality", "labels", "network", "detector", "depth", "answerer"]
    encoder: str | None = REPOSITORY
    inputs: tuple[str, ...] = ()  # the stored vectors that a head reads, in order
    scale: tuple[float, float] | None = None  # of the original ratings; outputs are always 1–10
    network: Network | None = None
    pretrained: Pretrained | None = None
    answering: Answering | None = None
    column: str | None = None  # of a label set
    classes: tuple[LabelClass, ...] = ()
    provenance: dict[str, Any] = {}


@dataclass(frozen=True, eq=False)
class Model:
    card: Card
    weights: dict[str, np.ndarray]

    @property
    def side(self) -> int:
        """Of the square pixels that a pixel model takes."""
        whole = self.card.network or self.card.pretrained
        return whole.side if whole else SIDE

    @property
    def sizes(self) -> tuple[tuple[int, int], ...]:
        """Every width and height that it takes."""
        side, stretch = self.side, self.card.pretrained.stretch if self.card.pretrained else 1
        long = round(side * stretch / 32) * 32
        return ((side, side),) if stretch == 1 else ((side, side), (long, side), (side, long))

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes with anything that affects results, and so not with provenance."""
        settings = self.card.model_dump(exclude={"provenance", "format"}, exclude_defaults=True)
        digest = xxhash.xxh3_64(json.dumps(settings, sort_keys=True).encode())
        for name in sorted(self.weights):
            digest.update(name.encode() + self.weights[name].tobytes())
        return digest.hexdigest()

    def files(self) -> dict[str, bytes]:
        """The card comes last: a folder that has one is complete."""
        weights = {name: np.require(array, requirements="C") for name, array in self.weights.items()}
        card = {"format": FORMAT, "encoder": self.card.encoder} | self.card.model_dump(exclude_none=True)
        return {WEIGHTS_FILE: safetensors.numpy.save(weights), CARD_FILE: json.dumps(card, indent=2).encode() + b"\n"}


def read_model(name: str, read: Callable[[str], bytes]) -> Model:
    """`read` gives the bytes of a file in the model's folder."""
    try:
        fields = json.loads(read(CARD_FILE))
        if fields["format"] > FORMAT:
            raise PhotorayError(f"The model {name} was saved by a newer photoray. Upgrade to use it.")
        model = Model(Card(**fields), safetensors.numpy.load(read(WEIGHTS_FILE)))
    except (ValidationError, SafetensorError, ValueError, KeyError, TypeError) as error:
        raise PhotorayError(f"The model {name} is damaged: {str(error).splitlines()[0]}") from error
    if model.card.encoder not in (None, REPOSITORY):
        raise PhotorayError(f"The model {name} needs the encoder {model.card.encoder}; photoray has {REPOSITORY}.")
    if not all(np.isfinite(array).all() for array in model.weights.values()):
        raise PhotorayError(f"The model {name} has weights that are not numbers. Train it again.")
    return model


@functools.cache
def shipped(name: str) -> Model:
    return read_model(name, lambda file: (SHIPPED_FOLDER / name / file).read_bytes())
