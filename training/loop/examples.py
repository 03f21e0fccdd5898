"""Training examples as the loop sees them: batches of named arrays, and a share for each worker."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

Batch = dict[str, np.ndarray]


class Examples(Protocol):
    def __len__(self) -> int: ...

    def batches(self, size: int, seed: int | None) -> Iterator[Batch]:
        """Every example once: shuffled by `seed`, or in order for None."""
        ...

    def split(self, workers: int) -> list["Examples"]:
        """Shares that drop no example, and so may be uneven."""
        ...


@dataclass(frozen=True)
class Arrays:
    columns: Batch

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def batches(self, size: int, seed: int | None) -> Iterator[Batch]:
        order = np.arange(len(self)) if seed is None else np.random.default_rng(seed).permutation(len(self))
        for start in range(0, len(order), size):
            yield {name: values[order[start : start + size]] for name, values in self.columns.items()}

    def split(self, workers: int) -> list[Examples]:
        return [Arrays({name: v[rank::workers] for name, v in self.columns.items()}) for rank in range(workers)]
