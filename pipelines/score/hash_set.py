"""A set of 64-bit hashes in 8 bytes each, a tenth of what Python's own would take for a long manifest."""

import numpy as np


class HashSet:
    def __init__(self) -> None:
        self._runs: list[np.ndarray] = []  # each sorted, and over twice as long as the next

    def add(self, hashes: np.ndarray) -> np.ndarray:
        """Whether each of these distinct hashes is new."""
        is_new = np.ones(len(hashes), bool)
        for run in self._runs:
            is_new &= run[run.searchsorted(hashes).clip(max=len(run) - 1)] != hashes
        if is_new.any():
            run = np.sort(hashes[is_new])
            while self._runs and len(self._runs[-1]) <= 2 * len(run):
                run = np.concatenate([self._runs.pop(), run])
                run.sort(kind="stable")  # merges the two sorted halves in one pass
            self._runs.append(run)
        return is_new
