"""Answering a question about one photo."""

import os
from typing import TYPE_CHECKING, Self

from PIL import Image

from ...archive.decoding.photo import View
from ...errors import UsageError
from ...models.questions.understanding import Declined
from ...models.runtime.choice import choose_runtime
from ...models.runtime.runtime import Device, Precision
from ...stages.config import Config
from ...stages.stored_models import SHIPPED, Location
from ...stages.task import PhotoInput, task_for
from .answer import Answer, Candidate
from .measured import MeasuredAnswerer
from .measuring import Measurer
from .trained import TrainedAnswerer

if TYPE_CHECKING:
    from ...models.questions.vlm import VisionLanguageModel
    from .archive import Archive

LONGEST_QUESTION = 500
_FOR_VLM = View(1024)


class Asker:
    """Holds the models. Make one and keep it; any thread may call it.

    A `table` supplies stored measurements, corrections and models. A `model` from `photoray train vqa` answers in place
    of the measurements. A `vlm`, any transformers vision-language model, takes the questions that would be declined.
    """

    def __init__(
        self,
        model: Location | None = None,
        table: Location | None = None,
        precision: Precision = "auto",
        device: Device = "auto",
        cores: int | None = None,
        vlm: Location | None = None,
    ) -> None:
        archive = _open(table) if table else None
        self._measurer = Measurer(archive.config if archive else Config(), precision, device, cores)
        if model is None or model == SHIPPED:
            self._answer = MeasuredAnswerer(self._measurer, archive)
        else:
            self._answer = TrainedAnswerer(model, archive, precision, device, cores)
        self.version = self._answer.version
        self._vlm_name = os.fspath(vlm) if vlm else None
        self._vlm = _load_vlm(self._vlm_name, choose_runtime(precision, device).device) if self._vlm_name else None

    def ask(self, photo: PhotoInput, question: str) -> Answer:
        if not 0 < len(question.strip()) <= LONGEST_QUESTION:
            raise UsageError(f"A question must have from 1 to {LONGEST_QUESTION} characters.")
        question = question.encode(errors="replace").decode()  # tokenisers refuse a command line's stray bytes
        try:
            return self._answer(photo, question)
        except Declined as declined:
            reason = str(declined)
        if self._vlm:
            text, confidence = self._vlm(self._picture(photo), question)
            if text:
                return Answer.best_of(Candidate(text, confidence), [], source=f"vlm:{self._vlm_name}")
        return Answer(None, reason=reason)

    def _picture(self, photo: PhotoInput) -> Image.Image:
        """Upright, in sRGB and in its own shape."""
        loaded = self._measurer.decode(task_for(photo), _FOR_VLM)
        assert loaded.photo
        width, height = loaded.photo.facts.width, loaded.photo.facts.height
        scale = min(1, _FOR_VLM.side / max(width, height))
        size = max(1, round(width * scale)), max(1, round(height * scale))
        return Image.fromarray(loaded.pixels(_FOR_VLM)).resize(size, Image.Resampling.BICUBIC)

    def warm_up(self, photo: PhotoInput) -> None:
        """Loads every model by running it on this photo. Otherwise each is loaded when a question first needs it."""
        self._answer.warm_up(photo)

    def close(self) -> None:
        self._answer.close()
        self._measurer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _open(table: Location) -> "Archive":
    from .archive import Archive

    return Archive(os.fspath(table))


def _load_vlm(name: str, device: str) -> "VisionLanguageModel":
    from ...models.questions.vlm import VisionLanguageModel

    return VisionLanguageModel(name, device)
