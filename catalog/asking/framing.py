"""Readings of where things are in the frame, and of crops."""

import numpy as np

from ...errors import UsageError
from ...models.crops import Crop, best_crop, parse_aspect
from ...models.labels.objects import salient_region
from ...models.questions.topics import topics
from ...models.questions.understanding import Declined, Question
from .answer import Candidate, Reading
from .measuring import Measurements
from .objects import gaze_of, named_object, size_of

_OFF_CENTRE = 0.1  # of the picture's side
_HARMLESS = 0.9  # the share of the gaze that a crop must keep
_NOTICEABLE = 0.9  # a crop that keeps more of the area than this is no suggestion


def position(photo: Measurements, question: Question) -> Reading:
    """Of the named object, or else of the spot that draws most gaze."""
    found = named_object(photo, question.mentions[0]) if question.mentions else None
    if found:
        box, confidence = np.array(found["box"]) / (size_of(photo) * 2), found["confidence"]
    else:
        gaze = gaze_of(photo)
        box = salient_region(gaze)
        left, top, right, bottom = (box * len(gaze)).round().astype(int)
        confidence = float(gaze[top:bottom, left:right].sum() / gaze.sum())
    x, y = (box[:2] + box[2:]) / 2
    sides = [
        before if place < 0.5 else after
        for place, before, after in ((y, "top", "bottom"), (x, "left", "right"))
        if abs(place - 0.5) > _OFF_CENTRE
    ]
    where = f"towards the {' '.join(sides)}" if sides else "in the middle"
    what = f"the {found['name']} is" if found else "people look most"
    findings = frozenset(sides or ["middle"])
    text = f"{what} {where}, {x:.0%} across and {y:.0%} down"
    return Reading(text, confidence, findings, dict.fromkeys(findings, confidence), is_exclusive=False)


def crop(photo: Measurements, question: Question) -> Reading:
    """With no ratio asked for, the common one that loses least. As in `explain`, boxes count if the table has them."""
    width, height = size_of(photo)
    objects = photo["objects"] if photo.measurer.config.has_detector or question.mentions else None
    try:
        ratios = {name: parse_aspect(name) for name in ([question.aspect] if question.aspect else topics().aspects)}
    except UsageError as error:
        raise Declined(str(error)) from error
    if not question.aspect:
        own = width / height
        ratios = {name: ratio for name, ratio in ratios.items() if min(ratio / own, own / ratio) < _NOTICEABLE}
    crops = {name: best_crop(gaze_of(photo), (width, height), ratio, objects) for name, ratio in ratios.items()}
    best = max(crops, key=lambda name: (not crops[name].cuts_subject, crops[name].gaze_kept))
    subject = photo.corrections.get("main_object") or crops[best].subject
    others = [Candidate(_worded(name, one, subject), one.gaze_kept) for name, one in crops.items() if name != best]
    kept = crops[best].gaze_kept
    finding = "cuts" if crops[best].cuts_subject else "fits" if kept >= _HARMLESS else "loses"
    probabilities = {"fits": kept} if finding == "fits" else {}
    return Reading(_worded(best, crops[best], subject), kept, frozenset([finding]), probabilities, others=others)


def _worded(aspect: str, crop: Crop, subject: str | None) -> str:
    left, top, right, bottom = crop.box
    text = f"the best {aspect} crop runs from ({left}, {top}) to ({right}, {bottom})"
    text += f" and keeps {crop.gaze_kept:.0%} of the gaze"
    if crop.subject:
        text += f", but cuts the {subject}" if crop.cuts_subject else f", with the whole {subject}"
    return text
