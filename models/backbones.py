"""Any timm, transformers or open_clip image model, as a module that takes uint8 pixels. No model's own code runs."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..errors import PhotorayError


@dataclass(frozen=True)
class Preprocessing:
    side: int
    crop: float | None  # the share of the shorter side that the central square takes; None squashes the whole photo
    mean: Sequence[float]
    std: Sequence[float]


class Backbone(nn.Module):
    """Gives `values`: a probability for each of `labels`, or with no labels an embedding of unit length."""

    def __init__(
        self,
        network: nn.Module,
        call: Callable[[Any, Tensor], Tensor],
        preprocessing: Preprocessing,
        labels: Sequence[str] = (),
        exclusive: bool = True,
    ) -> None:
        super().__init__()
        self.network, self.call, self.preprocessing = network, call, preprocessing
        self.labels, self.exclusive = list(labels), exclusive and len(labels) > 1
        self.mean, self.std = (
            nn.Buffer(255 * torch.tensor(v).float()) for v in (preprocessing.mean, preprocessing.std)
        )
        self.eval().requires_grad_(False)

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        images = ((pixels.to(self.mean.dtype) - self.mean) / self.std).permute(0, 3, 1, 2)
        values = self.call(self.network, images).float().flatten(1)
        if not self.labels:
            return {"values": functional.normalize(values)}
        return {"values": values.softmax(1) if self.exclusive else values.sigmoid()}


def load_backbone(name: str, folder: Path, classify: bool) -> Backbone:
    try:
        config = json.loads(file.read_bytes()) if (file := folder / "config.json").exists() else {}
        if "architecture" in config:
            return _from_timm(folder, classify)
        if (folder / "open_clip_config.json").exists():
            return _from_open_clip(folder, classify)
        return _from_transformers(folder, classify)
    except Exception as error:  # each library has its own ways to refuse a model
        reason = str(error).strip().partition("\n")[0] or repr(error)
        raise PhotorayError(f"Cannot use {name} as {'a classifier' if classify else 'an encoder'}: {reason}") from error


def _from_timm(folder: Path, classify: bool) -> Backbone:
    from timm import create_model
    from timm.data import ImageNetInfo, infer_imagenet_subset, resolve_model_data_config  # pyright: ignore

    network: Any = create_model(f"local-dir:{folder}", pretrained=True)
    data = resolve_model_data_config(network)
    crop = None if data["crop_mode"] == "squash" else data["crop_pct"]
    preprocessing = Preprocessing(data["input_size"][-1], crop, data["mean"], data["std"])
    if not classify:
        return Backbone(
            network, lambda net, x: net.forward_head(net.forward_features(x), pre_logits=True), preprocessing
        )
    if not network.num_classes:
        raise ValueError("it has no classes. Use it with embedding: instead.")
    labels = network.pretrained_cfg.get("label_names")
    if not labels and (subset := infer_imagenet_subset(network)):
        labels = list(map(ImageNetInfo(subset).index_to_description, range(network.num_classes)))
    labels = labels or [f"class {index}" for index in range(network.num_classes)]
    return Backbone(network, lambda net, x: net(x), preprocessing, labels)


def _from_open_clip(folder: Path, classify: bool) -> Backbone:
    if classify:
        raise ValueError("a CLIP model has no classes of its own. Use it with embedding:, or write a --vocabulary.")
    import open_clip

    visual: Any = open_clip.create_model(f"local-dir:{folder}", require_pretrained=True, pretrained_text=False).visual
    data = visual.preprocess_cfg
    side = data["size"] if isinstance(data["size"], int) else data["size"][-1]
    crop = None if data["resize_mode"] == "squash" else 1
    return Backbone(visual, lambda net, x: net(x), Preprocessing(side, crop, data["mean"], data["std"]))


def _from_transformers(folder: Path, classify: bool) -> Backbone:
    from transformers import AutoModel, AutoModelForImageClassification

    preprocessing = _transformers_preprocessing(json.loads((folder / "preprocessor_config.json").read_bytes()))
    loader = AutoModelForImageClassification if classify else AutoModel
    network, report = loader.from_pretrained(
        folder, use_safetensors=True, trust_remote_code=False, output_loading_info=True, dtype=torch.float32
    )
    # A classifier's checkpoint has no pooler, which transformers would fill with random weights.
    lacks_pooler = [name for name in report["missing_keys"] if name.startswith("pooler.")]
    if absent := sorted(set(report["missing_keys"]) - set(lacks_pooler)):
        raise ValueError(f"it has no weights for {absent[0]}.")
    if classify:
        config = network.config
        if config.problem_type == "regression":
            raise ValueError("it predicts a number, not a class. Wrap it in a stage of your own.")
        labels = [config.id2label[index] for index in range(config.num_labels)]
        exclusive = config.problem_type != "multi_label_classification"
        return Backbone(network, lambda net, x: net(pixel_values=x).logits, preprocessing, labels, exclusive)
    if hasattr(network, "get_image_features"):
        return Backbone(network, lambda net, x: net.get_image_features(pixel_values=x).pooler_output, preprocessing)
    if lacks_pooler:
        return Backbone(network, lambda net, x: net(pixel_values=x).last_hidden_state[:, 0], preprocessing)
    return Backbone(network, lambda net, x: net(pixel_values=x).pooler_output, preprocessing)


def _transformers_preprocessing(inputs: dict[str, Any]) -> Preprocessing:
    def length(size: int | dict[str, int]) -> int:
        return size if isinstance(size, int) else size.get("shortest_edge") or size["height"]

    side, crop = length(inputs["size"]), inputs.get("crop_pct")
    if inputs.get("do_center_crop") and "crop_size" in inputs:
        side, crop = length(inputs["crop_size"]), min(1, length(inputs["crop_size"]) / side)
    if not inputs.get("do_normalize", True):
        return Preprocessing(side, crop, (0, 0, 0), (1, 1, 1))
    return Preprocessing(side, crop, inputs["image_mean"], inputs["image_std"])
