"""A model as it is stored: `model.json`, which describes it, and `weights.safetensors`."""

import functools
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np
import safetensors.numpy
import xxhash
from safetensors import SafetensorError

from ..errors import PhotorayError
from .cards import CARDS, Card
from .encoder.checkpoint import REPOSITORY

if TYPE_CHECKING:
    from pydantic import TypeAdapter

FORMAT = 1
CARD_FILE, WEIGHTS_FILE = "model.json", "weights.safetensors"
SHIPPED_FOLDER = Path(__file__).with_name("shipped")
Kind = TypeVar("Kind", bound=Card, covariant=True)


@dataclass(frozen=True, eq=False)
class Model(Generic[Kind]):
    card: Kind
    weights: dict[str, np.ndarray]

    def with_card(self, **changes: Any) -> Self:
        return replace(self, card=replace(self.card, **changes))

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes with anything that affects results, and so not with provenance."""
        settings = _settings(self.card) | {"kind": self.card.kind}
        del settings["provenance"]
        if self.card.encoder != REPOSITORY:
            settings["encoder"] = self.card.encoder
        digest = xxhash.xxh3_64(json.dumps(settings, sort_keys=True).encode())
        for name in sorted(self.weights):
            digest.update(name.encode() + self.weights[name].tobytes())
        return digest.hexdigest()

    def files(self) -> dict[str, bytes]:
        """The card comes last: a folder that has one is complete."""
        weights = {name: np.require(array, requirements="C") for name, array in self.weights.items()}
        stored = {name: value for name, value in asdict(self.card).items() if value is not None}
        card = {"format": FORMAT, "encoder": self.card.encoder} | stored
        return {WEIGHTS_FILE: safetensors.numpy.save(weights), CARD_FILE: json.dumps(card, indent=2).encode() + b"\n"}


def _settings(value: Any) -> Any:
    """As JSON, less the fields that have their defaults, so that adding a field changes no fingerprint."""
    if is_dataclass(value):
        changed = (field.name for field in fields(value) if getattr(value, field.name) != field.default)
        return {name: _settings(getattr(value, name)) for name in changed}
    return list(map(_settings, value)) if isinstance(value, tuple) else value


@functools.cache
def _validator(kind: str) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter  # only here, so that the engine also runs where torch's own needs are all there is

    return TypeAdapter(CARDS[kind])


def read_model(name: str, read: Callable[[str], bytes]) -> Model[Any]:
    """`read` gives the bytes of a file in the model's folder."""
    try:
        stored = json.loads(read(CARD_FILE))
        if stored["format"] > FORMAT:
            raise PhotorayError(f"The model {name} was saved by a newer photoray. Upgrade to use it.")
        model = Model(_validator(stored["kind"]).validate_python(stored), safetensors.numpy.load(read(WEIGHTS_FILE)))
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise PhotorayError(f"The model {name} is damaged: {str(error).splitlines()[0]}") from error
    if model.card.encoder not in (None, REPOSITORY):
        raise PhotorayError(f"The model {name} needs the encoder {model.card.encoder}; photoray has {REPOSITORY}.")
    if not all(np.isfinite(array).all() for array in model.weights.values()):
        raise PhotorayError(f"The model {name} has weights that are not numbers. Train it again.")
    return model


@functools.cache
def shipped(name: str) -> Model[Any]:
    return read_model(name, lambda file: (SHIPPED_FOLDER / name / file).read_bytes())
