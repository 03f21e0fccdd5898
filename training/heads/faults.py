"""Keeping a head from preferring damaged photos, at no cost on sound ones.

A linear head cannot do both: whatever turns it against damage also moves its other scores. So a detector for each
fault ships, silent on sound photos, and a new head subtracts as much of each as it needs.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ...models.damage import FAULTS
from ...models.heads import FAULT_INPUT
from ..loop.examples import Arrays
from ..loop.fit import Job, Schedule, Task, Tensors
from ..loop.runner import Runner
from ..ratings.encoded import part

FAULTS_FILE = "faults.safetensors"
KINDS = (*FAULTS, "blank")
_SCHEDULE = Schedule(epochs=40, batch_size=256, learning_rate=2e-3, anneal=True)
_SHRINKAGE, _FALSE_ALARMS = 0.02, 0.01
_LEAD, _BLANK_LEAD, _HEAVIEST = 0.2, 2.0, 5.0  # in SDs of the scores
_CHECKED_PAIRS = 900


@dataclass(frozen=True)
class FaultTask(Task):
    width: int

    def model(self) -> nn.Module:
        return nn.Linear(self.width, len(KINDS))

    def step(self, model: nn.Module, batch: Tensors) -> Tensors:
        """A copy teaches only its own fault's detector; a sound photo teaches them all."""
        logits, damaged = model(batch["vector"]), batch["kind"] >= 0
        own = functional.softplus(-logits.gather(1, batch["kind"].clamp(min=0)[:, None])[:, 0])
        loss = torch.where(damaged, own, functional.softplus(logits).sum(1))
        return {"loss": loss + _SHRINKAGE * next(model.parameters()).square().sum()}


@dataclass(frozen=True)
class Faults:
    weight: np.ndarray  # KINDS × WIDTH
    bias: np.ndarray
    # Pairs of a photo and its damaged copy that the detectors never saw:
    differences: np.ndarray  # the photo's vectors less the copy's
    detected: np.ndarray  # pairs × KINDS: how much more each detector says of the copy
    kinds: np.ndarray

    def pack(self) -> dict[str, np.ndarray]:
        step = np.abs(self.differences).max(0).clip(1e-9).astype(np.float32) / 127
        return vars(self) | {"differences": np.rint(self.differences / step).astype(np.int8), "step": step}

    @classmethod
    def unpack(cls, packed: dict[str, np.ndarray]) -> "Faults":
        rest = {name: values for name, values in packed.items() if name != "step"}
        return cls(**rest | {"differences": packed["differences"] * packed["step"]})

    def amounts(self, head: np.ndarray, sd: float) -> np.ndarray:
        """How much of each detector a head with these weights, whose scores have that SD, must subtract."""
        shortfalls = np.where(self.kinds == len(FAULTS), _BLANK_LEAD, _LEAD) * sd - self.differences @ head
        amounts = np.zeros(len(KINDS), np.float32)
        for kind in range(len(KINDS)):
            own = (self.kinds == kind) & (self.detected[:, kind] > 0)
            detected = self.detected[own, kind]
            needed = np.quantile(shortfalls[own] / detected, 0.97)
            amounts[kind] = np.clip(needed, 0, _HEAVIEST * sd / np.median(detected))
        return amounts

    def penalty(self, head: np.ndarray, sd: float) -> dict[str, np.ndarray]:
        """The weights that such a head stores beside its own."""
        return {"faults.weight": self.weight, "faults.bias": self.bias, "faults.amount": self.amounts(head, sd)}

    def share_in_order(self, head: np.ndarray, amounts: np.ndarray) -> float:
        return float((self.differences @ head + self.detected @ amounts > 0).mean())


def _detectors(
    sound: np.ndarray, damaged: np.ndarray, kinds: np.ndarray, runner: Runner
) -> tuple[np.ndarray, np.ndarray]:
    sound, damaged = part(sound, FAULT_INPUT).astype(np.float32), part(damaged, FAULT_INPUT).astype(np.float32)
    centre, spread = sound.mean(0), sound.std(0)
    examples = {"vector": (np.vstack([sound, damaged]) - centre) / spread, "kind": np.append([-1] * len(sound), kinds)}
    state = runner.run(Job(FaultTask(len(centre)), _SCHEDULE, Arrays(examples))).best
    weight = state["weight"].numpy() / spread
    return weight, -np.quantile(sound @ weight.T, 1 - _FALSE_ALARMS, axis=0).astype(np.float32)


def fit_faults(
    sound: np.ndarray, originals: np.ndarray, copies: np.ndarray, kinds: np.ndarray, runner: Runner
) -> Faults:
    """`sound` are undamaged photos. Each of `copies`, in the order of their photos, has an original and a kind."""
    checked = np.arange(len(copies)) < _CHECKED_PAIRS
    weight, bias = _detectors(sound, copies[~checked], kinds[~checked], runner)
    before, after = ((part(v[checked], FAULT_INPUT) @ weight.T + bias).clip(0) for v in (originals, copies))
    return Faults(weight, bias, (originals - copies)[checked], (after - before).astype(np.float32), kinds[checked])
