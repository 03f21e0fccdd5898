"""A regression small enough to train in a moment, for tests of the loop."""

import os
import signal
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch import distributed, nn

from photoray.models.metrics import srcc
from photoray.training.loop.examples import Arrays
from photoray.training.loop.fit import Job, Schedule, Task


@dataclass
class Line(Task):
    """If `fuse` names a file, the last worker removes it and kills itself on its 12th step."""

    fuse: str = ""
    steps: int = 0

    def model(self):
        return nn.Linear(3, 1)

    def step(self, model, batch):
        self.steps += 1
        if self.fuse and self.steps == 12 and distributed.get_rank() == 1 and Path(self.fuse).exists():
            Path(self.fuse).unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        predicted = model(batch["x"])[:, 0]
        return {"loss": (predicted - batch["y"]) ** 2, "predicted": predicted, "true": batch["y"]}

    def metrics(self, outputs):
        return {"srcc": srcc(outputs["predicted"], outputs["true"]), "count": len(outputs["true"])}


def examples(count, slope=1):
    random = np.random.default_rng(count)
    x = random.normal(size=(count, 3)).astype(np.float32)
    return Arrays({"x": x, "y": slope * x.sum(1) + random.normal(size=count).astype(np.float32)})


def job(task=None, validation=None, checkpoints=None, **schedule):
    settings = {"epochs": 10, "batch_size": 64, "learning_rate": 0.1} | schedule
    return Job(task or Line(), Schedule(**settings), examples(21), validation or examples(7), checkpoints)
