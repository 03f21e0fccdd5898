"""The statistics behind int8 ranges and token merging. They ship, so building a runtime needs no photos."""

from collections import defaultdict
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .checkpoint import WIDTH
from .merging import SCHEDULE
from .weights import load_tower

_RIDGE = 100.0


def calibrate(pixels: np.ndarray) -> dict[str, np.ndarray]:
    """From photos × SIDE × SIDE × 3 pixels: each layer's (low, high, mean), each merger's (mean, spread, probe)."""
    tower = load_tower()
    ranges: dict[str, list[Tensor]] = defaultdict(list)
    attended: dict[int, Tensor] = {}

    def note_range(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        values = inputs[0].detach().flatten(0, 1).float()
        ranges[name].append(torch.stack([values.amin(0), values.amax(0), values.mean(0)]))

    def note_tokens(index: int, _: nn.Module, inputs: tuple[Tensor]) -> None:
        attended[index] = inputs[0].requires_grad_()

    for index, block in enumerate(tower.each_block()):
        for name in ("q", "proj", "fc1"):
            getattr(block, name).register_forward_pre_hook(partial(note_range, f"{index}.{name}"))
        if index in SCHEDULE:
            block.norm2.register_forward_pre_hook(partial(note_tokens, index))

    tokens: dict[int, list[Tensor]] = defaultdict(list)
    effects: dict[int, list[Tensor]] = defaultdict(list)
    random = torch.Generator().manual_seed(0)
    for batch in torch.from_numpy(pixels).split(4):
        embedding = tower(batch).embedding
        # The gradient along a random direction measures how far a token can move the embedding.
        probe = (embedding * torch.randn(embedding.shape, generator=random)).sum()
        for index, gradient in zip(attended, torch.autograd.grad(probe, list(attended.values())), strict=True):
            effect = gradient.square().sum(-1).log()
            effects[index].append((effect - effect.mean(1, keepdim=True)).flatten())
            tokens[index].append(functional.layer_norm(attended[index].detach(), (WIDTH,)).flatten(0, 1))

    statistics = {}
    for name, batches in ranges.items():
        low, high, mean = torch.stack(batches).unbind(1)
        statistics[name] = torch.stack([low.amin(0), high.amax(0), mean.mean(0)])
    for index in SCHEDULE:
        seen = torch.cat(tokens[index])
        centred = seen - seen.mean(0)
        probe = torch.linalg.solve(
            centred.T @ centred + _RIDGE * torch.eye(WIDTH), centred.T @ torch.cat(effects[index])
        )
        statistics[f"{index}.merger"] = torch.stack([seen.mean(0), seen.std(0), probe])
    return {name: values.numpy() for name, values in statistics.items()}
