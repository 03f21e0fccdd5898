"""Stages that need no code: `NAME=classifier:MODEL` and `NAME=embedding:MODEL`."""

import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import xxhash
from PIL import Image

from ..archive.decoding.photo import View
from ..errors import PhotorayError
from ..models.hub import hub_folder
from ..models.runtime.runtime import Hardware
from .builtin import rounded
from .columns import Batch, column, number, vector
from .stage import Stage, Values

if TYPE_CHECKING:
    from ..models.backbones import Backbone

_CLASSES_WITH_COLUMNS = 20


def _folder_of(model: str) -> Path:
    return hub_folder(model, ["*.safetensors"])


def _digest(folder: Path) -> str:
    digest = xxhash.xxh3_64()
    for path in sorted([*folder.glob("*.safetensors"), *folder.glob("*config.json")]):
        if not path.name.startswith("tokenizer"):
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)  # pyright: ignore[reportArgumentType]
    return digest.hexdigest()


class NamedModel(Stage):
    """Its version is the digest of the model's files, so new weights under the same name run again."""

    thread_safe = True
    classify: bool

    def __init__(self, name: str, model: str) -> None:
        if Path(model).expanduser().is_dir():
            model = str(Path(model).expanduser().resolve())
        elif "/" not in (model := model.removeprefix("hf-hub:")):
            model = f"timm/{model}"
        self.name, self.model, self.version = name, model, _digest(_folder_of(model))
        self.option = f"{name}={'classifier' if self.classify else 'embedding'}:{model}"
        backbone = self._load()
        self.side, self.crop = backbone.preprocessing.side, backbone.preprocessing.crop
        # A view is the whole photo, so a model that wants the central square needs pixels to spare.
        self.view = View(2 * self.side if self.crop else self.side)
        self.memory = 2 * sum(weights.nbytes for weights in backbone.parameters())
        self.declare(backbone)

    def declare(self, backbone: "Backbone") -> None:
        raise NotImplementedError

    def _load(self) -> "Backbone":
        from ..models.backbones import load_backbone

        return load_backbone(self.model, _folder_of(self.model), self.classify)

    def setup(self, device: Hardware) -> None:
        from ..models.runtime.gpu import backbone_graph

        if _digest(_folder_of(self.model)) != self.version:
            raise PhotorayError(
                f"The stage {self.name} finds other files for {self.model} here than where the run began."
            )
        self.graph = backbone_graph(self._load(), device.runtime)

    def values(self, batch: Batch) -> np.ndarray:
        pixels = batch["pixels"]
        if self.crop:
            pixels = np.stack(list(map(self._central_square, pixels, batch["width"], batch["height"])))
        return self.graph(pixels)["values"]

    def _central_square(self, squashed: np.ndarray, width: int, height: int) -> np.ndarray:
        assert self.crop
        middle = len(squashed) / 2
        across, down = (middle * self.crop * min(width, height) / length for length in (width, height))
        box = middle - across, middle - down, middle + across, middle + down
        return np.asarray(Image.fromarray(squashed).resize((self.side, self.side), Image.Resampling.BICUBIC, box))


class Classifier(NamedModel):
    """The likeliest class and its probability. With few classes, each also has a column for its own probability."""

    classify = True

    def declare(self, backbone: "Backbone") -> None:
        self.labels, self.classes = backbone.labels, {self.name: list(dict.fromkeys(backbone.labels))}
        words = [re.sub(r"[^a-z0-9]+", "_", label.lower()).strip("_") for label in self.labels]
        distinct = len(set(words) - {"", "confidence", "error", "model"}) == len(words)
        self.each = [f"{self.name}_{word}" for word in words if distinct and len(words) <= _CLASSES_WITH_COLUMNS]
        self.columns = [
            column(self.name, pa.string(), "The classifier's likeliest class"),
            number(f"{self.name}_confidence", f"The probability of `{self.name}`, 0–1"),
            *(number(name, f"The probability of {label}") for name, label in zip(self.each, self.labels, strict=False)),
        ]

    def __call__(self, batch: Batch) -> Values:
        probabilities = self.values(batch)
        return rounded(
            {
                self.name: [self.labels[index] for index in probabilities.argmax(1)],
                f"{self.name}_confidence": probabilities.max(1),
                **dict(zip(self.each, probabilities.T, strict=False)),
            }
        )


class Embedding(NamedModel):
    classify = False

    def declare(self, backbone: "Backbone") -> None:
        import torch

        width = backbone(torch.zeros(1, self.side, self.side, 3))["values"].shape[1]
        self.columns = [vector(self.name, "An image embedding, unit length", width)]

    def __call__(self, batch: Batch) -> Values:
        return {self.name: self.values(batch)}
