"""Readings of the detected objects: which there are, how many, and each one's colour and light."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from ...models.encoder.checkpoint import SALIENCY_SIDE
from ...models.labels.colour import COLOURS
from ...models.labels.object_light import measure_object_light, object_light
from ...models.labels.objects import SURE, Found, by_attention, main_subject
from ...models.questions.mentions import Mention
from ...models.questions.topics import topics
from ...models.questions.understanding import Declined, Question
from ...models.questions.wording import MAIN_OBJECT, NONE, wording
from .answer import PERSON, Reading
from .labels import by_a_person, one_of, probabilities_of
from .measuring import Measurements
from .topics import decided

_PLURALS = {"person": "people", "knife": "knives", "mouse": "mice", "sheep": "sheep", "skis": "pairs of skis"}
_LIGHT = {
    "backlight": "backlit",
    "blown": "almost pure white",
    "side": "brighter on its {side}, as in side light",
    "shadow": "dark, from shadow or its own colour",
    "bright": "bright and evenly lit",
    "even": "evenly lit",
}


def gaze_of(photo: Measurements) -> np.ndarray:
    return photo.array("saliency").reshape(SALIENCY_SIDE, SALIENCY_SIDE)


def size_of(photo: Measurements) -> tuple[int, int]:
    return photo["width"], photo["height"]


def main_object(photo: Measurements) -> Found | None:
    """As the detector named it."""
    return main_subject(photo["objects"], gaze_of(photo), size_of(photo))[0]


def _detected(photo: Measurements) -> list[Found]:
    """With people's corrections of the main object, which are certain."""
    objects, corrections = photo["objects"], photo.corrections
    if not corrections.keys() & {"main_object", "main_colour"}:
        return objects
    main, name = main_object(photo), corrections.get("main_object")
    if main is None and not name:
        return objects
    # Where the detector missed it, the person has named what draws the eye.
    found = main or Found(name="", confidence=1, box=photo["main_box"], colour="", rgb=[], colour_shares=[])
    corrected = found.copy()
    corrected["colour"] = corrections.get("main_colour") or found["colour"]
    if name:
        corrected["name"], corrected["confidence"] = name, 1.0
    return [corrected, *(other for other in objects if other != main)]


def _matching(photo: Measurements, mentions: Sequence[Mention]) -> list[Found]:
    def fits(found: Found, mention: Mention) -> bool:
        return found["name"] in mention.classes and mention.colour in (None, found["colour"])

    return [found for found in _detected(photo) if not mentions or any(fits(found, one) for one in mentions)]


def named_object(photo: Measurements, mention: Mention) -> Found | None:
    """Of several, the one that draws most gaze. None for "the subject", if that is no detected object."""
    if MAIN_OBJECT in mention.classes:
        return next((found for found in _detected(photo) if found["box"] == photo["main_box"]), None)
    matching = _matching(photo, [mention])
    if not matching:
        raise Declined(f"No {mention.word} was found in the photo.")
    ranked = by_attention(matching, gaze_of(photo), size_of(photo))
    return ranked[0][0] if ranked else matching[0]


def is_main(photo: Measurements, found: Found | None) -> bool:
    return found is None or found["box"] == photo["main_box"]


def _counted(objects: Sequence[Found]) -> str:
    def several(name: str) -> str:
        return _PLURALS.get(name) or name + ("es" if name.endswith(("s", "ch", "sh")) else "s")

    counts = Counter(found["name"] for found in objects).most_common()
    return ", ".join(f"{count} {name if count == 1 else several(name)}" for name, count in counts)


def _listed(objects: Sequence[Found]) -> str:
    sure, doubtful = ([found for found in objects if (found["confidence"] >= SURE) == side] for side in (True, False))
    if sure and doubtful:
        return f"{_counted(sure)}, and perhaps also {_counted(doubtful)}"
    return _counted(sure) or f"probably {_counted(doubtful)}"


def _with_source(photo: Measurements, reading: Reading, question: Question) -> Reading:
    """A person's word settles whether the main object is there, but not what else is."""
    name = photo.corrections.get("main_object")
    is_settled = question.mentions and all(name in one.classes and not one.colour for one in question.mentions)
    return replace(reading, source=PERSON) if is_settled else reading


