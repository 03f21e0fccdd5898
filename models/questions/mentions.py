"""The objects and the aspect ratio that a question names."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from ..labels.colour import COLOURS
from .topics import says, topics
from .wording import MAIN_OBJECT, wording

_RATIO = re.compile(r"\d*\.?\d+\s*(?:[:x×/]|by|to)\s*\d*\.?\d+")
# "The dog's colour" is about the dog, and "the dog's collar" is not.
_PART_OF_IT = r"'s (?!(?:main |dominant )?(?:colour|hue|shade|light|position|fur|coat)|in |on )"


@dataclass(frozen=True)
class Mention:
    word: str
    classes: frozenset[str]  # the detector's that it may mean, or MAIN_OBJECT
    colour: str | None = None  # in "a red car"


def mentions_in(text: str, classes: Collection[str]) -> list[Mention]:
    """In order. `text` is plain, and `classes` are the detector's."""
    if topics().never_detected <= set(classes):
        classes = set(classes) - topics().never_detected
    meanings: dict[str, set[str]] = defaultdict(set)
    for name in classes:
        own = name.casefold()
        for word in (own, *wording().synonyms.get(own, ()), *topics().object_words.get(own, ())):
            meanings[word].add(name)
    if "person" in meanings:
        meanings |= dict.fromkeys(topics().kinds_of_person, meanings["person"])
    meanings |= {word: {MAIN_OBJECT} for word in (MAIN_OBJECT, "main object")}
    nouns = "|".join(map(re.escape, sorted(meanings, key=len, reverse=True)))
    pattern = rf"\b(?:({'|'.join(COLOURS)}) )?({nouns})(e?s)?\b(?!{_PART_OF_IT})"
    return [
        Mention(found[2], frozenset(meanings[found[2]]), found[1])
        for found in re.finditer(pattern, text)
        if found[2] not in COLOURS
        or found[3]
        or says(rf"(?:an|the|this|that) {found[2]}(?! (?:tone|cast|glow|light))", text)
    ]


def aspect_in(text: str) -> str | None:
    if found := _RATIO.search(text):
        return re.sub(r"\s*(?:[:x×/]|by|to)\s*", ":", found[0])
    return next((aspect for aspect, words in topics().aspects.items() if says(words, text)), None)
