"""The one training loop. It runs alone in the caller's process, or as one of several data-parallel workers."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, distributed, nn

from ...errors import PhotorayError
from ...models.runtime.machine import cpu_flags
from .checkpoint import Checkpoints, State
from .examples import Batch, Examples

Tensors = dict[str, Tensor]
CPU = torch.device("cpu")


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int  # over all workers
    learning_rate: float
    optimiser: Literal["adamw", "adagrad"] = "adamw"
    weight_decay: float = 0
    anneal: bool = False  # warm up briefly, then fall to zero along a cosine
    patience: int | None = None  # epochs without a better validation loss before stopping
    mixed_precision: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.epochs, self.batch_size, self.learning_rate) <= 0:
            raise ValueError("epochs, batch_size and learning_rate must be greater than 0")

    def rate_at(self, progress: float) -> float:
        shape = min(1, 0.05 + progress * 10) * (1 + math.cos(math.pi * min(progress, 1))) / 2
        return self.learning_rate * (shape if self.anneal else 1)


class Task(ABC):
    @abstractmethod
    def model(self) -> nn.Module: ...

    @abstractmethod
    def step(self, model: nn.Module, batch: Tensors) -> Tensors:
        """Values with one entry per example: `loss`, and whatever `metrics` needs."""

    def metrics(self, outputs: Batch) -> dict[str, float]:
        """From `step`'s values over the whole validation set."""
        return {}


@dataclass(frozen=True)
class Job:
    task: Task
    schedule: Schedule
    train: Examples
    validation: Examples | None = None
    checkpoints: Checkpoints | None = None


def fit(job: Job, device: torch.device = CPU, on_epoch: Callable[[State], None] | None = None) -> State:
    """Continues from the job's checkpoint, if it has one. With several workers, `job` holds this one's share."""
    trainer = _Trainer(job, device)
    state = job.checkpoints.load() if job.checkpoints else State()
    trainer.restore(state)
    while len(state.history) < job.schedule.epochs and not _stalled(state, job.schedule.patience):
        epoch = len(state.history)
        record = {"epoch": epoch + 1} | trainer.train(epoch)
        if job.validation is not None:
            record |= trainer.validate(job.validation)
        if not all(math.isfinite(value) for name, value in record.items() if name.endswith("loss")):
            raise PhotorayError(f"The loss is not a number in epoch {epoch + 1}. Lower the learning rate.")
        state.history.append(record)
        state.model, state.optimiser = trainer.model.state_dict(), trainer.optimiser.state_dict()["state"]
        if state.best_epoch == epoch + 1:
            state.best = {name: value.detach().cpu().clone() for name, value in state.model.items()}
        if job.checkpoints and trainer.rank == 0:
            job.checkpoints.save(state)
        if on_epoch:
            on_epoch(state)
    return state


def _stalled(state: State, patience: int | None) -> bool:
    return bool(patience and state.history and len(state.history) - state.best_epoch >= patience)


class _Trainer:
    def __init__(self, job: Job, device: torch.device) -> None:
        self.job, self.device, schedule = job, device, job.schedule
        together = distributed.is_initialized()
        self.rank, self.workers = (distributed.get_rank(), distributed.get_world_size()) if together else (0, 1)
        self.batch_size = math.ceil(schedule.batch_size / self.workers)
        torch.manual_seed(schedule.seed)
        self.model = job.task.model().to(device, memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]
        self.synchronised = nn.parallel.DistributedDataParallel(self.model) if self.workers > 1 else self.model
        kind = {"adamw": torch.optim.AdamW, "adagrad": torch.optim.Adagrad}[schedule.optimiser]
        self.optimiser = kind(
            self.model.parameters(),
            schedule.learning_rate,
            weight_decay=schedule.weight_decay,
            fused=schedule.optimiser == "adamw",
        )
        has_bf16 = torch.cuda.is_bf16_supported(False) if device.type == "cuda" else "avx512_bf16" in cpu_flags()
        self.autocast = torch.autocast(device.type, torch.bfloat16, enabled=schedule.mixed_precision and has_bf16)

    def restore(self, state: State) -> None:
        if state.history:
            self.model.load_state_dict(state.model)
            self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state.optimiser})

    def _step(self, model: nn.Module, batch: Batch) -> Tensors:
        pinned = self.device.type == "cuda"
        staged = {name: torch.tensor(values) for name, values in batch.items()}
        moved = {
            name: (t.pin_memory() if pinned else t).to(self.device, non_blocking=pinned) for name, t in staged.items()
        }
        with self.autocast:
            return self.job.task.step(model, moved)

    def _gather(self, own: Any) -> list[Any]:
        everyone = [own] * self.workers
        if self.workers > 1:
            distributed.all_gather_object(everyone, own)
        return everyone

    def _in_step(self, batches: Iterator[Batch], shares: list[int]) -> Iterator[tuple[Batch, bool, int]]:
        """Each batch, whether it counts, and the examples in this step over all workers.

        A worker whose share has run out repeats its last batch at no weight, since the others wait for it.
        """
        batch: Batch = {}
        for start in range(0, max(shares), self.batch_size):
            fresh = next(batches, None)
            batch = fresh or batch
            yield batch, fresh is not None, sum(min(max(share - start, 0), self.batch_size) for share in shares)
        next(batches, None)  # lets a streaming source finish

    def train(self, epoch: int) -> dict[str, float]:
        schedule, started = self.job.schedule, time.perf_counter()
        # Seeded by epoch, so that a resumed run draws what an undisturbed one would.
        seed = (schedule.seed * 100_003 + epoch) * 1009 + self.rank
        torch.manual_seed(seed)
        self.model.train()
        shares, seen, losses = self._gather(len(self.job.train)), 0, torch.zeros((), device=self.device)
        for batch, counts, total in self._in_step(self.job.train.batches(self.batch_size, seed), shares):
            for group in self.optimiser.param_groups:
                group["lr"] = schedule.rate_at((epoch + seen / sum(shares)) / schedule.epochs)
            loss = self._step(self.synchronised, batch)["loss"].sum() * counts
            self.optimiser.zero_grad()
            (loss * self.workers / total).backward()  # workers' gradients are averaged
            self.optimiser.step()
            seen, losses = seen + total, losses + loss.detach()
        rate = seen / (time.perf_counter() - started)
        return {"train_loss": sum(self._gather(losses.item())) / seen, "examples_per_second": rate}

    def validate(self, examples: Examples) -> dict[str, float]:
        self.model.eval()
        if self.workers > 1:
            for buffer in self.model.buffers():  # batch norm's statistics, which the last step left unequal
                distributed.broadcast(buffer, 0)
        with torch.no_grad():
            steps = (self._step(self.model, batch) for batch in examples.batches(self.batch_size, None))
            own = [{name: values.float().cpu().numpy() for name, values in step.items()} for step in steps]
        batches = [batch for share in self._gather(own) for batch in share]
        outputs = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
        measured = {"loss": float(outputs["loss"].mean(dtype=np.float64))} | self.job.task.metrics(outputs)
        return {f"validation_{name}": value for name, value in measured.items()}
