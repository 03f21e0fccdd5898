"""Fitting a head on stored vectors: ridge on the ratings, and then a preference for undamaged photos."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np
import torch
from torch import nn

from ...models.cards import HeadCard
from ...models.model import Model
from ...models.ridge import Ridge, fit_ridge, make_basis
from ..loop.examples import Arrays
from ..loop.fit import Job, Schedule, Task, Tensors
from ..loop.runner import Runner
from ..ratings.encoded import VECTOR_NAMES
from ..ratings.ratings import Ratings
from .faults import Faults

Kind = Literal["aesthetics", "quality"]
# How much each of VECTOR_NAMES counts. Appeal lies mostly in the subject, quality in the early tokens.
Emphasis = tuple[float, float, float, float]
APPEAL: Emphasis = (1, 0.8, 0.8, 0.6)
CRAFT: Emphasis = (0.7, 0.5, 0.5, 1.2)
EMBEDDING_ONLY: Emphasis = (1, 0.01, 0.01, 0.01)
FEWEST_SPREADS = 20
_STEPS = 120
_BLANK_MARGIN = 3.0


class Recipe(Protocol):
    def fit(self, vectors: np.ndarray, rows: np.ndarray, ratings: Ratings, provenance: dict[str, Any]) -> Model:
        """A head that has learnt from these rows of the vectors and ratings."""
        ...


@dataclass(frozen=True)
class Preferences:
    """What the shipped heads must respect. Vectors lie side by side, as `encode` gives them."""

    differences: np.ndarray  # a photo less its damaged copy
    margins: np.ndarray  # by how many SDs of the scores it should lead
    blanks: np.ndarray  # frames with nothing in them
    jitter: np.ndarray  # a photo on the default runtime less the same on the exact one, which should not matter


def head_weights(outputs: Mapping[str, tuple[np.ndarray, float]], inputs: int) -> dict[str, np.ndarray]:
    """Each output's weights and bias as a model stores them, with a row of weights for each input vector."""
    weights = {}
    for name, (weight, bias) in outputs.items():
        weights[f"{name}.weight"] = weight.reshape(inputs, -1)
        weights[f"{name}.bias"] = np.array([bias], np.float32)
    return weights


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

    def model(self) -> nn.Module:
        return _Nudge(self.width)

    def step(self, model: nn.Module, batch: Tensors) -> Tensors:
        shortfall = batch["shortfall"] - model(batch["pair"])
        miss = torch.where(batch["at_least"], shortfall.relu(), shortfall)
        return {"loss": batch["weight"] * miss.square() + next(model.parameters()).square().sum()}


@dataclass(frozen=True)
class HeadRecipe:
    kind: Kind
    emphases: Sequence[Sequence[float]]  # the one with the best evidence is used
    priors: Sequence[np.ndarray]  # weights of earlier heads to lean on
    preferences: Preferences | None = None
    faults: Faults | None = None  # in place of preferences, where the ratings must not give way
    spread_priors: Sequence[np.ndarray] = ()
    caution: float = 1  # above 1, trades fit on these ratings for steadiness on other collections
    firmness: float = 0.1  # how many ratings a violated preference weighs as
    steadiness: float = 2  # and how many each difference between the runtimes does
    inputs: tuple[str, ...] = VECTOR_NAMES  # the columns that lie side by side in the vectors
    runner: Runner = field(default_factory=Runner)

    def ridge(self, vectors: np.ndarray, rows: np.ndarray, targets: np.ndarray, priors: Sequence[np.ndarray]) -> Ridge:
        stacked = np.reshape(priors, (len(priors), vectors.shape[1]))
        # With more ratings than dimensions the data outweigh any emphasis.
        emphases = self.emphases if len(rows) <= vectors.shape[1] else self.emphases[:1]
        bases = (make_basis(vectors, rows, e, stacked, standardise=e != EMBEDDING_ONLY) for e in emphases)
        return max(
            (fit_ridge(vectors, rows, targets, basis, self.caution) for basis in bases), key=lambda r: r.evidence
        )

    def _nudge(self, ridge: Ridge, preferences: Preferences) -> np.ndarray:
        basis, ranked = ridge.basis, len(preferences.differences) + len(preferences.blanks)
        pairs = np.vstack(
            [
                basis.of_differences(preferences.differences),
                -basis.of(preferences.blanks),
                basis.of_differences(preferences.jitter),
            ]
        )
        leads = np.zeros(len(pairs))
        leads[:ranked] = np.append(preferences.margins, [_BLANK_MARGIN] * len(preferences.blanks))
        at_least, whitened = np.arange(len(pairs)) < ranked, ridge.whiten(pairs).astype(np.float32)
        examples = {
            "pair": whitened,
            "shortfall": (leads * ridge.predicted_sd - pairs @ ridge.coefficients).astype(np.float32),
            "at_least": at_least,
            "weight": np.where(at_least, self.firmness, self.steadiness).astype(np.float32) * len(pairs),
        }
        # Adam moves every coordinate by about its rate, which should change a pair's lead by a fraction of an SD.
        rate = max(ridge.predicted_sd, 1e-6) / float(np.linalg.norm(whitened[:ranked], axis=1).mean()) / 80
        schedule = Schedule(epochs=_STEPS, batch_size=len(pairs), learning_rate=rate, anneal=True)
        state = self.runner.run(Job(PreferenceTask(pairs.shape[1]), schedule, Arrays(examples)))
        return state.best["change"].numpy()

    def fit(self, vectors: np.ndarray, rows: np.ndarray, ratings: Ratings, provenance: dict[str, Any]) -> Model:
        ridge = self.ridge(vectors, rows, ratings.mean, self.priors)
        outputs = {"mean": ridge.linear(self._nudge(ridge, self.preferences) if self.preferences else None)}
        with_spread = rows[np.isfinite(ratings.spread[rows])]
        if self.kind == "aesthetics" and len(with_spread) >= FEWEST_SPREADS:
            outputs["spread"] = self.ridge(vectors, with_spread, ratings.spread, self.spread_priors).linear()
        weights = head_weights(outputs, len(self.inputs))
        if self.faults:
            weights |= self.faults.penalty(outputs["mean"][0], ridge.predicted_sd)
        return Model(HeadCard(kind=self.kind, inputs=self.inputs, scale=ratings.scale, provenance=provenance), weights)
