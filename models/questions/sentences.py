"""A BERT sentence encoder, built for OpenVINO straight from its checkpoint.

Importing torch and transformers takes several times as long as a whole answer from a stored row.
"""

import functools
import json
import threading
from typing import Any

import numpy as np
import safetensors.numpy
from tokenizers import Tokenizer

from ..hub import QUESTION_READER, hub_folder
from ..runtime.cpu import BUILDING, core, ov, settings
from ..runtime.runtime import Runtime

_MOST_TOKENS = 128
ops = ov.opset13


class SentenceEncoder:
    """Any thread may call it."""

    def __init__(self, name: str) -> None:
        folder = hub_folder(name, ("config.json", "tokenizer.json", "model.safetensors"))
        self._config = json.loads((folder / "config.json").read_bytes())
        self._weights = safetensors.numpy.load_file(folder / "model.safetensors")
        self._tokeniser = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokeniser.no_padding()
        self._tokeniser.enable_truncation(_MOST_TOKENS)
        self._running = threading.Lock()
        with BUILDING:
            compiled = core().compile_model(self._graph(), "CPU", settings(Runtime("cpu", "fp32")))
            self._request = compiled.create_infer_request()

    def __call__(self, text: str) -> np.ndarray:
        """A unit vector: the mean over the text's tokens."""
        ids = self._tokeniser.encode(text).ids
        words, positions, segments = (
            self._weights[f"embeddings.{table}_embeddings.weight"] for table in ("word", "position", "token_type")
        )
        with self._running:
            mean = self._request.infer([words[ids] + positions[: len(ids)] + segments[0]])[0].mean(0)
        return mean / np.linalg.norm(mean)

    def _graph(self) -> ov.Model:
        embedded = ops.parameter([-1, self._config["hidden_size"]], np.float32)
        tokens = self._norm(embedded, "embeddings")
        for index in range(self._config["num_hidden_layers"]):
            tokens = self._layer(tokens, f"encoder.layer.{index}")
        return ov.Model(tokens, [embedded])  # pyright: ignore[reportGeneralTypeIssues]

    def _layer(self, tokens: Any, name: str) -> Any:
        def by_head(part: str) -> Any:
            projected = self._linear(tokens, f"{name}.attention.self.{part}")
            return ops.transpose(ops.reshape(projected, [0, self._config["num_attention_heads"], -1], True), [1, 0, 2])

        attended = ops.scaled_dot_product_attention(by_head("query"), by_head("key"), by_head("value"))
        attended = ops.reshape(ops.transpose(attended, [1, 0, 2]), [-1, self._config["hidden_size"]], False)
        tokens += self._linear(attended, f"{name}.attention.output.dense")
        tokens = self._norm(tokens, f"{name}.attention.output")
        hidden = ops.gelu(self._linear(tokens, f"{name}.intermediate.dense"), "erf")
        return self._norm(tokens + self._linear(hidden, f"{name}.output.dense"), f"{name}.output")

    def _linear(self, tokens: Any, name: str) -> Any:
        return ops.matmul(tokens, self._constant(f"{name}.weight"), False, True) + self._constant(f"{name}.bias")

    def _norm(self, tokens: Any, name: str) -> Any:
        normal = ops.mvn(tokens, [-1], True, self._config["layer_norm_eps"], "inside_sqrt")
        return normal * self._constant(f"{name}.LayerNorm.weight") + self._constant(f"{name}.LayerNorm.bias")

    def _constant(self, name: str) -> Any:
        return ops.constant(self._weights[name], shared_memory=True)


@functools.cache
def sentence_encoder() -> SentenceEncoder:
    return SentenceEncoder(QUESTION_READER)
