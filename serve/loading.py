"""Loading the models and the table behind the API: the same in a Ray Serve replica and in the command's process."""

import asyncio
import os
from typing import Any

from fastapi import FastAPI

from ..catalog.config import load_config
from ..catalog.search.finder import Finder
from ..models.encoder.checkpoint import checkpoint_folder
from ..stages import presets
from .api import create_app
from .inference import Models
from .served import Served, ServedScorer, in_background
from .settings import Limits, Settings, Tokens


async def load_model(kind: type[Served], settings: Settings) -> Served:
    """A model that has answered once, and from now on follows changes to its files."""
    limits = Limits.from_environment()
    # For the decoders, which give up on a photo once its request has run out of time.
    os.environ["PHOTORAY_DECODE_SECONDS"] = str(limits.request_seconds)
    os.environ["PHOTORAY_MAX_MEGAPIXELS"] = str(limits.max_megapixels)
    model = kind(settings)
    await model.start()
    return model


async def load_api(settings: Settings, heavy: dict[str, Any]) -> FastAPI:
    """`heavy` has the other fields of `Models`. Every route of the result can answer."""
    scorer, finder = await asyncio.gather(load_model(ServedScorer, settings), in_background(_finder, settings.table))
    app = create_app(
        Models(scorer, **heavy),
        finder,
        allow=settings.allow,
        tokens=Tokens.from_environment(),
        limits=Limits.from_environment(),
        same_scores=finder is None or await in_background(_scores_as_table, settings, finder),
    )
    app.state.finder = finder
    return app


async def warm_search(app: FastAPI) -> None:
    """Does what the first search would otherwise do for itself, which takes longer the larger the table."""
    if app.state.finder:
        await in_background(app.state.finder.warm)


def _scores_as_table(settings: Settings, finder: Finder) -> bool:
    """Only `--model` can set them apart, since the server otherwise follows the table."""
    if not settings.model:
        return True
    served, stored = (presets.stored(config) for config in (ServedScorer(settings).config(), load_config(finder.table)))
    return all(served.steps[name].fingerprint == stored.steps[name].fingerprint for name in ("aesthetics", "quality"))


def _finder(table: str | None) -> Finder | None:
    if not table:
        return None
    checkpoint_folder(with_text=True)  # no search should wait for a download
    return Finder(table)
