"""Score and label photo archives. Names load on first use, so importing the package costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .archive.decoding.photo import View
    from .catalog.asking.answer import Answer
    from .catalog.asking.asker import Asker
    from .catalog.duplicates.groups import duplicates
    from .catalog.explaining.api import explain
    from .catalog.explaining.explanation import Explanation
    from .catalog.runs.summary import Summary
    from .catalog.search.api import search, similar
    from .catalog.search.finder import Finder
    from .catalog.updates.relocation import move, retire
    from .errors import PhotorayError
    from .pipelines.relabel.job import relabel
    from .pipelines.score.dataset import score_dataset
    from .pipelines.score.job import score
    from .stages.scorer import Result, Scorer
    from .stages.stage import Stage

__all__ = [
    "Answer",
    "Asker",
    "Explanation",
    "Finder",
    "PhotorayError",
    "Result",
    "Scorer",
    "Stage",
    "Summary",
    "View",
    "duplicates",
    "explain",
    "move",
    "relabel",
    "retire",
    "score",
    "score_dataset",
    "search",
    "similar",
]

_HOMES = {
    "Answer": ".catalog.asking.answer",
    "Asker": ".catalog.asking.asker",
    "Explanation": ".catalog.explaining.explanation",
    "Finder": ".catalog.search.finder",
    "PhotorayError": ".errors",
    "Result": ".stages.scorer",
    "Scorer": ".stages.scorer",
    "Stage": ".stages.stage",
    "Summary": ".catalog.runs.summary",
    "View": ".archive.decoding.photo",
    "duplicates": ".catalog.duplicates.groups",
    "explain": ".catalog.explaining.api",
    "move": ".catalog.updates.relocation",
    "relabel": ".pipelines.relabel.job",
    "retire": ".catalog.updates.relocation",
    "score": ".pipelines.score.job",
    "score_dataset": ".pipelines.score.dataset",
    "search": ".catalog.search.api",
    "similar": ".catalog.search.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
