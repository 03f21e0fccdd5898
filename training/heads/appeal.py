"""The appeal heads that ship. They start from a teacher trained on contest photos, and leave it only where they must.

Ratings of stock photos teach subject more than craft, so a head fitted to them alone does badly on other collections.
Here ratings only correct a prior, and the correction pays for whatever it changes on unrated photos.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.stats import zscore

from ...models.cards import HeadCard
from ...models.model import Model
from ...models.ridge import Basis, make_basis
from ..ratings.encoded import VECTOR_NAMES
from ..ratings.ratings import Ratings
from .faults import Faults
from .fitting import APPEAL, CRAFT, Emphasis, HeadRecipe, head_weights

# What each part adds to the prior, in SDs of its own scores on the unrated photos.
_PRIOR_SHARES = {"teacher": 1.0, "craft": 0.25, "beauty": 0.1, "quality": 0.1, "ratings": 0.3}
# The weights of the terms in the loss, beside 1 for the mean squared departure from the prior on unrated photos.
_RATINGS, _JITTER, _DIAGONAL_JITTER, _SHRINKAGE = 0.5, 30, 60, 0.002
# Scores on the unrated photos keep this mean and SD in every release, so that users' thresholds keep their meaning.
_MEAN, _SD = 5.55, 1.05
_CAUTION = 3  # see HeadRecipe


def _mean_outer(rows: np.ndarray) -> np.ndarray:
    return rows.T @ rows / len(rows)


def quality_direction(vectors: np.ndarray, ratings: Ratings) -> np.ndarray:
    recipe = HeadRecipe("quality", [CRAFT], priors=[], caution=_CAUTION)
    return recipe.ridge(vectors, np.arange(len(ratings)), ratings.mean, priors=[]).linear()[0]


@dataclass(frozen=True)
class AppealRecipe:
    """A head is the prior plus a correction, which least squares finds in the coordinates of `_basis`."""

    directions: dict[str, np.ndarray]  # the weights of each part of the prior, but for the ratings'
    unrated: np.ndarray  # the vectors of everyday photos, whose appeal nobody rated
    jitter: np.ndarray  # photos on the default runtime less the same on the exact one
    faults: Faults
    emphasis: Emphasis = APPEAL

    def fit_without_ratings(self, provenance: dict[str, Any]) -> Model:
        """The prior, steadied between runtimes. It knows no spread."""
        prior = self._prior(self.directions)
        weights = self._corrected(prior, self._unrated_gram, self._jitter_moment(prior))
        return self._model(weights, HeadCard(kind="aesthetics", inputs=VECTOR_NAMES, provenance=provenance))

    def fit(self, vectors: np.ndarray, rows: np.ndarray, ratings: Ratings, provenance: dict[str, Any]) -> Model:
        plain = HeadRecipe("aesthetics", [self.emphasis], priors=[], caution=_CAUTION)
        prompts = [self.directions["beauty"], self.directions["craft"]]
        mean, spread = (plain.ridge(vectors, rows, target, prompts) for target in (ratings.mean, ratings.spread))
        prior = self._prior(self.directions | {"ratings": mean.linear()[0]})

        # A collection's level and range are its own raters', so the ratings take on the prior's.
        rated = vectors[rows].astype(np.float32)
        rated -= rated.mean(0)
        expected = rated @ prior
        residuals = np.asarray(zscore(ratings.mean[rows]), np.float32) * expected.std() - expected
        features = self._basis.of_differences(rated)
        gram = self._unrated_gram + _RATINGS * _mean_outer(features)
        moment = self._jitter_moment(prior) + _RATINGS * features.T @ residuals / len(rows)

        card = HeadCard(kind="aesthetics", inputs=VECTOR_NAMES, scale=ratings.scale, provenance=provenance)
        return self._model(self._corrected(prior, gram, moment), card, spread=spread.linear())

    def _standardised(self, weights: np.ndarray) -> np.ndarray:
        return weights / (self.unrated @ weights).std()

    def _prior(self, directions: dict[str, np.ndarray]) -> np.ndarray:
        parts = [_PRIOR_SHARES[name] * self._standardised(weights) for name, weights in directions.items()]
        return self._standardised(np.sum(parts, axis=0))

    @functools.cached_property
    def _basis(self) -> Basis:
        no_priors = np.zeros((0, self.unrated.shape[1]))
        return make_basis(self.unrated, np.arange(len(self.unrated)), self.emphasis, no_priors)

    @functools.cached_property
    def _jitter_cost(self) -> np.ndarray:
        """A few hundred photos cannot show every direction of the jitter, so its variances count on their own too."""
        covariance = _mean_outer(self.jitter)
        return _JITTER * covariance + _DIAGONAL_JITTER * np.diag(covariance.diagonal())

    def _jitter_moment(self, prior: np.ndarray) -> np.ndarray:
        return -self._basis.gain * (self._jitter_cost @ prior)

    @functools.cached_property
    def _unrated_gram(self) -> np.ndarray:
        """The normal equations' matrix without the ratings' term. Every fold shares it."""
        gain = self._basis.gain
        gram = _mean_outer(self._basis.of(self.unrated)) + self._jitter_cost * np.outer(gain, gain)
        gram[np.diag_indices_from(gram)] += _SHRINKAGE
        return gram

    def _corrected(self, prior: np.ndarray, gram: np.ndarray, moment: np.ndarray) -> np.ndarray:
        return prior + self._basis.to_weights(cho_solve(cho_factor(gram), moment))

    def _model(self, weights: np.ndarray, card: HeadCard, **other_outputs: tuple[np.ndarray, float]) -> Model:
        weights = (_SD * self._standardised(weights)).astype(np.float32)
        outputs = {"mean": (weights, _MEAN - float((self.unrated @ weights).mean())), **other_outputs}
        return Model(card, head_weights(outputs, len(VECTOR_NAMES)) | self.faults.penalty(weights, _SD))
