"""Scores and labels from stored vectors, in NumPy. A row's result never depends on the rows beside it."""

from collections.abc import Mapping

import numpy as np

from .cards import HeadCard, LabelSetCard
from .detail import flaws
from .labels.odds import Odds
from .model import Model

Vectors = Mapping[str, np.ndarray]  # name → photos × WIDTH, float32 holding float16 values
LOWEST, HIGHEST = 1.0, 10.0
FAULT_INPUT = "texture_vector"
FLAW_COSTS = "flaws.cost"  # the weights of a head that takes in measured flaws: points lost to each at its worst
_KNEE = 1.0
# Unit vectors scaled by this and rounded have dot products below 2²⁴, which float32 sums exactly in any order.
_LEVELS = 4000


def bounded(scores: np.ndarray) -> np.ndarray:
    """Bends the ends of the line into 1–10. Unlike clipping, this keeps the very worst and best in order."""
    inner = np.clip(scores, LOWEST + _KNEE, HIGHEST - _KNEE)
    beyond = scores - inner
    return inner + beyond / (1 + np.abs(beyond) / _KNEE)


def linear(model: Model[HeadCard], output: str, vectors: Vectors) -> np.ndarray:
    weights = model.weights[f"{output}.weight"]
    # einsum, unlike BLAS, sums each row the same way whatever the batch size.
    parts = (np.einsum("nd,d->n", vectors[name], w) for name, w in zip(model.card.inputs, weights, strict=True))
    return sum(parts, start=model.weights[f"{output}.bias"].astype(np.float64))


def _penalty(model: Model[HeadCard], vectors: Vectors) -> np.ndarray | float:
    if "faults.amount" not in model.weights:
        return 0
    detectors = zip(*(model.weights[f"faults.{part}"] for part in ("weight", "bias", "amount")), strict=True)
    return sum(
        amount * (np.einsum("nd,d->n", vectors[FAULT_INPUT], w) + b).clip(0) for w, b, amount in detectors if amount
    )


def flaw_deduction(costs: np.ndarray, measurements: np.ndarray) -> np.ndarray:
    """Only the costliest flaw counts, since one cause often shows as several."""
    # In a small picture the encoder sees most of a flaw itself, and the vectors have paid for it already.
    unseen = np.interp(measurements[:, flaws.MEASUREMENTS.index("long_side")], (512, 1200), (0.3, 1))
    return (flaws.extents(measurements) * costs).max(1) * unseen


def mean_and_spread(
    model: Model[HeadCard], vectors: Vectors, deduction: np.ndarray | float = 0
) -> tuple[np.ndarray, np.ndarray | None]:
    """On the 1–10 scale. A model taught only means has no spread."""
    mean = bounded(linear(model, "mean", vectors) - _penalty(model, vectors) - deduction)
    if "spread.weight" not in model.weights:
        return mean, None
    return mean, np.clip(linear(model, "spread", vectors), 0, (HIGHEST - LOWEST) / 2)


def classify(model: Model[LabelSetCard], embeddings: np.ndarray) -> Odds:
    """A class scores as its best prompt. The prompts after the last class's describe what belongs to no class."""
    prompts = np.rint(model.weights["prompts"].astype(np.float32) * _LEVELS)
    similarity = prompts @ np.rint(embeddings * _LEVELS).T
    ends = np.cumsum([label.prompts for label in model.card.classes])
    logits = np.stack([group.max(0) for group in np.split(similarity, ends)], axis=1).astype(np.float64)
    odds = np.exp((logits - logits.max(1, keepdims=True)) * (model.weights["sharpness"] / _LEVELS**2))
    names, thresholds = zip(*((label.name, label.threshold) for label in model.card.classes), strict=True)
    return Odds(names, odds / odds.sum(1, keepdims=True), np.array(thresholds))
