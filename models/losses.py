"""Training losses. Each gives one value per example, so that uneven batches can be weighed exactly."""

from torch import Tensor

from .heads import HIGHEST, LOWEST


def _standardised(maps: Tensor) -> Tensor:
    return (maps - maps.mean(1, keepdim=True)) / (maps.std(1, keepdim=True) + 1e-12)


def gaze_loss(log_gaze: Tensor, density: Tensor, fixations: Tensor) -> Tensor:
    """Cross-entropy to the gaze density, less rewards for CC and NSS. All are flat maps; the targets sum to 1."""
    predicted = _standardised(log_gaze.exp())
    correlation = (predicted * _standardised(density)).mean(1)
    return -(density * log_gaze).sum(1) - 2 * correlation - 0.4 * (predicted * fixations).sum(1)


def squared_errors(mean: Tensor, spread: Tensor | None, true_mean: Tensor, true_spread: Tensor) -> Tensor:
    """The two heads' errors, each on its sigmoid's 0–1 range. A spread that is not known (NaN) adds nothing."""
    span = HIGHEST - LOWEST
    loss = ((mean - true_mean) / span) ** 2
    if spread is None:
        return loss
    return loss + ((spread - true_spread.nan_to_num()) / (span / 2)) ** 2 * true_spread.isfinite()


def earth_movers(votes: Tensor, true_votes: Tensor) -> Tensor:
    return ((votes - true_votes).cumsum(1).square().mean(1) + 1e-12).sqrt()
