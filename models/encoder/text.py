"""SigLIP 2's text tower, built for OpenVINO straight from the checkpoint, which needs neither torch nor a cache.

Of the 790 MB token table, a text reads only its own rows.
"""

import functools
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from ...errors import PhotorayError
from ..runtime.cpu import BUILDING, core, ov
from ..runtime.machine import cpu_flags
from .checkpoint import WEIGHTS_FILE, WIDTH, checkpoint_folder
from .tokens import LENGTH, tokenize

_HEADS, _DEPTH = 12, 12
_SETTINGS = {"NUM_STREAMS": 1, "INFERENCE_NUM_THREADS": 8, "ENABLE_HYPER_THREADING": True, "ENABLE_CPU_PINNING": False}
_running = threading.Lock()
ops = ov.opset13


@functools.cache
def _checkpoint_path() -> Path:
    return checkpoint_folder() / WEIGHTS_FILE


def _open_checkpoint() -> Any:
    """Anew for each tensor: an open file would keep its pages in memory beside the copies."""
    path = _checkpoint_path()
    try:
        return safe_open(path, "numpy")
    except (OSError, SafetensorError) as error:
        raise PhotorayError(f"{path} is damaged ({error}). Delete it and download it again.") from error


@functools.cache
def _weight(name: str) -> np.ndarray:
    """Kept for good, since the compiled graphs share its memory."""
    with _open_checkpoint() as file:
        return file.get_tensor(f"text.{name}")


def _constant(name: str) -> Any:
    return ops.constant(_weight(name), shared_memory=True)


def _linear(tokens: Any, name: str) -> Any:
    return ops.matmul(tokens, _constant(f"{name}weight"), False, True) + _constant(f"{name}bias")


def _norm(tokens: Any, name: str) -> Any:
    return ops.mvn(tokens, [-1], True, 1e-6, "inside_sqrt") * _constant(f"{name}weight") + _constant(f"{name}bias")


def _block(tokens: Any, name: str) -> Any:
    projected = _linear(_norm(tokens, f"{name}ln_1."), f"{name}attn.in_proj_")
    by_head = ops.transpose(ops.reshape(projected, [LENGTH, 3, _HEADS, -1], False), [1, 2, 0, 3])
    mixed = ops.scaled_dot_product_attention(*ops.split(by_head, 0, 3).outputs())
    tokens += _linear(ops.reshape(ops.transpose(mixed, [0, 2, 1, 3]), [LENGTH, WIDTH], False), f"{name}attn.out_proj.")
    hidden = ops.gelu(_linear(_norm(tokens, f"{name}ln_2."), f"{name}mlp.c_fc."), "tanh")
    return tokens + _linear(hidden, f"{name}mlp.c_proj.")


@functools.cache
def _tower(floats: str) -> ov.InferRequest:
    embedded = ops.parameter([LENGTH, WIDTH], np.float32)
    tokens = embedded + _constant("positional_embedding")
    for index in range(_DEPTH):
        tokens = _block(tokens, f"transformer.resblocks.{index}.")
    pooled = _linear(_norm(ops.gather(tokens, [LENGTH - 1], 0), "ln_final."), "text_projection.")
    graph = ov.Model(pooled, [embedded])  # pyright: ignore[reportGeneralTypeIssues]
    with BUILDING:
        return (
            core().compile_model(graph, "CPU", _SETTINGS | {"INFERENCE_PRECISION_HINT": floats}).create_infer_request()
        )


def _embed(text: str, floats: str) -> np.ndarray:
    with _open_checkpoint() as file:
        table = file.get_slice("text.token_embedding.weight")
        embedded = np.concatenate([table[token : token + 1] for token in tokenize(text)])
    with _running:
        return _tower(floats).infer([embedded])[0][0]


def embed_texts(texts: Sequence[str], exact: bool = True) -> np.ndarray:
    """Unit vectors, texts × WIDTH. Unless `exact` they are computed in bf16 where the CPU has it, in half the time."""
    floats = "bf16" if not exact and "avx512_bf16" in cpu_flags() else "f32"
    vectors = np.stack([_embed(text, floats) for text in texts])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def logit_scale() -> float:
    with _open_checkpoint() as file:
        return float(np.exp(file.get_tensor("logit_scale")))
