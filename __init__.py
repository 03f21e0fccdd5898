"""Score and label photo archives. Names load on first use, so importing the package costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import PhotorayError
    from .pipelines.duplicates.groups import duplicates
    from .pipelines.finding.api import search, similar
    from .pipelines.finding.finder import Finder
    from .pipelines.questions.asker import Answer, Asker
    from .pipelines.score.job import relabel, score
    from .pipelines.score.summary import Summary
    from .scoring.scorer import Result, Scorer

__all__ = [
    "Answer",
    "Asker",
    "Finder",
    "PhotorayError",
    "Result",
    "Scorer",
    "Summary",
    "duplicates",
    "relabel",
    "score",
    "search",
    "similar",
]

_HOMES = {
    "Answer": ".pipelines.questions.asker",
    "Asker": ".pipelines.questions.asker",
    "Finder": ".pipelines.finding.finder",
    "PhotorayError": ".errors",
    "Result": ".scoring.scorer",
    "Scorer": ".scoring.scorer",
    "Summary": ".pipelines.score.summary",
    "duplicates": ".pipelines.duplicates.groups",
    "relabel": ".pipelines.score.job",
    "score": ".pipelines.score.job",
    "search": ".pipelines.finding.api",
    "similar": ".pipelines.finding.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
