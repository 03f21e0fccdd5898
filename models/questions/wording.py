"""The words of questions and answers, and finding the object that a question names."""

import functools
import random
import re
from collections.abc import Iterable, Sequence

from pydantic import BaseModel

from .topics import read_yaml

NONE = "none"  # the class of a photo that has none of a label's classes
OBJECT_TOPICS = {"object_colour": "tone", "object_light": "light"}  # and the same question of the whole picture
MAIN_OBJECT = "subject"
_DETERMINER = r"(?:the|this|that|these|those|an?|my|his|her|their|our)"
_POINTED_AT = rf"\b{_DETERMINER}\s+(\w+)"


class Topic(BaseModel, frozen=True, extra="forbid"):
    questions: tuple[str, ...]
    unseen: tuple[str, ...]
    category: str = ""
    answer: str = "{}"
    answers: dict[str, str] = {}  # by class, where `answer` does not fit
    steps: tuple[float, ...] = ()  # the scores at which one of `answers` gives way to the next

    def answer_for(self, label: str) -> str:
        return self.answers.get(label) or self.answer.replace("{}", label)


class Wording(BaseModel, frozen=True, extra="forbid"):
    variants: dict[str, list[str]]
    openings: list[str]
    topics: dict[str, Topic]
    any_label: Topic
    synonyms: dict[str, list[str]]
    other_things: list[str]
    off_topic: Topic

    def topic(self, name: str) -> Topic:
        return self.topics.get(name, self.any_label)

    def word(self, templates: Sequence[str], chance: random.Random, **slots: str) -> str:
        """One of the templates, filled in. `slots` are `object`, a detector's class, and `label`."""
        chosen = {name: chance.choice(words) for name, words in self.variants.items()} | slots
        text, opening = chance.choice(templates).format_map(chosen), chance.choice(self.openings)
        return opening + text[0].lower() + text[1:] if opening else text

    def about_object(self, question: str, names_one: bool) -> bool | None:
        """None if it points at something that is neither a known object nor a word for the picture or its parts."""
        pointed_at = set(re.findall(_POINTED_AT, question.lower()))
        return names_one or (None if pointed_at - self._picture_words else False)

    @functools.cached_property
    def _picture_words(self) -> set[str]:
        templates = [
            text for name, topic in self.topics.items() if name not in OBJECT_TOPICS for text in topic.questions
        ]
        variants = [word + ending for words in self.variants.values() for word in words for ending in ("", "s")]
        return {*re.findall(r"\w+", " ".join(templates).lower()), *variants} - {
            "animal",
            "red",
            "blue",
            "orange",
            "black",
            "white",
        }

    def named_objects(self, question: str, classes: Iterable[str]) -> list[str]:
        """The classes that the first object in a question may be. "Orange" alone is a colour; "the orange" is not."""
        meanings: dict[str, list[str]] = {}
        for name in classes:
            for word in (name, *self.synonyms.get(name, ())):
                meanings.setdefault(word.lower(), []).append(name)
        nouns = "|".join(map(re.escape, sorted(meanings, key=len, reverse=True)))
        # Two words may come between, unless they start another phrase. What follows must not be a second noun.
        between = rf"(?:(?!(?:{_DETERMINER}|of|on|in|is)\b)[\w-]+\s+){{0,2}}?"
        found = re.search(
            rf"\b{_DETERMINER}\s+{between}({nouns})(?:e?s)?\b(?!\s+(?:{nouns}|tone|cast|glow))", question.lower()
        )
        return meanings[found[1]] if found else []


@functools.cache
def wording() -> Wording:
    return Wording(**read_yaml("wording.yaml"))
