"""Where a model runs, and in which number formats."""

from dataclasses import dataclass
from typing import Literal, Protocol, Self

import numpy as np

Precision = Literal["auto", "full"]
Device = Literal["auto", "cpu", "cuda", "mps"]


class Graph(Protocol):
    """A model, ready to run from several threads. A pixel model takes photos × height × width × 3, uint8."""

    def __call__(self, *inputs: np.ndarray) -> dict[str, np.ndarray]: ...


@dataclass(frozen=True)
class Runtime:
    device: str
    floats: str  # fp32, bf16 or fp16
    int8: bool = False
    merged: bool = False
    card: int = 0  # which of the machine's CUDA devices

    @property
    def name(self) -> str:
        parts = self.device, self.int8 and "int8", self.floats, self.merged and "merged"
        return "-".join(part for part in parts if part)

    @property
    def torch_device(self) -> str:
        return f"cuda:{self.card}" if self.device == "cuda" and self.card else self.device

    @property
    def batch_size(self) -> int:
        # On a CPU, four photos share each pass over the weights and still fit in the cache.
        return {"cpu": 4, "mps": 16, "cuda": 64}[self.device]

    def streams(self, cores: int) -> int:
        """How many batches run at once. On CUDA the copies and heads of some overlap the compute of another."""
        return {"cpu": cores, "mps": 1, "cuda": 3}[self.device]


class Hardware(str):
    """The device as torch names it, which also knows the runtime and the cores that a stage may use."""

    runtime: Runtime
    cores: int

    def __new__(cls, runtime: Runtime, cores: int) -> Self:
        self = super().__new__(cls, runtime.torch_device)
        self.runtime, self.cores = runtime, cores
        return self

    def __reduce__(self) -> tuple[type[Self], tuple[Runtime, int]]:
        return type(self), (self.runtime, self.cores)
