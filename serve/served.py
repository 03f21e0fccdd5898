"""The models behind the routes: the table's own unless others are chosen, and replaced while they serve."""

import asyncio
import io
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import xxhash
from PIL import Image

from .. import defaults
from ..archive.storage import canonical, store_for
from ..catalog.asking.asker import Asker
from ..catalog.config import load_config
from ..catalog.table.table import Table
from ..errors import PhotorayError
from ..models.cards import AnswererCard
from ..models.model import CARD_FILE, WEIGHTS_FILE
from ..models.questions.classifier import topic_classifier
from ..models.runtime.choice import choose_runtime
from ..models.runtime.runtime import Runtime
from ..stages import presets
from ..stages.config import Config
from ..stages.pipeline import Pipeline
from ..stages.scorer import Result, Scorer
from ..stages.stored_models import MODEL_NAMES, SHIPPED, load_model
from .batching import Batcher
from .problems import log
from .schemas import Answered
from .settings import Settings

Respond = Callable[..., Awaitable[Any]]
Value = TypeVar("Value")
_background = ThreadPoolExecutor()  # asyncio would wait for its own threads when the server stops


async def in_background(work: Callable[..., Value], *arguments: object) -> Value:
    return await asyncio.get_running_loop().run_in_executor(_background, work, *arguments)


def version_of(pipeline: Pipeline, *more: str) -> str:
    fingerprints = sorted(step.fingerprint for step in pipeline.steps.values())
    return xxhash.xxh3_64_hexdigest(repr([*fingerprints, *more]).encode())[:12]


def _answerers(settings: Settings) -> list[str]:
    """The chosen models that answer questions. Any other replaces a stage."""
    return [
        location
        for location in settings.model
        if location != SHIPPED and isinstance(load_model(location).card, AnswererCard)
    ]


def _table_config(settings: Settings) -> Config:
    return load_config(Table(settings.table)) if settings.table else Config()


def _stamp(settings: Settings) -> object:
    """Changes whenever the choice of models may have, and reads no weights."""
    folders = [canonical(location) for location in settings.model if location not in MODEL_NAMES]
    files = [f"{folder}/{name}" for folder in folders for name in (CARD_FILE, WEIGHTS_FILE)]
    if settings.vocabulary not in (None, SHIPPED):
        files.append(canonical(settings.vocabulary))
    table = Table(settings.table) if settings.table else None
    return [store_for(file).stat(file) for file in files], table.settings() if table and table.exists() else {}


def _blank_photo() -> bytes:
    """Running it loads the graphs and starts a decoder before any client waits for them."""
    buffer = io.BytesIO()
    Image.new("RGB", (64, 48)).save(buffer, "JPEG")
    return buffer.getvalue()


def _warm_up(scorer: Scorer) -> None:
    """A server whose decoders cannot run must not call itself ready."""
    blank = scorer.load(_blank_photo())
    if blank.error:
        raise PhotorayError(f"A trial photo could not be decoded: {blank.error}.")
    scorer.score_loaded([blank])


class Served(ABC):
    """A request keeps the models that it started with. Old ones are freed with their last request."""

    _respond: Respond  # from the first `refresh` on

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._stamp = self._version = None

    @abstractmethod
    def choose(self) -> tuple[str, Callable[[Runtime], Respond]]:
        """The version of the models that are chosen now, and what loads them."""

    async def __call__(self, *arguments: Any) -> Any:
        return await self._respond(*arguments)

    async def start(self) -> None:
        await in_background(self.refresh)
        self._following = asyncio.create_task(self._follow_changes())

    def refresh(self) -> None:
        if (stamp := _stamp(self.settings)) != self._stamp:
            version, load = self.choose()
            if version != self._version:
                runtime = choose_runtime(self.settings.precision, self.settings.device)
                self._version, self._respond = version, load(runtime)
                log.info("Loaded model %s, %s.", version, runtime.name)
            self._stamp = stamp

    async def _follow_changes(self) -> None:
        while True:
            await asyncio.sleep(defaults.seconds("REFRESH", 15))
            try:
                await in_background(self.refresh)
            except Exception as error:
                log.warning("Keeping model %s: %s", self._version, error, exc_info=not isinstance(error, PhotorayError))


class ServedScorer(Served):
    def config(self) -> Config:
        others = _answerers(self.settings)
        models = [location for location in self.settings.model if location not in others]
        return _table_config(self.settings).choosing(models, self.settings.vocabulary, self.settings.stages)

    def pipeline(self) -> Pipeline:
        config = self.config()
        if (
            self.settings.label and config.runnable_stages
        ):  # those that read a label's columns answer on that route only
            readers = presets.labelling(config).heads_outdated_by(presets.label_stage_names())
            config = config.without_stages([head.name for head in readers])
        return presets.scoring(config)

    def choose(self) -> tuple[str, Callable[[Runtime], Respond]]:
        pipeline, settings = self.pipeline(), self.settings
        version = version_of(pipeline)

        def load(runtime: Runtime) -> Respond:
            scorer = Scorer(pipeline, None, settings.precision, settings.device, settings.cores)
            _warm_up(scorer)
            batcher = Batcher(scorer, runtime, settings.cores)

            async def score(photo: bytes) -> Result:
                return Result({**await batcher.score(photo), "model_version": version, "precision": runtime.name})

            return score

        return version, load


class ServedLabeller(ServedScorer):
    def pipeline(self) -> Pipeline:
        return presets.labelling(self.config())


class ServedAsker(Served):
    def choose(self) -> tuple[str, Callable[[Runtime], Respond]]:
        settings, chosen = self.settings, _answerers(self.settings)
        model = chosen[-1] if chosen else None
        answerer = load_model(model).fingerprint if model else topic_classifier().fingerprint
        version = version_of(presets.asking(_table_config(settings)), answerer, settings.vlm or "")

        def load(runtime: Runtime) -> Respond:
            asker = Asker(model, settings.table, settings.precision, settings.device, settings.cores, settings.vlm)
            asker.warm_up(_blank_photo())
            threads = ThreadPoolExecutor(settings.cores)

            async def ask(photo: bytes, question: str) -> Answered:
                answer = await asyncio.wrap_future(threads.submit(asker.ask, photo, question))
                return Answered(**vars(answer), model_version=version, precision=runtime.name)

            return ask

        return version, load


def heavy_models(settings: Settings) -> dict[str, type[Served]]:
    """Those that were asked for, by the name of their option and route."""
    heavy: dict[str, type[Served]] = {}
    if settings.label:
        heavy["label"] = ServedLabeller
    if settings.ask or settings.vlm or _answerers(settings):
        heavy["ask"] = ServedAsker
    return heavy


def memory_per_core(settings: Settings) -> float:
    """In bytes, when all the served models run on the same cores of a CPU."""
    return presets.scoring(Config()).memory_per_core + len(heavy_models(settings)) * presets.widest().memory_per_core
