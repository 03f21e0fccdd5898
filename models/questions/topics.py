"""The topics that `ask` knows, as `topics.yaml` describes them."""

import functools
import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel


class MeasuredTopic(BaseModel, frozen=True, extra="forbid"):
    claims: dict[str, str] = {}
    bad: frozenset[str] = frozenset()
    sound: str | None = None
    default: str | None = None
    open: bool = False


class Topics(BaseModel, frozen=True, extra="forbid"):
    praise: str
    blame: str
    measured: dict[str, MeasuredTopic]
    declined: dict[str, str]  # the reason to give
    related: list[list[str]]
    object_words: dict[str, list[str]]
    never_detected: set[str]
    kinds_of_person: list[str]
    nouns: list[str]
    aspects: dict[str, str]

    def related_to(self, topic: str) -> set[str]:
        """With the topic itself. All that are declined count as related."""
        groups = [*self.related, list(self.declined)]
        return {topic, *(name for group in groups if topic in group for name in group)}


def read_yaml(name: str) -> Any:
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@functools.cache
def topics() -> Topics:
    return Topics(**read_yaml("topics.yaml"))


def says(words: str | None, text: str) -> bool:
    """Whether the text holds the regular expression as whole words."""
    return bool(words and re.search(rf"\b(?:{words})(?!\w)", text))


def plain(question: str) -> str:
    """In lower case, with one spelling of the commonest words and no closing punctuation."""
    text = " ".join(question.casefold().replace("’", "'").split()).rstrip("?.! ")
    text = re.sub(r"\b(?:picture|pic|image|photograph|snapshot)\b", "photo", text)
    return re.sub(r"\bcolor", "colour", text)
