"""The models behind the routes: the table's own unless others are chosen, and replaced while they serve."""

import asyncio
import io
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import xxhash
from PIL import Image

from .. import defaults
from ..archive.storage import canonical, store_for
from ..catalog.asking.asker import Asker, load_answerer
from ..catalog.config import configured_pipeline
from ..catalog.table.table import Table
from ..errors import PhotorayError
from ..models.model import CARD_FILE, WEIGHTS_FILE
from ..models.runtime.choice import choose_runtime
from ..stages.pipeline import SHIPPED, Pipeline, load_model
from ..stages.scorer import Result, Scorer
from .batching import Batcher
from .problems import log
from .schemas import Answered
from .settings import Settings


def version_of(pipeline: Pipeline, *more: str) -> str:
    fingerprints = sorted(stage.fingerprint for stage in pipeline.stages)
    return xxhash.xxh3_64_hexdigest(repr([*fingerprints, *more]).encode())[:12]


def answerers(settings: Settings) -> list[str]:
    """The chosen models that answer questions. Any other replaces a stage."""
    return [location for location in settings.model if location != SHIPPED and load_model(location).card.answering]


def _remembered(settings: Settings) -> Pipeline:
    return configured_pipeline(Table(settings.table)) if settings.table else Pipeline()


def _stamp(settings: Settings) -> object:
    """Changes whenever the choice of models may have, and reads no weights."""
    folders = [canonical(location) for location in settings.model if location != SHIPPED]
    files = [f"{folder}/{name}" for folder in folders for name in (CARD_FILE, WEIGHTS_FILE)]
    files += [canonical(settings.vocabulary)] if settings.vocabulary not in (None, SHIPPED) else []
    table = Table(settings.table) if settings.table else None
    return [store_for(file).stat(file) for file in files], table.settings() if table and table.exists() else {}


def _blank_photo() -> bytes:
    """Running it loads the graphs and starts a decoder before any client waits for them."""
    buffer = io.BytesIO()
    Image.new("RGB", (64, 48)).save(buffer, "JPEG")
    return buffer.getvalue()


Respond = Callable[..., Awaitable[Any]]


class Served(ABC):
    """A request keeps the models that it started with. Old ones are freed with their last request."""

    _respond: Respond  # from the first `refresh` on

    def __init__(self, settings: Settings) -> None:
        self.settings, self.runtime = settings, choose_runtime(settings.precision, settings.device)
        self._stamp = self._version = None

    @abstractmethod
    def choose(self) -> tuple[str, Callable[[], Respond]]:
        """The version of the models that are chosen now, and what loads them."""

    async def __call__(self, *arguments: Any) -> Any:
        return await self._respond(*arguments)

    def refresh(self) -> None:
        if (stamp := _stamp(self.settings)) != self._stamp:
            version, load = self.choose()
            if version != self._version:
                self._version, self._respond = version, load()
                log.info("Serving model %s, %s.", version, self.runtime.name)
            self._stamp = stamp

    async def follow_changes(self) -> None:
        while True:
            await asyncio.sleep(defaults.seconds("REFRESH", 15))
            try:
                await asyncio.to_thread(self.refresh)
            except Exception as error:
                log.warning("Keeping model %s: %s", self._version, error, exc_info=not isinstance(error, PhotorayError))


class ServedScorer(Served):
    def pipeline(self) -> Pipeline:
        others = answerers(self.settings)
        models = [location for location in self.settings.model if location not in others]
        return _remembered(self.settings).choosing(models, self.settings.vocabulary)

    def choose(self) -> tuple[str, Callable[[], Respond]]:
        pipeline, settings, runtime = self.pipeline(), self.settings, self.runtime
        version = version_of(pipeline)

        def load() -> Respond:
            scorer = Scorer(pipeline, None, settings.precision, settings.device, settings.cores)
            scorer.score(_blank_photo())
            batcher = Batcher(scorer, runtime, settings.cores)

            async def score(photo: bytes) -> Result:
                return Result({**await batcher.score(photo), "model_version": version, "precision": runtime.name})

            return score

        return version, load


class ServedLabeller(ServedScorer):
    def pipeline(self) -> Pipeline:
        return super().pipeline().labelling()


class ServedAsker(Served):
    def choose(self) -> tuple[str, Callable[[], Respond]]:
        settings, runtime, model = self.settings, self.runtime, [None, *answerers(self.settings)][-1]
        version = version_of(_remembered(settings).labelling(), load_answerer(model)[0].fingerprint)

        def load() -> Respond:
            asker = Asker(model, settings.table, settings.precision, settings.device, settings.cores)
            asker.ask(_blank_photo(), "How is the light?")
            threads = ThreadPoolExecutor(settings.cores)

            async def ask(photo: bytes, question: str) -> Answered:
                answer = await asyncio.wrap_future(threads.submit(asker.ask, photo, question))
                return Answered(**vars(answer), model_version=version, precision=runtime.name)

            return ask

        return version, load


def heavy_models(settings: Settings) -> dict[str, type[Served]]:
    """Those that were asked for, by the name of their option and route."""
    return {name: kind for name, kind in (("label", ServedLabeller), ("ask", ServedAsker)) if getattr(settings, name)}
