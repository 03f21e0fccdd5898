"""SigLIP 2's text tower. Only new vocabularies and training need it."""

import functools
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import open_clip
import torch

from .checkpoint import checkpoint_folder


@functools.cache
def _load() -> tuple[Any, Any]:
    name = f"local-dir:{checkpoint_folder(with_text=True)}"
    logging.getLogger("transformers").setLevel(logging.ERROR)
    return open_clip.create_model(name, require_pretrained=True).eval(), open_clip.get_tokenizer(name)


def embed_texts(texts: Sequence[str]) -> np.ndarray:
    """Unit vectors, texts × WIDTH."""
    model, tokenizer = _load()
    with torch.inference_mode():
        return torch.cat([model.encode_text(part, normalize=True) for part in tokenizer(list(texts)).split(32)]).numpy()


def logit_scale() -> float:
    return _load()[0].logit_scale.exp().item()
