"""Running models in torch, on CUDA or Apple GPUs."""

import contextlib
import logging
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from ...errors import PhotorayError
from ..encoder.checkpoint import SIDE
from .runtime import Runtime

log = logging.getLogger(__name__)
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_SMALL_BATCHES = 1, 4, 16
# Two threads that drive Apple's GPU at once can abort the process, whichever models they run.
_MPS_TURN = threading.Lock()
Outputs = dict[str, Tensor]


class Selecting(nn.Module):
    """Keeps the outputs that are wanted, in the type that the host takes, so that no more is copied back."""

    def __init__(self, module: nn.Module, names: Sequence[str] | None, dtype: torch.dtype) -> None:
        super().__init__()
        self.module, self.names, self.dtype = module, names, dtype

    def forward(self, pixels: Tensor) -> Outputs:
        outputs = self.module(pixels)
        return {name: outputs[name].to(self.dtype) for name in self.names or outputs}


class _Padded:
    """Runs at one batch size: kernels are chosen by shape, so a photo's result would depend on its batch."""

    def __init__(self, module: nn.Module, size: int) -> None:
        self._module, self._size = module, size

    def __call__(self, pixels: Tensor) -> Outputs:
        padding = pixels.new_zeros((self._size - len(pixels), *pixels.shape[1:]))
        return self._module(torch.cat([pixels, padding]))


class _Recorded:
    """The same as a CUDA graph, which launches hundreds of kernels in one call. Each call reuses the outputs."""

    def __init__(self, module: nn.Module, example: Tensor) -> None:
        self._pixels, self._graph = example.clone(), torch.cuda.CUDAGraph()
        module(self._pixels)  # libraries choose their kernels on first use, which cannot be recorded
        # Other threads may be using the GPU meanwhile, as when a server replaces a model.
        with torch.cuda.graph(self._graph, stream=torch.cuda.current_stream(), capture_error_mode="thread_local"):
            self._outputs: Outputs = module(self._pixels)

    def __call__(self, pixels: Tensor) -> Outputs:
        self._pixels[: len(pixels)] = pixels
        self._graph.replay()
        return self._outputs


def _are_equal(part: Outputs, whole: Outputs, start: int) -> bool:
    return all(torch.equal(values, whole[name][start : start + len(values)]) for name, values in part.items())


class TorchGraph:
    """Any thread may call it. On CUDA, one stream uploads a batch while another computes the one before."""

    def __init__(self, module: nn.Module, runtime: Runtime, batch_size: int) -> None:
        self._device, self._is_cuda = torch.device(runtime.torch_device), runtime.device == "cuda"
        self._turn = _MPS_TURN if runtime.device == "mps" else threading.Lock()
        with self._turn:
            self.module = module.to(self._device, DTYPES[runtime.floats])
        if self._is_cuda:
            self._uploads, self._compute = torch.cuda.Stream(self._device), torch.cuda.Stream(self._device)
            self._compute.wait_stream(torch.cuda.current_stream(self._device))
        if os.environ.get("PHOTORAY_COMPILE") == "1":
            self.module.compile(dynamic=False)
        self._by_size: dict[int, Callable[[Tensor], Outputs]] = {batch_size: _Padded(self.module, batch_size)}

    @property
    def batch_sizes(self) -> list[int]:
        return sorted(self._by_size)

    def record(self, side: int) -> None:
        """Replaces the forward pass with CUDA graphs, one for each batch size whose results equal the largest's."""
        largest = self.batch_sizes[-1]
        with contextlib.suppress(torch.OutOfMemoryError), torch.cuda.stream(self._compute), torch.inference_mode():
            chance = torch.Generator(self._device).manual_seed(0)
            probe = torch.randint(
                256, (largest, side, side, 3), generator=chance, dtype=torch.uint8, device=self._device
            )
            self._by_size[largest] = _Recorded(self.module, probe)
            expected = self._by_size[largest](probe)
            for size in (size for size in _SMALL_BATCHES if size < largest):
                recorded = _Recorded(self.module, probe[:size])
                starts = range(0, largest, size)
                if all(_are_equal(recorded(probe[start : start + size]), expected, start) for start in starts):
                    self._by_size[size] = recorded

    def __call__(self, *inputs: np.ndarray) -> dict[str, np.ndarray]:
        (pixels,) = inputs
        while True:
            size = self.batch_sizes[-1]
            try:
                parts = [self._run(pixels[start : start + size]) for start in range(0, len(pixels), size)]
            except torch.OutOfMemoryError as error:
                if size == 1:
                    raise PhotorayError("The GPU has too little free memory for even one photo.") from error
                self._by_size = {size // 2: _Padded(self.module, size // 2)}
                log.warning("The GPU ran out of memory; continuing with batches of %d.", size // 2)
            else:
                return parts[0] if len(parts) == 1 else {n: np.concatenate([p[n] for p in parts]) for n in parts[0]}

    def _forward(self, pixels: Tensor) -> Outputs:
        by_size = self._by_size
        # Another thread may just have run out of memory and halved the size.
        size = min((size for size in by_size if size >= len(pixels)), default=None)
        outputs = (by_size[size] if size else self.module)(pixels)
        return {name: values[: len(pixels)].to("cpu", non_blocking=self._is_cuda) for name, values in outputs.items()}

    @torch.inference_mode()
    def _run(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        staged = torch.empty(pixels.shape, dtype=torch.uint8, pin_memory=self._is_cuda)
        staged.numpy()[:] = pixels
        if not self._is_cuda:
            with self._turn:
                return {name: values.numpy() for name, values in self._forward(staged.to(self._device)).items()}
        with torch.cuda.stream(self._uploads):
            uploaded = staged.to(self._device, non_blocking=True)
            arrived = self._uploads.record_event()
        with self._turn, torch.cuda.stream(self._compute):
            self._compute.wait_event(arrived)
            outputs = self._forward(uploaded)
            done = self._compute.record_event(torch.cuda.Event(blocking=True))  # waiting for it spins no core
        done.synchronize()
        # Copied, or results that wait for a commit would hold pinned memory.
        return {name: values.numpy().copy() for name, values in outputs.items()}


def encoder_graph(module: nn.Module, runtime: Runtime, outputs: Sequence[str] | None) -> TorchGraph:
    """Its vectors come back in float16, as they are stored."""
    graph = TorchGraph(Selecting(module, outputs, torch.float16), runtime, runtime.batch_size)
    if runtime.device == "cuda":
        graph.record(SIDE)
    return graph


def network_graph(module: nn.Module, runtime: Runtime, batch_size: int) -> TorchGraph:
    """In fp32: a whole network ends in its score or its boxes, which half precision would round too far."""
    return TorchGraph(Selecting(module, None, torch.float32), replace(runtime, floats="fp32"), batch_size)


def backbone_graph(module: nn.Module, runtime: Runtime) -> TorchGraph:
    """On a CPU each photo goes alone and in fp32, which costs no padding."""
    if runtime.device == "cpu":
        return TorchGraph(module, Runtime("cpu", "fp32"), 1)
    return TorchGraph(module, runtime, min(32, runtime.batch_size))
