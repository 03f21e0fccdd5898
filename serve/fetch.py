"""Gathering every published weight and tokenizer in one folder, laid out as Hugging Face's cache."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from ..archive.storage import canonical, is_local, store_for
from ..errors import PhotorayError, UsageError
from ..models.encoder.checkpoint import REPOSITORY, checkpoint_folder
from ..models.hub import DEFAULTS, hub_folder
from ..training.networks.recipes import named_recipes

log = logging.getLogger(__name__)


def fetch(location: str, also: Sequence[str] = ()) -> dict[str, int]:
    """Copies the models from this machine's cache, which downloads what it lacks. Gives the bytes of each."""
    if not location.strip() or not is_local(location):
        raise UsageError("Give a folder on a mounted disk.")
    if folders := [name for name in also if Path(name).exists()]:
        raise UsageError(f"{folders[0]} is a folder, which needs no fetching. Give a Hugging Face repository.")
    target = Path(canonical(location))
    sizes = {REPOSITORY: _copy(REPOSITORY, checkpoint_folder(with_text=True), target)}
    sizes |= {name: _copy(name, hub_folder(name), target) for name in (*DEFAULTS, *also)}
    for name in sorted({f"timm/{recipe['backbone']}" for recipe in named_recipes().values()}):
        try:
            snapshot = hub_folder(name, ["model.safetensors"])
        except PhotorayError:
            log.warning("Left out %s, which cannot be downloaded. Its recipes will need --from-scratch.", name)
        else:
            sizes[name] = _copy(name, snapshot, target)
    return sizes


def _copy(name: str, snapshot: Path, target: Path) -> int:
    """As plain files, which any image, volume or archive can hold. The reference that finds them comes last."""
    store, home = store_for(str(target)), target / f"models--{name.replace('/', '--')}"
    files = [file for file in snapshot.iterdir() if file.is_file()]
    for file in files:
        copy = home / "snapshots" / snapshot.name / file.name
        if not copy.exists() or copy.stat().st_size != file.stat().st_size:
            with store.drafting(str(copy)) as draft:
                shutil.copyfile(file, draft)
    store.write(str(home / "refs" / "main"), snapshot.name.encode())
    return sum(file.stat().st_size for file in files)
