"""Fitting a head on stored vectors: ridge on the ratings, then the least change that prefers undamaged photos."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import torch
from torch import nn

from ...models.encoder.checkpoint import WIDTH
from ...models.model import Card, Model
from ...models.ridge import Ridge, fit_ridge, make_basis
from ..ratings.encoded import VECTOR_NAMES
from ..ratings.ratings import Ratings
from .examples import Arrays
from .loop import Job, Schedule, Task, Tensors
from .runner import Runner

Kind = Literal["aesthetics", "quality"]
# How much each of VECTOR_NAMES counts. Appeal lies mostly in the subject, quality in the early tokens.
Emphasis = tuple[float, float, float, float]
APPEAL: Emphasis = (1, 0.8, 0.8, 0.35)
CRAFT: Emphasis = (0.8, 0.3, 0.3, 1.2)
EMBEDDING_ONLY: Emphasis = (1, 0.01, 0.01, 0.01)
FEWEST_SPREADS = 20
PREFERENCES_FILE = "preferences.safetensors"
_SCHEDULE = Schedule(epochs=1, batch_size=1 << 20, learning_rate=1, anneal=True)
_STEPS = 120
_BLANK_MARGIN = 3.0


@dataclass(frozen=True)
class Preferences:
    """What every head must respect. Vectors lie side by side, as `encode` gives them."""

    differences: np.ndarray  # a photo less its damaged copy
    margins: np.ndarray  # by how many SDs of the scores it should lead
    blanks: np.ndarray  # frames with nothing in them

    def pack(self) -> dict[str, np.ndarray]:
        """In int8, which is ample for a constraint and halves what ships."""
        packed = {"margins": self.margins.astype(np.float32)}
        for name, values in (("differences", self.differences), ("blanks", self.blanks)):
            step = np.abs(values).max(0).clip(1e-9).astype(np.float32) / 127
            packed |= {name: np.rint(values / step).astype(np.int8), f"{name}.step": step}
        return packed

    @classmethod
    def unpack(cls, packed: dict[str, np.ndarray]) -> "Preferences":
        differences, blanks = (packed[name] * packed[f"{name}.step"] for name in ("differences", "blanks"))
        return cls(differences, packed["margins"], blanks)


class _Nudge(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = nn.Parameter(torch.zeros(width))

    def forward(self, pairs: torch.Tensor) -> torch.Tensor:
        return pairs @ self.change


@dataclass(frozen=True)
class PreferenceTask(Task):
    """In ridge's whitened coordinates the whole cost to the ratings is the squared length of the change."""

    width: int
    weight: float

    def model(self) -> nn.Module:
        return _Nudge(self.width)

    def step(self, model: nn.Module, batch: Tensors) -> Tensors:
        shortfall = (batch["shortfall"] - model(batch["pair"])).relu()
        return {"loss": self.weight * shortfall.square() + next(model.parameters()).square().sum()}


@dataclass(frozen=True)
class HeadRecipe:
    kind: Kind
    emphases: Sequence[Emphasis]  # the one with the best evidence is used
    priors: Sequence[np.ndarray]  # weights of earlier heads to lean on
    preferences: Preferences | None
    spread_priors: Sequence[np.ndarray] = ()
    caution: float = 1  # above 1, trades fit on these ratings for steadiness on other collections
    lean: Sequence[float] = ()  # the same trade, by extra weight on each prior
    firmness: float = 0.1  # how many ratings a violated preference weighs as
    runner: Runner = field(default_factory=Runner)

    def ridge(self, vectors: np.ndarray, rows: np.ndarray, targets: np.ndarray, priors: Sequence[np.ndarray]) -> Ridge:
        stacked = np.reshape(priors, (len(priors), vectors.shape[1]))
        # With more ratings than dimensions the data outweigh any emphasis.
        emphases = self.emphases if len(rows) <= vectors.shape[1] else self.emphases[:1]
        bases = (make_basis(vectors, rows, e, stacked, standardise=e != EMBEDDING_ONLY) for e in emphases)
        return max(
            (fit_ridge(vectors, rows, targets, basis, self.caution) for basis in bases), key=lambda r: r.evidence
        )

    def mean(self, vectors: np.ndarray, rows: np.ndarray, ratings: Ratings) -> tuple[np.ndarray, float]:
        ridge = self.ridge(vectors, rows, ratings.mean, self.priors)
        ridge = ridge.leaning(self.lean) if self.lean else ridge
        return ridge.linear(self._nudge(ridge, self.preferences) if self.preferences else None)

    def _nudge(self, ridge: Ridge, preferences: Preferences) -> np.ndarray:
        pairs = np.vstack([ridge.basis.of_differences(preferences.differences), -ridge.basis.of(preferences.blanks)])
        margins = np.concatenate([preferences.margins, np.full(len(preferences.blanks), _BLANK_MARGIN)])
        shortfalls = (margins * ridge.predicted_sd - pairs @ ridge.coefficients).astype(np.float32)
        whitened = ridge.whiten(pairs).astype(np.float32)
        # A step that could move one pair's lead by about a tenth of an SD.
        rate = 0.1 * max(ridge.predicted_sd, 1e-6) / float(np.linalg.norm(whitened, axis=1).mean() * 8)
        schedule = _SCHEDULE.model_copy(update={"epochs": _STEPS, "learning_rate": rate})
        task = PreferenceTask(pairs.shape[1], self.firmness * len(pairs))
        return (
            self.runner.run(Job(task, schedule, Arrays({"pair": whitened, "shortfall": shortfalls})))
            .best["change"]
            .numpy()
        )

    def fit(self, vectors: np.ndarray, rows: np.ndarray, ratings: Ratings, provenance: dict[str, Any]) -> Model:
        outputs = {"mean": self.mean(vectors, rows, ratings)}
        with_spread = rows[np.isfinite(ratings.spread[rows])]
        if self.kind == "aesthetics" and len(with_spread) >= FEWEST_SPREADS:
            outputs["spread"] = self.ridge(vectors, with_spread, ratings.spread, self.spread_priors).linear()
        weights = {}
        for name, (weight, bias) in outputs.items():
            weights |= {f"{name}.weight": weight.reshape(-1, WIDTH), f"{name}.bias": np.array([bias], np.float32)}
        return Model(Card(kind=self.kind, inputs=VECTOR_NAMES, scale=ratings.scale, provenance=provenance), weights)
