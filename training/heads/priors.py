"""What is known about appeal before any ratings of it, as weights on the stored vectors side by side."""

import json
from pathlib import Path

import numpy as np
import yaml

from ...archive.sheets import read_text
from ...errors import PhotorayError
from ...models.encoder.checkpoint import WIDTH
from ...models.encoder.text import embed_texts
from ..ratings.encoded import VECTOR_NAMES

_PROMPTS = Path(__file__).with_name("appeal.yaml")


def _on_embedding(weights: np.ndarray) -> np.ndarray:
    return np.pad(weights.astype(np.float32), (0, WIDTH * (len(VECTOR_NAMES) - 1)))


def read_teacher(uri: str) -> np.ndarray:
    """A published linear head on SigLIP 2's embedding. Its scale and offset do not matter here."""
    try:
        weights = np.array(json.loads(read_text(uri))["weights"], np.float32).reshape(WIDTH)
    except (ValueError, KeyError, TypeError) as error:
        raise PhotorayError(f"{uri} must be a JSON object whose `weights` are {WIDTH} numbers.") from error
    return _on_embedding(weights)


def prompt_directions() -> dict[str, np.ndarray]:
    """For each group of prompts, the mean step in embedding space from a bad photo's description to a good one's."""
    directions = {}
    for name, pairs in yaml.safe_load(_PROMPTS.read_text()).items():
        good, bad = (embed_texts(side) for side in zip(*pairs, strict=True))
        directions[name] = _on_embedding((good - bad).mean(0))
    return directions
