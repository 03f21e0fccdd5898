"""Ridge regression on stored vectors. Its strength is set by marginal likelihood, and earlier heads can be priors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

_STRENGTHS = np.logspace(-4, 3, 36)
_CHUNK = 4096
_PRIOR_SD = 0.6  # the SD of each prior's feature, where the variances of all other features add up to 1


def chunks(vectors: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """The rows in float32, a few at a time, since all at once would double the memory."""
    for start in range(0, len(rows), _CHUNK):
        yield vectors[rows[start : start + _CHUNK]].astype(np.float32)


@dataclass(frozen=True)
class Basis:
    """The features that ridge sees: each dimension centred and scaled, then the scores of the `priors`."""

    centre: np.ndarray
    gain: np.ndarray
    priors: np.ndarray  # heads × dimensions

    def of_differences(self, differences: np.ndarray) -> np.ndarray:
        return np.hstack([differences * self.gain, differences @ self.priors.T])

    def of(self, vectors: np.ndarray) -> np.ndarray:
        return self.of_differences(vectors - self.centre)

    def to_weights(self, coefficients: np.ndarray) -> np.ndarray:
        split = len(self.gain)
        return coefficients[:split] * self.gain + coefficients[split:] @ self.priors


@dataclass(frozen=True)
class Ridge:
    basis: Basis
    strength: float
    coefficients: np.ndarray
    offset: float
    evidence: float  # twice the log marginal likelihood, less a constant
    predicted_sd: float

    def linear(self) -> tuple[np.ndarray, float]:
        """Weights and bias on the raw vectors."""
        weights = self.basis.to_weights(self.coefficients)
        return weights.astype(np.float32), float(self.offset - self.basis.centre @ weights)


def make_basis(
    vectors: np.ndarray, rows: np.ndarray, emphasis: Sequence[float], priors: np.ndarray, standardise: bool = True
) -> Basis:
    """`emphasis` weighs the equal parts of a row."""
    sample = vectors[rows[:: len(rows) // 20_000 + 1]].astype(np.float32)
    totals = [chunk.sum(0, dtype=np.float64) for chunk in chunks(vectors, rows)]
    centre = (np.sum(totals, 0) / len(rows)).astype(np.float32)
    variance = sample.var(0).reshape(len(emphasis), -1) + 1e-12
    typical = variance.mean(1, keepdims=True)
    spread = np.sqrt(variance + 0.01 * typical if standardise else np.broadcast_to(typical, variance.shape))
    shares = np.array(emphasis, np.float32)[:, None] / np.linalg.norm(emphasis) / np.sqrt(variance.shape[1])
    scaled = priors * _PRIOR_SD / ((sample @ priors.T).std(0)[:, None] + 1e-9)
    return Basis(centre, (shares / spread).ravel().astype(np.float32), scaled.astype(np.float32))


def fit_ridge(vectors: np.ndarray, rows: np.ndarray, targets: np.ndarray, basis: Basis, caution: float = 1) -> Ridge:
    """Fits `targets[rows]`. The strength is `caution` times the one under which they are most probable."""
    offset = targets[rows].mean()
    centred = (targets[rows] - offset).astype(np.float32)
    if len(rows) <= len(basis.gain):  # the kernel matrix is the smaller one
        features = basis.of(vectors[rows].astype(np.float32))
        variances, mixes = np.linalg.eigh((features @ features.T).astype(np.float64))
        real = variances > 1e-6 * max(variances[-1], 1e-6)
        variances, directions = variances[real], features.T @ (mixes[:, real] / np.sqrt(variances[real]))
        moment = features.T @ centred
    else:
        width = len(basis.gain) + len(basis.priors)
        gram, moment = np.zeros((width, width)), np.zeros(width)
        for index, chunk in enumerate(map(basis.of, chunks(vectors, rows))):
            gram += chunk.T @ chunk
            moment += chunk.T @ centred[index * _CHUNK : (index + 1) * _CHUNK]
        variances, directions = np.linalg.eigh(gram)
        variances = variances.clip(0)
    along = directions.T @ moment
    unexplained = (float(centred @ centred) - (along**2 / (variances + _STRENGTHS[:, None])).sum(1)).clip(1e-9)
    evidence = -(len(rows) - 1) * np.log(unexplained) - np.log1p(variances / _STRENGTHS[:, None]).sum(1)
    best = evidence.argmax()
    strength = float(_STRENGTHS[best] * caution)
    solution = along / (variances + strength)
    return Ridge(
        basis,
        strength,
        coefficients=directions @ solution,
        offset=float(offset),
        evidence=float(evidence[best]),
        predicted_sd=float(np.sqrt((variances * solution**2).sum() / len(rows))),
    )