def _refuse_kinds_of_person(question: Question, objects: Sequence[Found]) -> None:
    for mention in question.mentions:
        people = [found for found in objects if found["name"] in mention.classes]
        if people and mention.word in topics().kinds_of_person:
            raise Declined(f"The detector found {_listed(people)}, but cannot say more about them.")


def _none_found(mentions: Sequence[Mention]) -> str:
    def name(mention: Mention) -> str:
        noun = min(mention.classes) if len(mention.classes) == 1 else mention.word
        return f"{mention.colour} {noun}" if mention.colour else noun

    return f"no {' or '.join(dict.fromkeys(map(name, mentions))) or 'object that the detector knows'} was detected"


def presence(photo: Measurements, question: Question) -> Reading:
    """Also the list of all objects, for a question that names none."""
    objects = _matching(photo, question.mentions)
    _refuse_kinds_of_person(question, objects)
    groups = [[one] for one in question.mentions] if question.wants_all and question.mentions else [question.mentions]
    if absent := [one for group in groups if not _matching(photo, group) for one in group]:
        return Reading(_none_found(absent), 1.0, frozenset(["false"]))
    if not objects:
        return Reading(_none_found([]), 1.0, frozenset(["false"]))
    confidence = min(max(found["confidence"] for found in _matching(photo, group)) for group in groups)
    return _with_source(
        photo, Reading(_listed(objects), confidence, frozenset(["true"]), {"true": confidence}), question
    )


def count(photo: Measurements, question: Question) -> Reading:
    objects = _matching(photo, question.mentions)
    _refuse_kinds_of_person(question, objects)
    if not objects:
        return Reading(f"0: {_none_found(question.mentions)}", 1.0, frozenset("0"))
    # Each detection is real with its own confidence, which gives every number a probability.
    chances = reduce(np.convolve, ([1 - found["confidence"], found["confidence"]] for found in objects), np.ones(1))
    number = sum(found["confidence"] >= SURE for found in objects) or len(objects)
    is_mixed = len({found["name"] for found in objects}) > 1
    text = f"{number} in all: {_listed(objects)}" if is_mixed else _listed(objects)
    probabilities = {str(at): round(chance, 4) for at, chance in enumerate(chances.tolist())}
    return one_of(str(number), probabilities, lambda other: text if other == str(number) else other)


def colour(photo: Measurements, question: Question) -> Reading:
    found, worded = named_object(photo, question.mentions[0]), wording().topic("object_colour").answer_for
    if "main_colour" in photo.corrections and is_main(photo, found):
        corrected = photo.corrections["main_colour"]
        return by_a_person(corrected or NONE, worded(corrected) if corrected else "no one colour")
    if not found or not found["colour_shares"]:
        raise Declined("The detector found no main object, so its colour was not measured.")
    return one_of(found["colour"], dict(zip(COLOURS, found["colour_shares"], strict=True)), worded)


def light(photo: Measurements, question: Question) -> Reading:
    found = named_object(photo, question.mentions[0])
    box = np.array(found["box"] if found else photo["main_box"]) / (size_of(photo) * 2)
    measured = measure_object_light(photo.array("brightness").reshape(SALIENCY_SIDE, SALIENCY_SIDE), box)
    odds, side = object_light(measured, photo["against_light"]), "left" if measured.left > measured.right else "right"
    reading = one_of(decided(odds)[0], probabilities_of(odds), lambda name: _LIGHT[name].format(side=side))
    figures = f"brightness {measured.own:.0%}"
    if measured.surroundings is not None:
        figures += f", against {measured.surroundings:.0%} around it"
    name = found["name"] if found else "part that draws the eye"
    found_too = {f"from {side}"} if "side" in reading.found else set()
    probabilities = {**reading.probabilities, f"from {side}": reading.probabilities["side"]}
    text = f"the {name} is {reading.text} ({figures})"
    return replace(reading, text=text, found=reading.found | found_too, probabilities=probabilities)
