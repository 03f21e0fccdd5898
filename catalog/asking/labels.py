"""Readings of the scores, the labels and the flags."""

from collections.abc import Callable

import numpy as np

from ...models import heads
from ...models.labels.odds import Odds
from ...models.model import shipped
from ...models.questions.understanding import Question
from ...models.questions.wording import NONE, wording
from .answer import PERSON, Candidate, Reading
from .measuring import Measurements
from .topics import SCORE_DOUBT, decided, labels_in, stepped


def probabilities_of(odds: Odds) -> dict[str, float]:
    """Of one photo. "None of them" is left out for a label that always picks a class."""
    *each, of_none = odds.probabilities[0].tolist()
    rounded = {name: round(own, 4) for name, own in zip(odds.classes, each, strict=True)}
    return rounded | ({NONE: round(of_none, 4)} if of_none else {})


def one_of(chosen: str, probabilities: dict[str, float], worded: Callable[[str], str]) -> Reading:
    others = [Candidate(worded(name), own) for name, own in probabilities.items() if name != chosen]
    return Reading(worded(chosen), probabilities.get(chosen, 0.0), frozenset([chosen]), probabilities, others=others)


def by_a_person(finding: str, text: str) -> Reading:
    return Reading(text, 1.0, frozenset([finding]), source=PERSON)


def label(photo: Measurements, question: Question) -> Reading:
    name, worded = question.topic, wording().topic(question.topic).answer_for
    if name in photo.corrections:
        corrected = photo.corrections[name] or NONE
        return by_a_person(corrected, worded(corrected))
    stage = next(stage for stage in labels_in(photo.measurer.pipeline) if stage.name == name)
    probabilities = probabilities_of(stage.odds(photo.batch(name, *stage.inputs)))
    if chosen := photo[name]:
        probabilities[chosen] = photo[f"{name}_confidence"]
    return one_of(chosen or NONE, probabilities, worded)


def score(photo: Measurements, question: Question) -> Reading:
    name, worded = question.topic, wording().topic(question.topic).answer_for
    if (rating := photo.corrections.get(name)) is not None:
        [verdict] = decided(stepped(name, np.array([rating]), doubt=1e-3))
        return by_a_person(verdict, f"{worded(verdict)}, rated {rating:g} out of 10")
    odds = stepped(name, np.array([photo[name]]), SCORE_DOUBT)
    [verdict], figure = decided(odds), f", {photo[name]:.1f} out of 10"
    return one_of(verdict, probabilities_of(odds), lambda other: worded(other) + (figure if other == verdict else ""))


def _flag(photo: Measurements, column: str, probability: Callable[[], float], if_true: str, if_false: str) -> Reading:
    texts = {"true": if_true, "false": if_false}
    if column in photo.corrections:
        finding = "true" if photo.corrections[column] else "false"
        return by_a_person(finding, texts[finding])
    chance = probability()
    return one_of("true" if photo[column] else "false", {"true": chance, "false": 1 - chance}, texts.__getitem__)


def text(photo: Measurements, _: Question) -> Reading:
    found = "there is text, which may be a watermark, a caption or a sign"
    absent = "no text was read, though a watermark without letters would be missed"
    return _flag(photo, "has_text", lambda: photo["text_confidence"], found, absent)


def border(photo: Measurements, _: Question) -> Reading:
    return _flag(
        photo, "has_border", lambda: float(photo["has_border"]), "it has a flat border", "it has no flat border"
    )


def medium(photo: Measurements, _: Question) -> Reading:
    def probability() -> float:
        return float(heads.classify(shipped("medium"), photo.array("embedding")[None]).probabilities[0, 0])

    return _flag(photo, "non_photograph", probability, "a drawing, a diagram or a screenshot", "a photograph")
