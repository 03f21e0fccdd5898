"""Score and label photo archives. Names load on first use, so importing the package costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import PhotorayError
    from .pipelines.score.job import relabel, score
    from .pipelines.score.summary import Summary
    from .scoring.scorer import Result, Scorer

__all__ = ["PhotorayError", "Result", "Scorer", "Summary", "relabel", "score"]

_HOMES = {
    "PhotorayError": ".errors",
    "Result": ".scoring.scorer",
    "Scorer": ".scoring.scorer",
    "Summary": ".pipelines.score.summary",
    "relabel": ".pipelines.score.job",
    "score": ".pipelines.score.job",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
