"""From a question's words to what should be measured."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from ..labels.colour import COLOURS
from .claims import (
    FLAW_TOPICS,
    Claim,
    claim_in,
    claimed_count,
    claims_about_flaws,
    class_pattern,
    default_claim,
    is_yes_or_no,
    offers_a_choice,
)
from .classifier import topic_classifier
from .mentions import Mention, aspect_in, mentions_in
from .topics import MeasuredTopic, plain, says, topics
from .wording import MAIN_OBJECT, wording

_OF_AN_OBJECT = {"tone": "object_colour", "light": "object_light", "exposure": "object_light"}
_OF_THE_PICTURE = {"object_colour": "tone", "object_light": "light"}
_ABOUT_OBJECTS = ("presence", "count", "position", "sharpness", "composition", "crop", *_OF_AN_OBJECT, *_OF_THE_PICTURE)
# All that a question like "was this photo taken in winter?" holds beside the class's name.
_FILLERS = re.compile(
    r"\b(?:is|was|are|does|do|did|would|you|say|call|think|it|this|that|there|an?|any|the|or|of|in|at|on|as|like|one|photo|"
    r"shot|scene|taken|shows?|looks?|feels?|seems?|here|have|has|count|photography)\b|\W"
)
_DOING_SOMETHING = r"(?!\w*thing|showing|appearing|building|dining|parking)\w{3,}ing|with|wear|holds?|asleep"
_ASKING_ADVICE = "how (?:do|can|could|should|would|to)|fix|avoid|prevent|reduce|rid|do about|should i"
_UNSURE = "The question was not understood. Try other words."


class Declined(Exception):
    """There is no measured answer. The message says why."""


@dataclass(frozen=True)
class Question:
    topic: str  # one of `topics.yaml`, or a user's label set
    is_yes_or_no: bool = False
    claim: Claim | None = None  # a yes-or-no question has none if it asks about something that is not measured
    mentions: Sequence[Mention] = ()
    wants_all: bool = False  # of the mentioned objects, as in "a dog and a cat"
    wants_advice: bool = False
    aspect: str | None = None


class Understanding:
    """`labels` holds each label's classes. `object_classes` are the detector's."""

    def __init__(self, labels: Mapping[str, Sequence[str]], object_classes: Collection[str]) -> None:
        self._labels, self._object_classes = labels, object_classes
        self._classify = topic_classifier()

    def __call__(self, question: str) -> Question:
        """Raises `Declined`."""
        text = plain(question)
        topic = self._topic(text)
        mentions = mentions_in(text, self._object_classes) if topic in _ABOUT_OBJECTS else []
        topic = _scoped(topic, text, mentions)
        if topic in ("presence", "count"):
            topic, mentions = self._counted(topic, text, mentions)
        elif topic in _OF_THE_PICTURE and not mentions:
            raise Declined("The detector does not know that kind of object.")
        asked = Question(
            topic,
            mentions=mentions,
            wants_all=says("and", text),
            wants_advice=says(_ASKING_ADVICE, text),
            aspect=aspect_in(text) if topic == "crop" else None,
        )
        return self._with_claim(asked, text)

    def _topic(self, text: str) -> str:
        own_sets = [name for name in self._labels if name not in topics().measured]
        if named := [name for name in own_sets if says(class_pattern(name), text)]:
            return max(named, key=len)
        topic = self._classify(text)
        # A user's classes come first; ours only where the examples have no better idea.
        candidates = own_sets if topic in topics().measured else [*own_sets, *self._labels]
        if label := next((name for name in candidates if self._names_only_classes(text, name)), None):
            return label
        if topic is None or topic in topics().declined:
            raise Declined(topics().declined[topic] if topic else _UNSURE)
        return topic

    def _names_only_classes(self, text: str, label: str) -> bool:
        names = "|".join(map(class_pattern, sorted(self._labels[label], key=len, reverse=True)))
        rest, found = re.subn(rf"\b(?:{names})(?!\w)", " ", text)
        return bool(found) and not _FILLERS.sub("", rest)

    def _counted(self, topic: str, text: str, mentions: list[Mention]) -> tuple[str, list[Mention]]:
        things = [mention for mention in mentions if MAIN_OBJECT not in mention.classes]
        if not things:
            if topic == "count" and says("objects|things|items", text):
                return topic, []
            if topic == "presence" and self._claim(text, "subject"):
                return "subject", []
            raise Declined("The detector does not know that kind of object.")
        is_related = len({thing.classes for thing in things}) > 1 and not says("and|or", text)
        if is_related or says(_DOING_SOMETHING, text):
            raise Declined("Objects are found and counted, but not what they do or how they stand to each other.")
        return topic, things

    def _with_claim(self, question: Question, text: str) -> Question:
        form, topic = is_yes_or_no(text), _described(question.topic)
        if question.topic in (*FLAW_TOPICS, "flaws") and len(claims := claims_about_flaws(text)) > 1:
            senses = {claim.denied for claim in claims.values()}
            if form is False or len(senses) > 1:
                return replace(question, topic="flaws")
            joined = Claim(frozenset().union(*(claim.findings for claim in claims.values())), senses.pop())
            return replace(question, topic="flaws", is_yes_or_no=True, claim=joined)
        if form is False or offers_a_choice(text, topic, self._classes(question.topic)):
            return question
        # "Is it a night shot?" may be taken for a genre, though night is a technique.
        others = [name for name in self._labels if question.topic in self._labels and name != question.topic]
        for name in (question.topic, *others):
            if claim := self._claim(text, name, with_verdicts=name == question.topic):
                return replace(question, topic=name, is_yes_or_no=True, claim=claim)
        if not form or topic.open:
            return question
        return replace(question, is_yes_or_no=True, claim=default_claim(text, topic))

    def _classes(self, topic: str) -> Sequence[str]:
        return COLOURS if topic == "object_colour" else self._labels.get(topic, ())

    def _claim(self, text: str, topic: str, with_verdicts: bool = True) -> Claim | None:
        if topic == "count":
            return claimed_count(text)
        described, classes = _described(topic), self._classes(topic)
        if topic in self._labels:  # a user's vocabulary may have replaced the classes that the words are for
            known = {key: words for key, words in described.claims.items() if set(key.split("|")) & set(classes)}
            described = described.model_copy(update={"claims": known})
        return claim_in(text, described if with_verdicts else MeasuredTopic(claims=described.claims), classes)


def _described(topic: str) -> MeasuredTopic:
    return topics().measured.get(topic, MeasuredTopic())


def _scoped(topic: str, text: str, mentions: Sequence[Mention]) -> str:
    """Whether a question is about the picture or an object depends on what it names, more than on its meaning."""
    if topic == "composition" and any(MAIN_OBJECT not in mention.classes for mention in mentions):
        return "position" if says(r"cent\w+|middle|left|right|where", text) else topic
    if mentions and not says(rf"{mentions[0].word} (?:photo|shot|portrait)|(?:photo|shot|portrait) of", text):
        return _OF_AN_OBJECT.get(topic, topic)
    if topic in _OF_THE_PICTURE and not mentions and wording().about_object(text, names_one=False) is False:
        return topic if says("his|her|their", text) else _OF_THE_PICTURE[topic]
    return topic
