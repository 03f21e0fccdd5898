"""Running compiled models on OpenVINO, one single-threaded copy per core."""

import contextlib
import functools
import logging
import os
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash

from ...errors import PhotorayError
from ..cache import cache_folder
from ..cards import AnswererCard, EncoderCard, PretrainedCard
from ..encoder.checkpoint import check_chosen_encoder, checkpoint_folder
from ..model import Model
from .machine import cpu_flags
from .runtime import Runtime

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # it reports home on import
import openvino as ov

log = logging.getLogger(__name__)
core = functools.cache(ov.Core)
# Of two graphs that OpenVINO builds at once, about one pair in thirty has one that gives wrong results for good.
# It builds the streams of one model at once too, so each copy has a single stream.
BUILDING = threading.RLock()
Signature = tuple[tuple[tuple[int, ...], str], ...]  # the shape and type of each input
_DEFINED_IN = {
    "saliency": [f"encoder/{name}.py" for name in ("tower", "merging", "int8", "two_stream")],
    "network": ["networks.py"],
    "detector": ["labels/wrapped.py"],
    "depth": ["labels/wrapped.py"],
    "answerer": ["questions/network.py"],
}


def settings(runtime: Runtime) -> dict[str, Any]:
    return {
        "INFERENCE_PRECISION_HINT": {"bf16": "bf16", "fp32": "f32"}[runtime.floats],
        "NUM_STREAMS": 1,
        "INFERENCE_NUM_THREADS": 1,
        "ENABLE_CPU_PINNING": False,  # decoders share the cores
    }


def _blob_path(model: Model, runtime: Runtime, signature: Signature) -> Path:
    """Covers all that shapes a compiled graph, the code that defines it included."""
    digest = xxhash.xxh3_64(f"{model.fingerprint} {signature} {ov.get_version()} {sorted(cpu_flags())}".encode())
    for name in _DEFINED_IN[model.card.kind]:
        digest.update((Path(__file__).parents[1] / name).read_bytes())
    return cache_folder() / f"{model.card.kind}-{runtime.name}-{digest.hexdigest()}.blob"


def _compile(model: Model, runtime: Runtime, paths: dict[Signature, Path]) -> None:
    if isinstance(model.card, EncoderCard):
        check_chosen_encoder()  # a compiled graph needs no checkpoint, and would hide a wrong one
    if all(path.exists() for path in paths.values()):
        return
    from filelock import FileLock

    try:
        with FileLock(cache_folder() / "compile.lock"):
            if absent := {signature: path for signature, path in paths.items() if not path.exists()}:
                _run_compiler(model, runtime, absent)
    except OSError as error:
        raise PhotorayError(
            f"Cannot write to {cache_folder()}: {error.strerror}. Set PHOTORAY_CACHE to a writable folder."
        ) from error


def _run_compiler(model: Model, runtime: Runtime, paths: dict[Signature, Path]) -> None:
    if isinstance(model.card, EncoderCard):
        checkpoint_folder()  # here, so that the download shows its progress
    log.info("Compiling the model for this CPU. It is kept for later runs.")
    child = subprocess.run(
        [sys.executable, "-P", "-m", f"{__package__}.compiler"],
        input=pickle.dumps((model, runtime, paths)),
        capture_output=True,
        check=False,
    )
    if child.returncode:
        lines = child.stderr.decode(errors="replace").strip().splitlines()
        reason = lines[-1] if lines else "the compiler was killed; it needs 3 GB of memory"
        raise PhotorayError(f"Cannot prepare the model: {reason}")


class _Copy(NamedTuple):
    blob: ov.Tensor  # OpenVINO reads the weights from this mapping for as long as the request lives
    request: ov.InferRequest


