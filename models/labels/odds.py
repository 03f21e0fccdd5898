"""A label before it is decided: how probable each of its classes is."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Odds:
    classes: tuple[str, ...]
    probabilities: np.ndarray  # photos × classes, then one more column for none of them
    thresholds: np.ndarray  # that each class must reach

    def by_class(self) -> dict[str, np.ndarray]:
        return dict(zip(self.classes, self.probabilities[:, :-1].T, strict=True))

    def decide(self) -> tuple[np.ndarray, np.ndarray]:
        """Each photo's most probable class among those that pass, or -1, and its probability."""
        passing = np.where(self.probabilities[:, :-1] >= self.thresholds, self.probabilities[:, :-1], 0)
        return np.where(passing.any(1), passing.argmax(1), -1), passing.max(1)


def first_that_holds(margins: dict[str, np.ndarray]) -> Odds:
    """Rules tried in order. A rule holds at a margin above 0, and plainly at 3."""
    stacked = np.stack(list(margins.values()), axis=1).astype(np.float64)
    holds = (1 + np.tanh(stacked / 2)) / 2
    none_so_far = np.cumprod(np.pad(1 - holds, ((0, 0), (1, 0)), constant_values=1), axis=1)
    probabilities = none_so_far * np.pad(holds, ((0, 0), (0, 1)), constant_values=1)
    return Odds(tuple(margins), probabilities, np.full(len(margins), 0.4))


def above(values: np.ndarray, limit: float | np.ndarray, slack: float) -> np.ndarray:
    """A margin, in units of `slack`: the distance within which people would disagree."""
    return (values - limit) / slack


def all_of(*margins: np.ndarray) -> np.ndarray:
    return np.min(margins, axis=0)
