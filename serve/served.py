"""The models behind the routes: the table's own unless others are chosen, replaced while they serve."""

import asyncio
import io
from dataclasses import dataclass

import xxhash
from PIL import Image

from .. import defaults
from ..archive.storage import canonical, store_for
from ..archive.table.table import Table
from ..errors import PhotorayError
from ..models.model import CARD_FILE, WEIGHTS_FILE
from ..models.runtime.choice import choose_runtime
from ..pipelines.remembered import remembered_lineup
from ..scoring.lineup import SHIPPED, Lineup
from ..scoring.scorer import Result, Scorer
from .batching import Batcher
from .problems import log
from .settings import Settings


def version_of(lineup: Lineup) -> str:
    return xxhash.xxh3_64_hexdigest(repr(sorted(stage.fingerprint for stage in lineup.stages)).encode())[:12]


def lineup_for(settings: Settings) -> Lineup:
    remembered = remembered_lineup(Table(settings.table)) if settings.table else Lineup()
    return remembered.choosing(settings.model, settings.vocabulary)


def _stamp(settings: Settings) -> object:
    """Changes when `lineup_for` may, and reads no weights."""
    folders = [canonical(location) for location in settings.model if location != SHIPPED]
    files = [f"{folder}/{name}" for folder in folders for name in (CARD_FILE, WEIGHTS_FILE)]
    files += [canonical(settings.vocabulary)] if settings.vocabulary not in (None, SHIPPED) else []
    table = Table(settings.table) if settings.table else None
    return [store_for(file).stat(file) for file in files], table.settings() if table and table.exists() else {}


def _blank_photo() -> bytes:
    buffer = io.BytesIO()
    Image.new("RGB", (64, 64)).save(buffer, "JPEG")
    return buffer.getvalue()


@dataclass(frozen=True)
class _Edition:
    version: str
    batcher: Batcher


class ServedScorer:
    """A request keeps the edition that it started with. An old one's decoders end with its last request."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._runtime = settings, choose_runtime(settings.precision, settings.device)
        self._stamp = _stamp(settings)
        self._edition = self._prepare(lineup_for(settings))

    async def score(self, photo: bytes) -> Result:
        edition = self._edition
        result = await edition.batcher.score(photo)
        return Result({**result, "model_version": edition.version, "precision": self._runtime.name})

    async def follow_changes(self) -> None:
        while True:
            await asyncio.sleep(defaults.seconds("REFRESH", 15))
            try:
                await asyncio.to_thread(self.refresh)
            except Exception as error:
                expected = isinstance(error, PhotorayError)
                log.warning("Still serving model %s: %s", self._edition.version, error, exc_info=not expected)

    def refresh(self) -> None:
        if (stamp := _stamp(self._settings)) != self._stamp:
            if version_of(lineup := lineup_for(self._settings)) != self._edition.version:
                self._edition = self._prepare(lineup)
                log.info("Now serving model %s.", self._edition.version)
            self._stamp = stamp

    def _prepare(self, lineup: Lineup) -> _Edition:
        settings = self._settings
        scorer = Scorer(lineup, None, settings.precision, settings.device, settings.cores)
        scorer.score(_blank_photo())  # loads the graphs and starts a decoder before any client waits for them
        return _Edition(version_of(lineup), Batcher(scorer, self._runtime, settings.cores))
