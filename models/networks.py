"""The whole networks of the two-stream paper and its baselines, on any supported timm backbone."""

from collections import OrderedDict
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..errors import PhotorayError, UsageError
from .cards import Network
from .encoder.checkpoint import SALIENCY_SIDE
from .heads import HIGHEST, LOWEST
from .hub import REVISIONS

SPAN = HIGHEST - LOWEST
# For each family: the first layer of the exit flow, and the convolutions that read the joined streams.
_EXITS = {
    "Xception": ("block12", ("block12.skip", "block12.rep.1.conv1", "block12.rep.1.pointwise")),
    "ResNet": ("layer4", ("layer4.0.conv1", "layer4.0.downsample.0")),
}


def preprocessing_of(backbone: str) -> dict[str, Any]:
    settings = timm.get_pretrained_cfg(backbone) if timm.is_model(backbone) else None
    if settings is None:
        raise UsageError(f"timm has no backbone named {backbone!r}. Try resnet18.a1_in1k.")
    return {"mean": settings.mean, "std": settings.std}


def _backbone(name: str, pretrained: bool) -> Any:
    repository = f"timm/{name}"
    pinned = {"hf_hub_id": f"{repository}@{REVISIONS[repository]}"} if repository in REVISIONS else None
    try:
        return timm.create_model(name, pretrained=pretrained, pretrained_cfg_overlay=pinned, num_classes=0)
    except Exception as error:  # the hub's client raises from several unrelated families
        raise PhotorayError(
            f"Cannot load the ImageNet weights of {name} ({type(error).__name__}). "
            "Choose another --backbone, or pass --from-scratch."
        ) from error


def _pooled_width(backbone: Any) -> int:
    return getattr(backbone, "head_hidden_size", backbone.num_features)


def _flows(backbone: nn.Module) -> tuple[nn.Sequential, nn.Sequential]:
    """The entry and middle flow, and the exit flow with its pooling."""
    if type(backbone).__name__ not in _EXITS:
        raise UsageError("Saliency and two-stream networks need an Xception or ResNet backbone.")
    layers = list(backbone.named_children())
    cut = [name for name, _ in layers].index(_EXITS[type(backbone).__name__][0])
    return nn.Sequential(OrderedDict(layers[:cut])), nn.Sequential(OrderedDict(layers[cut:]))


def _read_two_streams(convolution: Any) -> None:
    """Doubles a convolution's inputs, such that two equal streams give what one gave."""
    convolution.in_channels *= 2
    if convolution.groups > 1:
        convolution.groups = convolution.out_channels = convolution.in_channels
        convolution.weight = nn.Parameter(convolution.weight.repeat(2, 1, 1, 1))
    else:
        convolution.weight = nn.Parameter(convolution.weight.repeat(1, 2, 1, 1) / 2)


class _Normalise(nn.Module):
    def __init__(self, spec: Network) -> None:
        super().__init__()
        self.mean = nn.Buffer(255 * torch.tensor(spec.mean), persistent=False)
        self.gain = nn.Buffer(1 / (255 * torch.tensor(spec.std)), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        return ((pixels.to(self.mean.dtype) - self.mean) * self.gain).permute(0, 3, 1, 2)


class SaliencyNetwork(nn.Module):
    def __init__(self, spec: Network, pretrained: bool) -> None:
        super().__init__()
        backbone = _backbone(spec.backbone, pretrained)
        self.normalise, (self.stream, _) = _Normalise(spec), _flows(backbone)
        channels = backbone.get_submodule(_EXITS[type(backbone).__name__][1][0]).in_channels
        self.decoder = nn.Sequential(
            nn.ConvTranspose2d(channels, 128, 4, stride=2, padding=1),
            nn.ReLU(),
            nn.ConvTranspose2d(128, 32, 4, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv2d(32, 1, 3, padding=1),
        )

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        logits = self.decoder(self.stream(self.normalise(pixels))).float()
        logits = functional.interpolate(logits, (SALIENCY_SIDE, SALIENCY_SIDE), mode="bilinear").flatten(1)
        return {"log_gaze": logits.log_softmax(1), "saliency": (logits - logits.amax(1, keepdim=True)).exp()}


class _TwoStreams(nn.Module):
    def __init__(self, spec: Network, pretrained: bool) -> None:
        super().__init__()
        backbone = _backbone(spec.backbone, pretrained)
        self.photo_stream, self.exit = _flows(backbone)
        self.saliency_stream, _ = _flows(_backbone(spec.backbone, pretrained=False))
        for name in _EXITS[type(backbone).__name__][1]:
            _read_two_streams(backbone.get_submodule(name))
        self.num_features = backbone.num_features

    def forward(self, images: Tensor) -> Tensor:
        return self.exit(torch.cat([self.photo_stream(images), self.saliency_stream(images)], 1))


class MeanAndSpread(nn.Module):
    """Omori's single stream, or the two-stream network. The sigmoids span 1–10 and 0–4.5."""

    def __init__(self, spec: Network, pretrained: bool) -> None:
        super().__init__()
        self.normalise = _Normalise(spec)
        self.body = (
            _TwoStreams(spec, pretrained) if spec.design == "two-stream" else _backbone(spec.backbone, pretrained)
        )
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Linear(_pooled_width(self.body), 256), nn.ReLU(), nn.Dropout(0.5), nn.Linear(256, 1))
            for _ in range(2 if spec.spread else 1)
        )

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        features = self.body(self.normalise(pixels))
        mean, *spread = (head(features).float().sigmoid()[:, 0] for head in self.heads)
        return {"aesthetic": LOWEST + SPAN * mean} | ({"aesthetic_sd": SPAN / 2 * spread[0]} if spread else {})


class Nima(nn.Module):
    """Predicts the share of votes at each level of the ratings' scale."""

    def __init__(self, spec: Network, pretrained: bool) -> None:
        super().__init__()
        self.normalise, self.body = _Normalise(spec), _backbone(spec.backbone, pretrained)
        self.head = nn.Sequential(nn.Dropout(0.75), nn.Linear(_pooled_width(self.body), spec.levels))
        self.levels = nn.Buffer(torch.linspace(LOWEST, HIGHEST, spec.levels), persistent=False)

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        votes = self.head(self.body(self.normalise(pixels))).float().softmax(1)
        mean = (votes * self.levels).sum(1)
        spread = (votes * (self.levels - mean[:, None]) ** 2).sum(1).sqrt()
        return {"votes": votes, "aesthetic": mean, "aesthetic_sd": spread}


def build_network(spec: Network, pretrained: bool = False) -> nn.Module:
    design = {"saliency": SaliencyNetwork, "nima": Nima}.get(spec.design, MeanAndSpread)
    return design(spec, pretrained)
