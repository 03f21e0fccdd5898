"""Readings of fine detail and exposure: what is wrong, why, and what to do about it."""

from collections.abc import Sequence
from dataclasses import replace

from ...models.detail import flaws as measured
from ...models.detail.flaws import FLAWS, Finding
from ...models.questions.understanding import Question
from ..explaining.advice import worded
from .answer import Reading
from .labels import score
from .measuring import Measurements

_NOTHING_WRONG = "no blur, noise, heavy compression, enlargement or bad exposure was measured"
# A picture may be dark or bright, and lose some shadows or highlights, without being badly exposed.
_DIM, _BRIGHT = 70, 160  # median grey levels
_CRUSHED, _CLIPPED = 0.25, 0.05  # shares of the picture


def _findings(photo: Measurements, names: Sequence[str]) -> list[Finding]:
    findings = measured.findings({measured.COLUMN: photo.array(measured.COLUMN)})
    return [findings[name] for name in names]


def _clause(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:].rstrip(".")


def _described(finding: Finding, with_advice: bool) -> str:
    flaw = worded(finding)
    described = f"{flaw.name}: {_clause(flaw.description)} ({_clause(flaw.evidence)})"
    return f"{described}. {flaw.advice.rstrip('.')}" if with_advice else described


def _reading(findings: Sequence[Finding], if_sound: str, with_advice: bool, sound: str = "sound") -> Reading:
    """It is as sure as the most doubtful of the findings."""
    present = [finding for finding in findings if finding.is_present]
    probabilities = {finding.name: finding.confidence for finding in findings}
    worst = max(probabilities.values())
    return Reading(
        ". Also ".join(_described(finding, with_advice) for finding in present) or if_sound,
        min((finding.confidence for finding in present), default=1 - worst),
        frozenset([*(finding.name for finding in present), "flawed" if present else sound]),
        probabilities | {"flawed": worst, sound: 1 - worst},
        is_exclusive=False,
    )


def sharpness(photo: Measurements, question: Question) -> Reading:
    findings = _findings(photo, ("soft", "shaken"))
    return _reading(findings, f"sharp where people look (sharpness {photo['sharpness']:.2f})", question.wants_advice)


def noise(photo: Measurements, question: Question) -> Reading:
    [finding] = _findings(photo, ("noisy",))
    return _reading([finding], f"clean ({_clause(worded(finding).evidence)})", question.wants_advice)


def compression(photo: Measurements, question: Question) -> Reading:
    return _reading(_findings(photo, ("compressed",)), "no heavy JPEG compression shows", question.wants_advice)


def enlargement(photo: Measurements, question: Question) -> Reading:
    return _reading(_findings(photo, ("upscaled",)), "there is no sign of enlargement", question.wants_advice)


def exposure(photo: Measurements, question: Question) -> Reading:
    tones = measured.exposure({measured.COLUMN: photo.array(measured.COLUMN)})
    assert tones
    facts = {
        "dim": tones.median < _DIM,
        "bright": tones.median > _BRIGHT,
        "crushed": tones.black_share > _CRUSHED,
        "clipped": tones.white_share > _CLIPPED,
    }
    if_sound = "mostly dark, but not underexposed" if facts["dim"] else "well exposed"
    if_sound = "mostly bright, but not overexposed" if facts["bright"] else if_sound
    shares = f"{tones.black_share:.0%} black, {tones.white_share:.0%} white"
    if_sound += f" (median grey {tones.median:.0f} of 255; {shares})"
    reading = _reading(_findings(photo, ("dark", "blown")), if_sound, question.wants_advice)
    return replace(reading, found=reading.found | {name for name, holds in facts.items() if holds})


def flaws(photo: Measurements, question: Question) -> Reading:
    return _reading(_findings(photo, FLAWS), _NOTHING_WRONG, question.wants_advice)


def improve(photo: Measurements, _: Question) -> Reading:
    reading = _reading(_findings(photo, FLAWS), f"{_NOTHING_WRONG}, so nothing technical needs mending", True)
    if "sound" in reading.found:
        return replace(reading, text=f"{reading.text}. For a tighter frame, ask for a crop")
    return reading


def why(photo: Measurements, question: Question) -> Reading:
    """The scores come from an embedding, so beyond the measured flaws nothing is known about their reasons."""
    appeal, quality = (score(photo, Question(name)).text for name in ("aesthetic", "quality"))
    reading = flaws(photo, question)
    causes = reading.text if "sound" in reading.found else f"measured as {reading.text}"
    rest = "Appeal also follows subject and style, in ways that are not measured one by one"
    return replace(reading, text=f"{causes}. It is {appeal}, and of {quality}. {rest}")
