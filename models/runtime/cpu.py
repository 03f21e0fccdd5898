"""Running compiled models on OpenVINO, one single-threaded copy per core."""

import contextlib
import functools
import logging
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash
from platformdirs import user_cache_path

from ...errors import PhotorayError
from ..encoder.checkpoint import checkpoint_folder
from ..model import Model
from .choice import Runtime, cpu_flags

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # it reports home on import
import openvino as ov

log = logging.getLogger(__name__)
core = functools.cache(ov.Core)
# Of two graphs that OpenVINO builds at once, about one pair in thirty has one that gives wrong results for good.
# It builds the streams of one model at once too, so each copy has a single stream.
BUILDING = threading.Lock()


def settings(runtime: Runtime) -> dict[str, Any]:
    return {
        "INFERENCE_PRECISION_HINT": {"bf16": "bf16", "fp32": "f32"}[runtime.floats],
        "NUM_STREAMS": 1,
        "INFERENCE_NUM_THREADS": 1,
        "ENABLE_CPU_PINNING": False,  # decoders share the cores
    }


def cache_folder() -> Path:
    return Path(os.environ.get("PHOTORAY_CACHE") or user_cache_path("photoray"))


def _cache_key(model: Model, runtime: Runtime) -> str:
    """Covers all that shapes a compiled graph, the code that defines it included."""
    models = Path(__file__).parents[1]
    code = (
        ["networks.py"]
        if model.card.network
        else [f"encoder/{n}.py" for n in ("tower", "merging", "int8", "two_stream")]
    )
    digest = xxhash.xxh3_64(f"{model.fingerprint} {ov.get_version()} {sorted(cpu_flags())}".encode())
    for name in [*code, "runtime/modules.py"]:
        digest.update((models / name).read_bytes())
    return f"{runtime.name}-{digest.hexdigest()}"


def _compile_once(model: Model, runtime: Runtime, paths: dict[int, Path]) -> None:
    from filelock import FileLock

    with FileLock(cache_folder() / "compile.lock"):
        absent = {size: path for size, path in paths.items() if not path.exists()}
        if not absent:
            return
        if model.card.encoder:
            checkpoint_folder()  # here, so that the download shows its progress
        log.info("Compiling the model for this CPU. It is kept for later runs.")
        child = subprocess.run(
            [sys.executable, "-P", "-m", f"{__package__}.compiler"],
            input=pickle.dumps((model, runtime, absent)),
            capture_output=True,
            check=False,
        )
        if child.returncode:
            lines = child.stderr.decode(errors="replace").strip().splitlines()
            reason = lines[-1] if lines else "the compiler was killed; it needs 3 GB of memory"
            raise PhotorayError(f"Cannot prepare the model: {reason}")


class _Copy(NamedTuple):
    request: ov.InferRequest
    blob: ov.Tensor  # OpenVINO reads the weights from this mapping for as long as the graph lives


class CpuGraph:
    """Shapes are static, so a lone photo and a batch each have a graph. The two agree to the bit."""

    def __init__(self, model: Model, runtime: Runtime, streams: int) -> None:
        self._model, self._runtime = model, runtime
        key = _cache_key(model, runtime)
        # Only int8 is fast enough to wait for its weights, and so to gain from batches.
        self._batch_size = runtime.batch_size if runtime.int8 and model.card.encoder else 1
        self._paths = {size: cache_folder() / f"{key}-{size}.blob" for size in {1, self._batch_size}}
        self._idle: dict[int, list[_Copy]] = {size: [] for size in self._paths}
        self._free_cores = threading.Semaphore(streams)
        self._compile()

    def _compile(self) -> None:
        if not all(path.exists() for path in self._paths.values()):
            try:
                _compile_once(self._model, self._runtime, self._paths)
            except OSError as error:
                raise PhotorayError(
                    f"Cannot write to {cache_folder()}: {error.strerror}. Set PHOTORAY_CACHE to a writable folder."
                ) from error

    def _import(self, size: int) -> "_Copy":
        blob = ov.Tensor(np.memmap(self._paths[size], mode="c"), shared_memory=True)
        with BUILDING:
            return _Copy(core().import_model(blob, "CPU", settings(self._runtime)).create_infer_request(), blob)

    def _take(self, size: int) -> "_Copy":
        with contextlib.suppress(IndexError):
            return self._idle[size].pop()
        try:
            return self._import(size)
        except (RuntimeError, ValueError, OSError):  # the cache was damaged or cleared
            self._paths[size].unlink(missing_ok=True)
            self._compile()
            return self._import(size)

    def __call__(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        size = self._batch_size if len(pixels) > self._batch_size // 2 else 1
        parts = [self._run(pixels[start : start + size], size) for start in range(0, len(pixels), size)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _run(self, pixels: np.ndarray, size: int) -> dict[str, np.ndarray]:
        with self._free_cores:
            copy = self._take(size)
            outputs = copy.request.infer([np.resize(pixels, (size, *pixels.shape[1:]))], share_inputs=True)
            self._idle[size].append(copy)
        return {name: values[: len(pixels)] for port, values in outputs.items() for name in port.get_names()}
