"""Fitting a head on stored vectors: ridge on the ratings, less a penalty for damage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np

from ...models.cards import HeadCard
from ...models.model import Model
from ...models.ridge import Ridge, fit_ridge, make_basis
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


class Recipe(Protocol):
    def fit(self, vectors: np.ndarray, rows: np.ndarray, ratings: Ratings, provenance: dict[str, Any]) -> Model:
        """A head that has learnt from these rows of the vectors and ratings."""
        ...


def head_weights(outputs: Mapping[str, tuple[np.ndarray, float]], inputs: int) -> dict[str, np.ndarray]:
    """Each output's weights and bias as a model stores them, with a row of weights for each input vector."""
    weights = {}
    for name, (weight, bias) in outputs.items():
        weights[f"{name}.weight"] = weight.reshape(inputs, -1)
        weights[f"{name}.bias"] = np.array([bias], np.float32)
    return weights


@dataclass(frozen=True)
class HeadRecipe:
    kind: Kind
    emphases: Sequence[Sequence[float]]  # the one with the best evidence is used
    priors: Sequence[np.ndarray]  # weights of earlier heads to lean on
    faults: Faults | None = None  # detectors of damage, for the penalty
    spread_priors: Sequence[np.ndarray] = ()
    caution: float = 1  # above 1, trades fit on these ratings for steadiness on other collections
    inputs: tuple[str, ...] = VECTOR_NAMES  # the columns that lie side by side in the vectors

    def ridge(self, vectors: np.ndarray, rows: np.ndarray, targets: np.ndarray, priors: Sequence[np.ndarray]) -> Ridge:
        stacked = np.reshape(priors, (len(priors), vectors.shape[1]))
        # With more ratings than dimensions the data outweigh any emphasis.
        emphases = self.emphases if len(rows) <= vectors.shape[1] else self.emphases[:1]
        bases = (make_basis(vectors, rows, e, stacked, standardise=e != EMBEDDING_ONLY) for e in emphases)
        return max(
            (fit_ridge(vectors, rows, targets, basis, self.caution) for basis in bases), key=lambda r: r.evidence
        )

    def fit(self, vectors: np.ndarray, rows: np.ndarray, ratings: Ratings, provenance: dict[str, Any]) -> Model:
        ridge = self.ridge(vectors, rows, ratings.mean, self.priors)
        outputs = {"mean": ridge.linear()}
        with_spread = rows[np.isfinite(ratings.spread[rows])]
        if self.kind == "aesthetics" and len(with_spread) >= FEWEST_SPREADS:
            outputs["spread"] = self.ridge(vectors, with_spread, ratings.spread, self.spread_priors).linear()
        weights = head_weights(outputs, len(self.inputs))
        if self.faults:
            weights |= self.faults.penalty(outputs["mean"][0], ridge.predicted_sd)
        return Model(HeadCard(kind=self.kind, inputs=self.inputs, scale=ratings.scale, provenance=provenance), weights)
