"""A stored model as a torch module with named outputs."""

import torch
from torch import Tensor, nn

from ..cards import AnswererCard, NetworkCard, PretrainedCard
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
    return _module(model, runtime).eval().requires_grad_(False)


def _module(model: Model, runtime: Runtime) -> nn.Module:
    """Each kind's libraries take seconds to import, so only its own are."""
    match model.card:
        case AnswererCard(answering=answering):
            from ..questions.network import ReadingAnswerer

            return ReadingAnswerer(answering, tensors(model))
        case PretrainedCard(kind=kind, pretrained=pretrained):
            from ..labels.wrapped import Depth, Detector

            return Detector(pretrained) if kind == "detector" else Depth(pretrained)
        case NetworkCard(network=design):
            from ..networks import build_network

            network = build_network(design)
            network.load_state_dict(tensors(model))
            return network
        case _:
            return _encoder(model, runtime)


def _encoder(model: Model, runtime: Runtime) -> TwoStreamEncoder:
    tower, calibration = load_tower(), tensors(model, "calibration.")
    if runtime.int8:
        quantise(tower, calibration)
    if runtime.merged:
        add_mergers(tower, calibration)
    decoder = None
    if state := tensors(model, "decoder."):
        decoder = SaliencyDecoder()
        decoder.load_state_dict(state)
    return TwoStreamEncoder(tower, decoder)
