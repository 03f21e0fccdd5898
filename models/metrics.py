"""How well predictions agree with ratings and with eye fixations."""

from collections.abc import Callable

import numpy as np
from scipy import stats

Metric = Callable[[np.ndarray, np.ndarray], float]
GOOD_FROM = 5.5
_TINY = np.finfo(np.float64).eps


def mae(predicted: np.ndarray, true: np.ndarray) -> float:
    return float(np.abs(predicted - true).mean())


def lcc(predicted: np.ndarray, true: np.ndarray) -> float:
    """NaN where either side is constant."""
    if len(true) < 2 or np.ptp(predicted) == 0 or np.ptp(true) == 0:
        return float("nan")
    return float(np.corrcoef(predicted.ravel(), true.ravel())[0, 1])


def srcc(predicted: np.ndarray, true: np.ndarray) -> float:
    return lcc(stats.rankdata(predicted), stats.rankdata(true))


def accuracy(predicted: np.ndarray, true: np.ndarray) -> float:
    return float(((predicted >= GOOD_FROM) == (true >= GOOD_FROM)).mean())


def bootstrap(statistic: Callable[[np.ndarray], float], units: np.ndarray, draws: int = 1000) -> tuple[float, float]:
    """A 95% interval for `statistic(rows)`. Rows that share a unit, as a photo and its flip do, are drawn together."""
    _, unit = np.unique(units, return_inverse=True)
    count, rows, random = unit.max() + 1, np.arange(len(unit)), np.random.default_rng(0)
    times = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(draws))
    values = np.array([statistic(np.repeat(rows, drawn[unit])) for drawn in times])
    if np.isnan(values).all():
        return float("nan"), float("nan")
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(low), float(high)


def paired_t_test(errors: np.ndarray, other_errors: np.ndarray) -> tuple[float, float]:
    """t and its two-tailed p. A negative t means that the first errors are smaller."""
    if np.array_equal(errors, other_errors):
        return 0.0, 1.0
    t, p = stats.ttest_rel(errors, other_errors)
    return float(t), float(p)


def saliency_metrics(predicted: np.ndarray, density: np.ndarray, fixations: np.ndarray) -> dict[str, float]:
    """Three maps of one size: the prediction, the blurred gaze, and the number of fixations on each pixel."""
    fixated = np.repeat(predicted[fixations > 0], fixations[fixations > 0].astype(int))
    ordered = np.sort(predicted[fixations == 0])
    below = np.searchsorted(ordered, fixated, "left") + np.searchsorted(ordered, fixated, "right")
    p, q = (values.astype(np.float64) / values.sum(dtype=np.float64) for values in (predicted, density))
    return {
        "AUC": float(below.mean() / 2 / len(ordered)),
        "NSS": float((fixated.mean() - predicted.mean()) / (predicted.std() + _TINY)),
        "CC": lcc(p, q),
        "KL": float((q * np.log(_TINY + q / (p + _TINY))).sum()),
        "SIM": float(np.minimum(p, q).sum()),
    }
