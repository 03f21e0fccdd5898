"""What an evaluation found, in the form that both the terminal and the report show."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Figure(NamedTuple):
    """A value with its 95% bootstrap interval. NaN where it does not apply."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return "-" if math.isnan(self.value) else f"{self.value:.3f}"


@dataclass(frozen=True)
class PairTest:
    """A two-tailed paired t-test on absolute errors. A negative t favours the first model."""

    output: str
    first: str
    second: str
    t: float
    p: float


@dataclass(frozen=True)
class Comparison:
    title: str
    photos: int
    figures: dict[str, dict[str, Figure]]  # model → measure → figure
    tests: list[PairTest] = field(default_factory=list)

    @property
    def measures(self) -> list[str]:
        return list(next(iter(self.figures.values())))


@dataclass(frozen=True)
class Picture:
    data: bytes  # PNG or JPEG
    caption: list[str]


@dataclass(frozen=True)
class Findings:
    data: str
    comparisons: list[Comparison]
    charts: list[Picture]
    examples: list[list[Picture]]  # rows of photos

    def records(self) -> list[dict[str, Any]]:
        """One per comparison, model and measure."""
        return [
            {"test_set": comparison.title, "photos": comparison.photos, "model": model, "measure": measure}
            | {name: None if math.isnan(value) else round(value, 4) for name, value in figure._asdict().items()}
            for comparison in self.comparisons
            for model, figures in comparison.figures.items()
            for measure, figure in figures.items()
        ]
