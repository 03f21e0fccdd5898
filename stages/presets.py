"""The built-in lists of stages."""

import importlib
import pkgutil
from collections.abc import Mapping

from ..models.model import Model, shipped
from . import labels
from .scores.encoder import SALIENCY, Encoder
from .scores.heads import AESTHETIC, SPREAD, Aesthetics, LabelSet, Quality
from .scores.networks import WholeNetwork
from .stage import Stage

LABEL_SETS = ("subject", "genre", "technique", "mood")


def scoring_stages(models: Mapping[str, Model], with_scores: bool, with_patches: bool) -> list[Stage]:
    def model(name: str) -> Model:
        return models.get(name) or shipped(name)

    stages: list[Stage] = []
    if with_scores:
        appeal = model("aesthetics")
        stages.append(
            WholeNetwork("aesthetics", appeal, [AESTHETIC, SPREAD]) if appeal.card.network else Aesthetics(appeal)
        )
        stages.append(Quality(model("quality")))
        own = [name for name, chosen in models.items() if chosen.card.kind == "labels"]
        stages += [LabelSet(name, model(name)) for name in dict.fromkeys([*LABEL_SETS, *own])]
    if "saliency" in models:
        stages.append(WholeNetwork("saliency", models["saliency"], [SALIENCY]))
    return [*stages, Encoder(model("encoder"), "saliency" not in models, with_patches)]


def label_stages(models: Mapping[str, Model]) -> list[Stage]:
    files = [
        importlib.import_module(f"{labels.__name__}.{file.name}") for file in pkgutil.iter_modules(labels.__path__)
    ]
    stages: list[Stage] = [stage for file in files for stage in file.stages(models)]
    return sorted(stages, key=lambda stage: stage.view is not None)  # labels before their measurements
