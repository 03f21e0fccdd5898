"""Every linear layer of the blocks in int8, in the form that OpenVINO turns into VNNI kernels."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .tower import Tower

# The share of a channel's range that moves from the activations into the weights (SmoothQuant's alpha).
_SMOOTHING = 0.7
_GELU_FLOOR = 0.17
_GELU_ZERO = 24  # the level that stands for zero; the ones below cover GELU's negative lobe


def _round_to_byte(values: Tensor) -> Tensor:
    return torch.fake_quantize_per_tensor_affine(values, 1.0, 0, 0, 255)


class _Int8Linear(nn.Module):
    """`weight @ x + bias` with the weights rounded, exact at the input `centre`."""

    def __init__(self, weight: Tensor, at_centre: Tensor, centre: Tensor) -> None:
        super().__init__()
        self.scale = nn.Buffer(weight.abs().amax(1, keepdim=True).clamp_min(1e-12) / 127)
        self.levels = nn.Buffer((weight / self.scale).round().to(torch.int8))
        self.bias = nn.Buffer(at_centre - (self.levels * self.scale) @ centre)

    def forward(self, levels: Tensor) -> Tensor:
        return functional.linear(levels, self.levels.float() * self.scale, self.bias)


class _FixedRange(nn.Module):
    """Rounds each channel to a byte over a range set by calibration."""

    def __init__(self, statistics: Tensor, *layers: nn.Linear) -> None:
        super().__init__()
        low, high, self._mean = statistics
        heaviest = torch.cat([layer.weight / layer.weight.abs().mean() for layer in layers]).abs().amax(0)
        shape = (high - low) ** _SMOOTHING / heaviest ** (1 - _SMOOTHING)
        span = shape * ((high - low) / shape).max()
        self.gain = nn.Buffer(255 / span)
        self.zero = nn.Buffer(((span - high - low) / 2 * self.gain).round())

    def forward(self, values: Tensor) -> Tensor:
        return _round_to_byte(values * self.gain + self.zero)

    def adapt(self, layer: nn.Linear) -> _Int8Linear:
        return _Int8Linear(layer.weight / self.gain, layer(self._mean), self._mean * self.gain + self.zero)


class _PerTokenRange(nn.Module):
    """The layer after GELU. A few tokens reach a thousand times the usual value, so each gets its own range."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        zero = torch.full((layer.in_features,), float(_GELU_ZERO))
        self.linear = _Int8Linear(layer.weight, torch.zeros(layer.out_features), zero)
        self.bias = layer.bias

    def forward(self, values: Tensor) -> Tensor:
        step = (values.amax(-1, keepdim=True) / (255 - _GELU_ZERO)).clamp_min(_GELU_FLOOR / _GELU_ZERO)
        return self.linear(_round_to_byte(values * (1 / step) + _GELU_ZERO)) * step + self.bias


def quantise(tower: Tower, calibration: dict[str, Tensor]) -> None:
    for index, block in enumerate(tower.each_block()):
        shared = block.attention_input = _FixedRange(calibration[f"{index}.q"], block.q, block.k, block.v)
        for name in ("q", "k", "v"):
            setattr(block, name, shared.adapt(getattr(block, name)))
        for name in ("proj", "fc1"):
            own = _FixedRange(calibration[f"{index}.{name}"], getattr(block, name))
            setattr(block, name, nn.Sequential(own, own.adapt(getattr(block, name))))
        block.register_module("fc2", _PerTokenRange(block.fc2))
