"""The shipped quality head: ridge on two collections' ratings, less a deduction for damage and for measured flaws."""

from collections.abc import Mapping

import numpy as np
from scipy.linalg import solve
from scipy.stats import zscore

from ...models.cards import HeadCard
from ...models.detail.flaws import FLAWS
from ...models.heads import FLAW_COSTS
from ...models.model import Model
from ...models.ridge import make_basis
from ..ratings.encoded import VECTOR_NAMES
from ..ratings.ratings import Ratings, RatingsFile, read_ratings
from .faults import Faults

_EMPHASIS = (0.8, 0.5, 0.5, 1.1)
_WEIGHTS = {"CLIVE": 1.4, "BIQ2021": 1.0}  # of one rating. CLIVE's photos each had far more raters
_SHRINKAGE = 1.2
# Beside the mean squared error. A few hundred photos cannot show every direction, so the variances count alone too.
_JITTER, _DIAGONAL_JITTER = 10, 10
# No rated collection has full-size photos, so these are chosen, not fitted. The vectors see exposure by themselves.
_FLAW_COSTS = {"soft": 2.0, "shaken": 2.0, "noisy": 2.0, "compressed": 2.0, "upscaled": 2.0}


def quality_ratings(data: str) -> dict[str, Ratings]:
    """CLIVE and BIQ2021 without their test splits."""
    files = {
        "CLIVE": RatingsFile(f"{data}/clive/ratings.csv", f"{data}/clive/images", scale=(0, 100)),
        "BIQ2021": RatingsFile(f"{data}/biq/ratings.csv", f"{data}/biq/images", scale=(0, 1)),
    }
    everything = {name: read_ratings(file) for name, file in files.items()}
    return {name: ratings.take(ratings.split != "test") for name, ratings in everything.items()}


def fit_quality(
    rated: Mapping[str, Ratings], vectors: Mapping[str, np.ndarray], jitter: np.ndarray, faults: Faults
) -> Model:
    """`vectors` are those of each collection's photos. `jitter` is photos on the default runtime less the exact one."""
    # A collection's level and range are its own raters', so all take on CLIVE's.
    level, spread = rated["CLIVE"].mean.mean(), rated["CLIVE"].mean.std()
    targets = np.concatenate([zscore(ratings.mean) * spread for ratings in rated.values()]).astype(np.float32)
    counts = np.concatenate([np.full(len(ratings), _WEIGHTS[name], np.float32) for name, ratings in rated.items()])
    stacked = np.vstack([vectors[name] for name in rated]).astype(np.float32)
    basis = make_basis(stacked, np.arange(len(stacked)), _EMPHASIS, priors=np.zeros((0, stacked.shape[1])))
    features, wobble = basis.of(stacked), basis.of_differences(jitter.astype(np.float32))

    gram = (features.T * counts) @ features + _JITTER * len(stacked) / len(wobble) * (wobble.T @ wobble)
    gram[np.diag_indices_from(gram)] += _SHRINKAGE + _DIAGONAL_JITTER * len(stacked) * (wobble**2).mean(0)
    head = basis.to_weights(solve(gram, features.T @ (counts * targets), assume_a="pos")).astype(np.float32)

    weights = {
        "mean.weight": head.reshape(len(VECTOR_NAMES), -1),
        "mean.bias": np.array([level - basis.centre @ head], np.float32),
        "faults.weight": faults.weight,
        "faults.bias": faults.bias,
        "faults.amount": faults.amounts(head, float((stacked @ head).std())),
        FLAW_COSTS: np.array([_FLAW_COSTS.get(flaw, 0) for flaw in FLAWS], np.float32),
    }
    provenance = {"data": f"{' and '.join(rated)}, train and validation splits"}
    card = HeadCard(kind="quality", inputs=VECTOR_NAMES, scale=rated["CLIVE"].scale, provenance=provenance)
    return Model(card, weights)
