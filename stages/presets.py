"""The lists of stages behind each command."""

import functools
import importlib
import pkgutil
from collections.abc import Sequence

from ..errors import UsageError
from ..models.cards import HeadCard, LabelSetCard, NetworkCard, Pretrained, PretrainedCard
from ..models.model import Model
from . import labels
from .builtin import Label
from .checks import check_names
from .config import Config
from .custom import StageChoices, load_stages, needs_no_code
from .pipeline import Pipeline
from .recorded import Recorded
from .scores.detail import FineDetail, Flaws, TonalRange
from .scores.encoder import SALIENCY, Encoder
from .scores.heads import AESTHETIC, SPREAD, Aesthetics, LabelSet, Quality
from .scores.networks import WholeNetwork
from .stage import Stage
from .stored_models import Location, Locations

LABEL_SETS = ("subject", "genre", "technique", "mood")


def chosen(
    config: Config,
    model: Locations = None,
    vocabulary: Location | None = None,
    stages: StageChoices = (),
    label: bool = False,
    detector: Location | None = None,
    depth: Location | None = None,
) -> tuple[Config, Pipeline]:
    """What the options of `score` and `Scorer` ask for, on top of `config`."""
    config = config.choosing(model, vocabulary, stages)
    config = config.choosing(stages=_embedders(config))
    if label or detector or depth:
        config = config.with_detector(detector, depth)
        return config, labelling(config)
    return config, scoring(config)


def scoring(config: Config) -> Pipeline:
    """`photoray score`."""
    return _with_own_stages([*_scores(config), *_readers(config)], config)


def labelling(config: Config) -> Pipeline:
    """`photoray label`."""
    return _with_own_stages([*_scores(config), *_labels(config.with_detector()), *_readers(config)], config)


def asking(config: Config, with_patches: bool = False) -> Pipeline:
    """`photoray ask`, which runs only the stages that a question needs. A trained answerer also sees patch tokens."""
    config = config.with_detector()
    if not with_patches:
        return stored(config.choosing(stages=_embedders(config)))
    scores, more = _scores(config), _labels(config)
    everything = _with_own_stages([*scores, *more, *_readers(config, with_patches)], config)
    classifying = [stage.name for stage in (*scores, *more) if isinstance(stage, Label)]
    return everything.only(["aesthetics", "quality", *classifying])


def encoding(config: Config, with_patches: bool = False) -> Pipeline:
    """For training, which needs vectors before any head exists."""
    return Pipeline(_encoders(config, with_patches))


def stored(config: Config) -> Pipeline:
    """Every stage that a table with this config has columns for."""
    _check_names(config)
    built_in = [*_scores(config), *(_labels(config) if config.has_detector else ()), *_readers(config)]
    recorded = [stage for stage in config.stages if isinstance(stage, Recorded)]
    return _checked(Pipeline([*built_in, *config.runnable_stages], absent=recorded), config)


@functools.cache
def widest() -> Pipeline:
    """Every built-in stage, for its name and columns. It cannot run."""
    nothing = Pretrained(name="", digest="", side=1, stretch=1, mean=(0, 0, 0), std=(1, 1, 1), labels=())
    any_model = Model(PretrainedCard(kind="detector", pretrained=nothing), {})
    config = Config({"objects": any_model, "depth": any_model})
    return Pipeline([*_scores(config), *_labels(config), *_readers(config)])


def label_stage_names() -> set[str]:
    """The built-in stages that only `photoray label` runs."""
    return widest().steps.keys() - scoring(Config()).steps.keys()


def _readers(config: Config, with_patches: bool = False) -> list[Stage]:
    """The pixel stages behind the scores."""
    return [*_encoders(config, with_patches), FineDetail(), TonalRange()]


def _encoders(config: Config, with_patches: bool = False) -> list[Stage]:
    if network := config.models.get("saliency"):
        return [WholeNetwork("saliency", network, [SALIENCY]), Encoder(config.model("encoder"), False, with_patches)]
    return [Encoder(config.model("encoder"), True, with_patches)]


def _scores(config: Config) -> list[Stage]:
    appeal = config.model("aesthetics")
    is_whole = isinstance(appeal.card, NetworkCard)
    return [
        WholeNetwork("aesthetics", appeal, [AESTHETIC, SPREAD]) if is_whole else Aesthetics(appeal),
        Quality(config.model("quality")),
        Flaws(),
        *(LabelSet(name, config.model(name)) for name in (*LABEL_SETS, *_own_label_sets(config))),
    ]


def _own_label_sets(config: Config) -> list[str]:
    chosen = (name for name, model in config.models.items() if isinstance(model.card, LabelSetCard))
    return [name for name in chosen if name not in LABEL_SETS]


def _labels(config: Config) -> list[Stage]:
    names = (f"{labels.__name__}.{file.name}" for file in pkgutil.iter_modules(labels.__path__))
    stages: list[Stage] = [stage for name in names for stage in importlib.import_module(name).stages(config.models)]
    return sorted(stages, key=lambda stage: stage.view is not None)  # labels come before their measurements


def _with_own_stages(built_in: Sequence[Stage], config: Config) -> Pipeline:
    _check_names(config)
    return _checked(Pipeline([*built_in, *config.runnable_stages, *load_stages(_embedders(config))]), config)


def _embedders(config: Config) -> list[str]:
    """A head that was trained on a named model's embedding brings that model along, since it needs no code."""
    present = {stage.name for stage in config.runnable_stages}
    cards = (card for card in _heads_on_own_embeddings(config) if card.inputs[0] not in present)
    options = (card.embedding and card.embedding.stage for card in cards)
    return list(dict.fromkeys(option for option in options if option and needs_no_code(option)))


def _heads_on_own_embeddings(config: Config) -> list[HeadCard]:
    return [model.card for model in config.models.values() if isinstance(model.card, HeadCard) and model.card.embedding]


def _checked(pipeline: Pipeline, config: Config) -> Pipeline:
    for card in _heads_on_own_embeddings(config):
        (embedder,) = pipeline.steps[card.stage].needs
        if card.embedding and embedder.fingerprint != card.embedding.fingerprint:
            raise UsageError(
                f"The {card.stage} model was trained on another version of the stage {embedder.name}. "
                "Train it again, or go back with --model shipped."
            )
    return pipeline


def _check_names(config: Config) -> None:
    label_sets = [LabelSet(name, config.model(name)) for name in _own_label_sets(config)]
    if own := [*label_sets, *config.stages]:
        check_names(own, widest().steps.keys(), widest().schema.names)
