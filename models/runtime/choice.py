"""Which runtime suits this machine. Deciding imports neither torch nor OpenVINO, unless a GPU may be there."""

import functools
import os
import platform
import re
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol, get_args

import numpy as np

from ...errors import PhotorayError, UsageError
from ..model import Model, shipped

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

    @property
    def name(self) -> str:
        return "-".join([self.device, *["int8"] * self.int8, self.floats, *["merged"] * self.merged])

    @property
    def batch_size(self) -> int:
        # On a CPU, four photos share each pass over the weights and still fit in the cache.
        return {"cpu": 4, "mps": 16, "cuda": 64}[self.device]

    def streams(self, cores: int) -> int:
        """How many batches to run at once: one per core, or two on a GPU so that copies overlap compute."""
        return cores if self.device == "cpu" else 2

    def load(self, model: Model, cores: int) -> Graph:
        if self.device == "cpu":
            from .cpu import CpuGraph

            return CpuGraph(model, self, cores)
        from .gpu import TorchGraph
        from .modules import build_module

        # A whole network ends in its score or its boxes, which half precision would round too far.
        floats = self.floats if model.card.encoder else "fp32"
        batch_size = 4 if model.card.pretrained else self.batch_size  # their pictures are many times larger
        return TorchGraph(build_module(model, self), self.device, floats, batch_size)


@functools.cache
def cpu_flags() -> frozenset[str]:
    """Linux's feature flags, less those that oneDNN has been told not to use."""
    info = Path("/proc/cpuinfo")
    found = re.search(r"^flags\s*:(.*)$", info.read_text(), re.MULTILINE) if info.exists() else None
    flags = frozenset(found[1].split() if found else [platform.machine()])
    barred = {
        "AVX2": {"avx_vnni", "avx512_vnni", "avx512_bf16"},
        "AVX512_CORE": {"avx_vnni", "avx512_vnni", "avx512_bf16"},
        "AVX2_VNNI": {"avx512_vnni", "avx512_bf16"},
        "AVX512_CORE_VNNI": {"avx512_bf16"},
    }
    return flags - barred.get(os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper(), set())


def gpu_count(device: str = "auto") -> int:
    nvidia = any(map(os.path.exists, ("/dev/nvidiactl", "/dev/dxg")))
    if device == "cpu" or not (nvidia or (sys.platform == "darwin" and platform.machine() == "arm64")):
        return 0
    import torch

    return torch.cuda.device_count() if nvidia and torch.cuda.is_available() else int(torch.mps.is_available())


def check_options(precision: str, device: str) -> None:
    for name, value, allowed in (("precision", precision, get_args(Precision)), ("device", device, get_args(Device))):
        if value not in allowed:
            raise UsageError(f"The {name} must be one of {', '.join(allowed)}, not {value!r}.")


def choose_runtime(precision: Precision = "auto", device: Device = "auto") -> Runtime:
    check_options(precision, device)
    found = "cpu" if not gpu_count(device) else "mps" if sys.platform == "darwin" else "cuda"
    if device not in ("auto", found):
        raise PhotorayError(f"The device {device} was asked for, but torch finds none here.")
    if precision == "full":
        return Runtime(found, "fp32")
    if found != "cpu":
        import torch

        native_bf16 = found == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        return Runtime(found, "bf16" if native_bf16 else "fp16")
    flags = cpu_flags()
    # Without VNNI, int8 products overflow unless the weights give up a bit, which costs too much fidelity.
    vnni = bool(flags & {"avx512_vnni", "avx_vnni"})
    return Runtime("cpu", "bf16" if "avx512_bf16" in flags else "fp32", int8=vnni, merged=True)


def preload_encoder(precision: Precision, device: Device) -> Future[object]:
    """Loads the shipped encoder on a spare core while the caller plans. Keep the result until it is used."""

    def load() -> object:
        if gpu_count(device) or device not in ("auto", "cpu"):
            return None
        from .cpu import preload

        return preload(shipped("encoder"), choose_runtime(precision, device), count=2)

    return ThreadPoolExecutor(1).submit(load)
