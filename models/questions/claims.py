"""Telling a yes-or-no question from others, and what it claims."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from .topics import MeasuredTopic, says, topics

_OPENING = re.compile(
    r"^(?:(?:so|hey|hi|ok|okay|please|and|but|honestly|technically|overall|be honest|"
    r"quick question|in your opinion)\b\W*)+"
)
_REQUEST = re.compile(r"^(?:(?:can|could|would|will) you (?:please )?|i(?:'d| would)? (?:want|like|need) (?:you )?to )")
_COMMANDS = (
    "tell|describe|explain|give|list|name|rate|score|judge|suggest|recommend|show|count|identify|comment|talk|help|"
    "crop|trim|cut|make|fix|improve|critique|assess|locate|point|summari[sz]e|classify|know|evaluate|review|check"
)
_AUXILIARY = "(?:is|are|was|were|am|do|does|did|has|have|had|can|could|should|would|will|might)(?:n'?t)?|any|anything"
_QUESTION_WORD = "what'?s?|which|how'?s?|why|where'?s?|whereabouts|when|who"
_TAG = re.compile(r",\s*(?:no|right|yes|correct|(?:is|does|was|did|are)(?:n'?t)? (?:it|they|there))$|\s+or not$")
_NEGATION = r"not|no|nobody|without|free (?:of|from)|\w+[ -]free|lacks?|lacking|avoid(?:ed)?|devoid|empty of|absent"
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_MOST_OBJECTS = 1000
FLAW_TOPICS = ("sharpness", "noise", "exposure")


@dataclass(frozen=True)
class Claim:
    """That one of the findings holds, or if `denied`, that none does."""

    findings: frozenset[str]
    denied: bool = False

    def holds(self, found: Collection[str]) -> bool:
        return self.findings.isdisjoint(found) == self.denied


def is_yes_or_no(text: str) -> bool | None:
    """`text` is plain. None for a fragment or a statement ("too dark?"), which is one if it claims something."""
    if says(r"(?:tell|know|check|see|say|wonder\w*)(?: me)? (?:if|whether)", text) or _TAG.search(text):
        return True
    clauses = [_OPENING.sub("", clause.strip()) for clause in re.split(r"[,;.?!]\s|:\s", text)]
    for clause in clauses:
        if re.match(rf"(?:{_COMMANDS}|{_QUESTION_WORD})\b", _REQUEST.sub("", clause)):
            return False
        if re.match(rf"(?:{_AUXILIARY})\b", clause):
            return not says("(?:know|idea) (?:what|which|how|why|where)", clause)
    return False if says(_QUESTION_WORD, text) else None


def claim_in(text: str, topic: MeasuredTopic, classes: Collection[str] = ()) -> Claim | None:
    """What the words claim, if they name a finding or one of the `classes`, or give a verdict."""
    text = _TAG.sub("", text)
    named = _named_findings(text, topic, classes)
    if named and topic.bad:  # "any blur or shake?"
        named = named.union(*(_named_findings(part, topic, classes) for part in text.split(" or ")))
    # "Is the noise acceptable?" names a flaw and claims its absence; "too noisy to be usable" does not.
    is_praised = topic.bad and says(topics().praise, text) and not says("too|so|need|should", text)
    is_blamed = topic.bad and says(topics().blame, text)
    if is_praised and not is_blamed and not (named and named.isdisjoint(topic.bad) and not says("enough", text)):
        return Claim(topic.bad, denied=not says("not", text))
    if named:
        return _as_asked(text, named)
    if is_blamed:
        return _as_asked(text, topic.bad)
    if says(topic.sound, text) or (topic.bad and says(topics().praise, text)):
        return Claim(topic.bad, denied=not says(_NEGATION, text))
    return None


def default_claim(text: str, topic: MeasuredTopic) -> Claim | None:
    return _as_asked(_TAG.sub("", text), {topic.default}) if topic.default else None


def offers_a_choice(text: str, topic: MeasuredTopic, classes: Collection[str] = ()) -> bool:
    """Whether it asks "warm or cold?", which neither yes nor no answers, and not "any blur or shake?"."""
    parts = _TAG.sub("", text).split(" or ")
    if len(parts) == 1 or (says("any|there", text) and not classes):
        return False
    claims = {claim_in(part, topic, classes) for part in parts}
    return len(claims) > 1 and not (topic.default and all(not claim or not claim.denied for claim in claims))


def claims_about_flaws(text: str) -> dict[str, Claim]:
    """By topic, for a question that joins several: "is it sharp and well exposed?"."""
    claims = {}
    for part in re.split(r", | and | or ", text):
        for name in FLAW_TOPICS:
            topic = topics().measured[name]
            is_named = says(topic.sound, part) or _named_findings(part, topic, ())
            if is_named and (claim := claim_in(part, topic)):
                claims[name] = claim
                break
    return claims


def claimed_count(text: str) -> Claim | None:
    """From "more than two", "at least 3", "only one" or "several"."""
    found = re.search(rf"\b(\d{{1,3}}|{'|'.join(_NUMBERS)})\b", text.replace("this one", "this"))
    if not found:
        return _counts(2, _MOST_OBJECTS) if says("several|multiple", text) else None
    number = int(found[1]) if found[1].isdigit() else _NUMBERS.index(found[1])
    if says("at most|no more than|or (?:fewer|less)", text):
        return _counts(0, number)
    if says("at least|or more", text):
        return _counts(number, _MOST_OBJECTS)
    if says("more than|over", text):
        return _counts(number + 1, _MOST_OBJECTS)
    return _counts(0, number - 1) if says("(?:fewer|less) than|under", text) else _counts(number, number)


def class_pattern(name: str) -> str:
    """A user's name for a class or a label set, with any separator between its words, and as a plural."""
    return r"[\W_]+".join(map(re.escape, re.findall(r"[^\W_]+", name.casefold()) or [name])) + "(?:e?s)?"


def _counts(least: int, most: int) -> Claim:
    return Claim(frozenset(map(str, range(least, most + 1))))


def _named_findings(text: str, topic: MeasuredTopic, classes: Iterable[str]) -> frozenset[str]:
    for findings, words in topic.claims.items():
        if says(words, text):
            return frozenset(findings.split("|"))
    named = [name for name in classes if says(class_pattern(name), text)]
    return frozenset([max(named, key=len)] if named else [])


def _as_asked(text: str, findings: Iterable[str]) -> Claim:
    return Claim(frozenset(findings), denied=says(_NEGATION, text))
