"""A training run's state, saved after every epoch in a folder on disk or S3."""

import contextlib
import json
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from ...archive.storage import store_for
from ...errors import PhotoError

SIGNATURE_FILE = "inputs"
History = list[dict[str, float]]


@dataclass
class State:
    history: History = field(default_factory=list)  # one entry per finished epoch
    model: dict[str, Tensor] = field(default_factory=dict)
    optimiser: dict[int, dict[str, Tensor]] = field(default_factory=dict)
    best: dict[str, Tensor] = field(default_factory=dict)

    @property
    def best_epoch(self) -> int:
        """From 1. Without validation it is the last."""
        losses = [epoch.get("validation_loss", -epoch["epoch"]) for epoch in self.history]
        return losses.index(min(losses)) + 1


@dataclass(frozen=True)
class Checkpoints:
    folder: str

    @property
    def _file(self) -> str:
        return f"{self.folder}/checkpoint.safetensors"

    def exists(self) -> bool:
        return store_for(self.folder).stat(self._file) is not None

    def is_visible(self) -> bool:
        """Whether this machine sees the folder that the driver prepared."""
        return store_for(self.folder).stat(f"{self.folder}/{SIGNATURE_FILE}") is not None

    def save(self, state: State) -> None:
        """One file, replaced whole, so that a kill at any moment leaves a consistent state."""
        tensors = {f"model/{name}": value for name, value in state.model.items()}
        if state.best_epoch < len(state.history):
            tensors |= {f"best/{name}": value for name, value in state.best.items()}
        for index, slots in state.optimiser.items():
            tensors |= {f"optimiser/{index}/{name}": value for name, value in slots.items()}
        history = json.dumps(state.history, indent=1).encode()
        tensors["history/json"] = torch.frombuffer(bytearray(history), dtype=torch.uint8)
        store = store_for(self.folder)
        store.write(self._file, safetensors.torch.save({name: t.cpu().contiguous() for name, t in tensors.items()}))
        store.write(f"{self.folder}/history.json", history)
        store.write(f"{self.folder}/events.out.tfevents.photoray", _curves(state.history))

    def load(self) -> State:
        state = State()
        if not self.exists():
            return state
        for key, tensor in safetensors.torch.load(store_for(self.folder).read(self._file)).items():
            part, name = key.split("/", 1)
            if part == "history":
                state.history = json.loads(tensor.numpy().tobytes())
            elif part == "optimiser":
                index, slot = name.split("/")
                state.optimiser.setdefault(int(index), {})[slot] = tensor
            else:
                getattr(state, part)[name] = tensor
        state.best = state.best or state.model
        return state

    def history(self) -> History:
        with contextlib.suppress(PhotoError):
            return json.loads(store_for(self.folder).read(f"{self.folder}/history.json"))
        return []

    def discard(self, with_history: bool = False) -> None:
        store_for(self.folder).delete(self._file)
        if with_history:
            store_for(self.folder).delete(f"{self.folder}/history.json")


def _curves(history: History) -> bytes:
    """A TensorBoard event file. It is written whole each time, so a resumed run shows no epoch twice."""
    from tensorboardX import FileWriter
    from tensorboardX.summary import scalar

    with tempfile.TemporaryDirectory() as folder:
        writer = FileWriter(folder)
        for epoch in history:
            for name, value in epoch.items():
                if name != "epoch":
                    writer.add_summary(scalar(name, value), int(epoch["epoch"]))
        writer.close()
        return next(Path(folder).iterdir()).read_bytes()
