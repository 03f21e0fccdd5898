"""Describing a transformers detector or depth model. A table stores the description, not the weights."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import xxhash

from ..errors import PhotorayError
from .cards import Channels, Pretrained, PretrainedCard
from .hub import hub_folder
from .model import Model

_NEEDS = ("config.json", "preprocessor_config.json", "*.safetensors")
_ARCHITECTURES = {"detector": "ForObjectDetection", "depth": "ForDepthEstimation"}
_USUAL_ASPECT = 1.4


def _digest(folder: Path) -> str:
    digest = xxhash.xxh3_64()
    for file in sorted(file for pattern in _NEEDS for file in folder.glob(pattern)):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def _channels(values: Sequence[float]) -> Channels:
    red, green, blue = map(float, values)
    return red, green, blue


def describe(kind: Literal["detector", "depth"], name: str) -> Model[PretrainedCard]:
    folder = hub_folder(name, _NEEDS)
    try:
        config, inputs = (json.loads((folder / file).read_bytes()) for file in _NEEDS[:2])
        if not config["architectures"][0].endswith(_ARCHITECTURES[kind]):
            raise PhotorayError(f"{name} is a {config['architectures'][0]}, not a {kind} model.")
        size = inputs["size"] if isinstance(inputs["size"], dict) else {"shortest_edge": inputs["size"]}
        keeps_shape = kind == "detector" and "shortest_edge" in size
        side = size.get("shortest_edge") or size.get("height") or size["max_height"]
        normalises = inputs.get("do_normalize", True)
        names = config.get("id2label", {})
        described = Pretrained(
            name=str(folder.resolve()) if Path(name).expanduser().is_dir() else name,
            digest=_digest(folder),
            side=math.ceil(side / 32) * 32 if keeps_shape else side,
            stretch=_USUAL_ASPECT if keeps_shape else 1.0,
            mean=_channels(inputs["image_mean"] if normalises else (0, 0, 0)),
            std=_channels(inputs["image_std"] if normalises else (1, 1, 1)),
            labels=tuple(names[index] for index in sorted(names, key=int)),
        )
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise PhotorayError(f"Cannot read the settings of {name}: {error!r}") from error
    return Model(PretrainedCard(kind=kind, pretrained=described), {})


def weights_folder(described: Pretrained) -> Path:
    folder = hub_folder(described.name, _NEEDS)
    if _digest(folder) != described.digest:
        raise PhotorayError(f"{described.name} has changed since it was chosen. Name it again to relabel with it.")
    return folder