class Copies:
    """The loaded copies of one compiled graph. A new one is made when all are busy."""

    def __init__(self, path: Path, runtime: Runtime) -> None:
        self.path, self._runtime = path, runtime
        self._idle: list[_Copy] = []
        self._blob: ov.Tensor | None = None
        self._made, self._wanted_early, self.was_used = 0, 0, False

    def _import(self) -> _Copy:
        blob = ov.Tensor(np.memmap(self.path, mode="c"), shared_memory=True) if self._blob is None else self._blob
        compiled = core().import_model(blob, "CPU", settings(self._runtime))
        self._blob, self._made = blob, self._made + 1
        return _Copy(blob, compiled.create_infer_request())

    def prepare(self, count: int) -> None:
        self._wanted_early = count
        for _ in range(count):
            with BUILDING:
                if self._made < self._wanted_early:
                    self._idle.append(self._import())

    def take(self) -> _Copy:
        self.was_used = True
        while True:
            with contextlib.suppress(IndexError):
                return self._idle.pop()
            if BUILDING.acquire(timeout=0.02):
                try:
                    self._idle += [] if self._idle else [self._import()]
                finally:
                    BUILDING.release()

    def drop_if_unused(self) -> None:
        if self._wanted_early and not self.was_used:
            self._wanted_early = 0
            with BUILDING:
                self._idle.clear()
                self._blob = None

    def give_back(self, copy: _Copy) -> None:
        self._idle.append(copy)


_loaded: weakref.WeakValueDictionary[Path, Copies] = weakref.WeakValueDictionary()


def _copies(model: Model, runtime: Runtime, signature: Signature) -> Copies:
    path = _blob_path(model, runtime, signature)
    return _loaded.setdefault(path, Copies(path, runtime))


def _signatures(model: Model, batch_size: int) -> list[Signature]:
    if isinstance(model.card, AnswererCard):
        from ..questions.inputs import signature

        return [signature(model.card.answering)]
    return [(((count, height, width, 3), "uint8"),) for count in {1, batch_size} for width, height in model.card.sizes]


def preload(model: Model, runtime: Runtime, count: int) -> Copies:
    """Loads a model's graph for lone photos, if it is compiled. The copies serve anyone while the result is held."""
    copies = _copies(model, runtime, _signatures(model, 1)[0])
    with contextlib.suppress(RuntimeError, ValueError, OSError):
        copies.prepare(count)
    return copies


class CpuGraph:
    """Shapes are static, so a lone photo and a batch each have a graph. The two agree to the bit."""

    def __init__(self, model: Model, runtime: Runtime, streams: int) -> None:
        self._model, self._runtime = model, runtime
        # Only int8 is fast enough to wait for its weights, and so to gain from batches.
        self._batch_size = runtime.batch_size if runtime.int8 and isinstance(model.card, EncoderCard) else 1
        self._copies = {each: _copies(model, runtime, each) for each in _signatures(model, self._batch_size)}
        self._free_cores, self._was_full = threading.Semaphore(streams), False
        _compile(model, runtime, {signature: copies.path for signature, copies in self._copies.items()})

    def __call__(self, *inputs: np.ndarray) -> dict[str, np.ndarray]:
        count = len(inputs[0])
        size = self._size_for(count)
        parts = [self._run([part[start : start + size] for part in inputs], size) for start in range(0, count, size)]
        return parts[0] if len(parts) == 1 else {name: np.concatenate([p[name] for p in parts]) for name in parts[0]}

    def _size_for(self, count: int) -> int:
        """A large job keeps to batches, even for its last few photos, and so never holds both graphs."""
        if self._batch_size == 1:
            return 1
        lone, is_full = self._copies[_signatures(self._model, 1)[0]], count > self._batch_size // 2
        is_tail, self._was_full = self._was_full and not lone.was_used, is_full
        if is_full:
            lone.drop_if_unused()
        return self._batch_size if is_full or is_tail else 1

    @contextlib.contextmanager
    def _request(self, signature: Signature) -> Iterator[ov.InferRequest]:
        copies = self._copies[signature]
        with self._free_cores:
            try:
                copy = copies.take()
            except (RuntimeError, ValueError, OSError):  # the cache was damaged or cleared
                copies.path.unlink(missing_ok=True)
                _compile(self._model, self._runtime, {signature: copies.path})
                copy = copies.take()
            yield copy.request
            if isinstance(self._model.card, PretrainedCard):  # each shape would keep hundreds of MB of scratch
                copy.request.get_compiled_model().release_memory()
            copies.give_back(copy)

    def _run(self, inputs: list[np.ndarray], size: int) -> dict[str, np.ndarray]:
        padded = [np.resize(part, (size, *part.shape[1:])) for part in inputs]
        with self._request(tuple((part.shape, part.dtype.name) for part in padded)) as request:
            outputs = request.infer(padded, share_inputs=True)
        return {name: values[: len(inputs[0])] for port, values in outputs.items() for name in port.get_names()}
