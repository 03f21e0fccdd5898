"""A stored model as a torch module with named outputs."""

import torch
from torch import Tensor, nn

from ..encoder.int8 import quantise
from ..encoder.merging import add_mergers
from ..encoder.two_stream import SaliencyDecoder, TwoStreamEncoder
from ..encoder.weights import load_tower
from ..model import Model
from .runtime import Runtime


def tensors(model: Model, prefix: str = "") -> dict[str, Tensor]:
    return {
        name.removeprefix(prefix): torch.tensor(array)
        for name, array in model.weights.items()
        if name.startswith(prefix)
    }


def build_module(model: Model, runtime: Runtime) -> nn.Module:
    if model.card.answering:
        from ..questions.network import ReadingAnswerer

        return ReadingAnswerer(model.card.answering, tensors(model)).eval().requires_grad_(False)
    if model.card.pretrained:
        from ..labels.wrapped import Depth, Detector

        return (
            (Detector if model.card.kind == "detector" else Depth)(model.card.pretrained).eval().requires_grad_(False)
        )
    if model.card.network:
        from ..networks import build_network

        network = build_network(model.card.network)
        network.load_state_dict(tensors(model))
        return network.eval().requires_grad_(False)
    tower, calibration = load_tower(), tensors(model, "calibration.")
    if runtime.int8:
        quantise(tower, calibration)
    if runtime.merged:
        add_mergers(tower, calibration)
    decoder = None
    if state := tensors(model, "decoder."):
        decoder = SaliencyDecoder()
        decoder.load_state_dict(state)
    return TwoStreamEncoder(tower, decoder).eval().requires_grad_(False)
