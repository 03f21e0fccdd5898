"""Running models in torch, on CUDA or Apple GPUs."""

import contextlib
import logging
import os
import threading

import numpy as np
import torch

from ...errors import PhotorayError

log = logging.getLogger(__name__)
_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


class TorchGraph:
    """Batches are padded to one size: kernels chosen by shape would make a photo's result depend on its batch."""

    def __init__(self, module: torch.nn.Module, device: str, floats: str, batch_size: int) -> None:
        self._device, self.batch_size = torch.device(device), batch_size
        self.module = module.to(self._device, _DTYPES[floats])
        if os.environ.get("PHOTORAY_COMPILE") == "1":
            self.module.compile(dynamic=False)
        self._launching = threading.Lock()
        self._thread = threading.local()

    def __call__(self, *inputs: np.ndarray) -> dict[str, np.ndarray]:
        (pixels,) = inputs
        while True:
            size = self.batch_size
            try:
                parts = [self._run(pixels[start : start + size], size) for start in range(0, len(pixels), size)]
            except torch.OutOfMemoryError as error:
                if size == 1:
                    raise PhotorayError("The GPU has too little free memory for even one photo.") from error
                self.batch_size = size // 2
                log.warning("The GPU ran out of memory; continuing with batches of %d.", self.batch_size)
            else:
                return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _own_stream(self) -> contextlib.AbstractContextManager[object]:
        """A CUDA stream per calling thread lets one batch's copies overlap another's compute."""
        if self._device.type != "cuda":
            return contextlib.nullcontext()
        if not hasattr(self._thread, "stream"):
            self._thread.stream = torch.cuda.Stream()
            self._thread.stream.wait_stream(torch.cuda.default_stream())
        return torch.cuda.stream(self._thread.stream)

    def _run(self, pixels: np.ndarray, size: int) -> dict[str, np.ndarray]:
        pinned = self._device.type == "cuda"
        staged = torch.empty((size, *pixels.shape[1:]), dtype=torch.uint8, pin_memory=pinned)
        staged.numpy()[: len(pixels)] = pixels
        with self._own_stream(), torch.inference_mode():
            batch = staged.to(self._device, non_blocking=pinned)
            with self._launching:
                outputs = self.module(batch)
            return {name: values[: len(pixels)].float().cpu().numpy() for name, values in outputs.items()}
