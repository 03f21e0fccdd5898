"""The default way to answer: understand the question, and read the answer off the measurements."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ...models.questions.classifier import topic_classifier
from ...models.questions.understanding import Declined, Question, Understanding
from ...stages.pipeline import Pipeline
from ...stages.task import PhotoInput
from . import flaws, framing, labels, objects
from .answer import Answer, Reading
from .measuring import Measurements, Measurer
from .topics import labels_in

if TYPE_CHECKING:
    from .archive import Archive


def _sharpness(photo: Measurements, question: Question) -> Reading:
    if question.mentions and not objects.is_main(photo, objects.named_object(photo, question.mentions[0])):
        raise Declined(f"Sharpness is measured where people look most, which is not the {question.mentions[0].word}.")
    return flaws.sharpness(photo, question)


# Any other topic is a label.
_READERS: dict[str, Callable[[Measurements, Question], Reading]] = {
    "aesthetic": labels.score,
    "quality": labels.score,
    "text": labels.text,
    "border": labels.border,
    "medium": labels.medium,
    "flaws": flaws.flaws,
    "why": flaws.why,
    "improve": flaws.improve,
    "sharpness": _sharpness,
    "noise": flaws.noise,
    "exposure": flaws.exposure,
    "compression": flaws.compression,
    "enlargement": flaws.enlargement,
    "objects": objects.presence,
    "presence": objects.presence,
    "count": objects.count,
    "object_colour": objects.colour,
    "object_light": objects.light,
    "position": framing.position,
    "crop": framing.crop,
}


def understanding_for(pipeline: Pipeline) -> Understanding:
    """Of questions about the pipeline's labels and its detector's classes."""
    stages = labels_in(pipeline)
    return Understanding(
        {stage.name: stage.classes[stage.name] for stage in stages},
        pipeline.classes["main_object"],
    )


class MeasuredAnswerer:
    def __init__(self, measurer: Measurer, archive: "Archive | None") -> None:
        self._measurer, self._archive, self._understand = measurer, archive, understanding_for(measurer.pipeline)
        self.version = topic_classifier().fingerprint

    def __call__(self, photo: PhotoInput, text: str) -> Answer:
        """Raises `Declined`."""
        measurements = Measurements(photo, self._measurer, self._archive)
        try:
            question = self._understand(text)
        except Declined:
            measurements.check_photo()
            raise
        reading = _READERS.get(question.topic, labels.label)(measurements, question)
        if not question.is_yes_or_no:
            return reading.answer()
        if question.claim is None:
            raise Declined(f"The measurements cannot say yes or no to that. They say: {reading.text}.")
        return reading.yes_or_no(question.claim)

    def warm_up(self, photo: PhotoInput) -> None:
        """Loads every model now, so that no question waits for one."""
        columns = (name for step in self._measurer.pipeline.pixel_steps for name in step.column_names)
        Measurements(photo, self._measurer, None).batch(*columns)
        self(photo, "How is the light?")

    def close(self) -> None:
        """It holds nothing but the measurer, which is the caller's."""
