"""Training the paper's whole networks, from pixels."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import nn

from ...catalog.duplicates.splits import draw_splits, families, uniformise
from ...catalog.table.table import Table
from ...errors import PhotorayError, UsageError
from ...models import heads, losses, metrics
from ...models.cards import Network, NetworkCard
from ...models.model import Model, shipped
from ...models.networks import build_network, preprocessing_of
from ...models.ridge import chunks
from ...models.runtime.modules import tensors
from ...stages.stored_models import load_model
from ..evaluation.charts import uniformisation_chart
from ..loop.checkpoint import State
from ..loop.destination import Destination
from ..loop.examples import Batch
from ..loop.fit import Job, Task, Tensors
from ..loop.runner import Runner
from ..ratings.encoded import encode_ratings, part, pipeline_for
from ..ratings.fixations import Fixations
from ..ratings.ratings import Ratings, RatingsFile, read_ratings
from .photos import Example, GazeExample, RatedExample, decoded_arrays, decoded_on_ray
from .recipes import Recipe

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NetworkTask(Task):
    spec: Network
    start: Model  # the initial weights, loaded once by the driver so that workers download nothing

    def model(self) -> nn.Module:
        network = build_network(self.spec)
        network.load_state_dict(tensors(self.start))
        return network

    def step(self, model: nn.Module, batch: Tensors) -> Tensors:
        outputs = model(batch["pixels"])
        if self.spec.design == "saliency":
            return {"loss": losses.gaze_loss(outputs["log_gaze"], batch["density"], batch["fixations"])}
        if self.spec.design == "nima":
            loss = losses.earth_movers(outputs["votes"], batch["votes"])
        else:
            loss = losses.squared_errors(
                outputs["aesthetic"], outputs.get("aesthetic_sd"), batch["mean"], batch["spread"]
            )
        return {"loss": loss, "predicted": outputs["aesthetic"], "true": batch["mean"]}

    def metrics(self, outputs: Batch) -> dict[str, float]:
        if "true" not in outputs:
            return {}
        return {
            measure.__name__: measure(outputs["predicted"], outputs["true"]) for measure in (metrics.mae, metrics.srcc)
        }


def _as_model(card: NetworkCard, state: Tensors) -> Model:
    return Model(card, {name: values.contiguous().numpy() for name, values in state.items()})


def _spec(recipe: Recipe, **more: Any) -> Network:
    fields = recipe.model_dump(include={"design", "backbone", "side"})
    return Network(**fields, **preprocessing_of(recipe.backbone), **more)


def initial_task(spec: Network, recipe: Recipe, saliency: Model | None = None) -> NetworkTask:
    torch.manual_seed(recipe.schedule.seed)
    network = build_network(spec, recipe.pretrained)
    if saliency:
        network.get_submodule("body.saliency_stream").load_state_dict(tensors(saliency, "stream."))
    return NetworkTask(spec, _as_model(NetworkCard(network=spec), network.state_dict()))


def _train(
    task: NetworkTask,
    recipe: Recipe,
    train: Sequence[Example],
    validation: Sequence[Example],
    out: Destination,
    runner: Runner,
) -> tuple[Model, State]:
    checkpoints = out.start(recipe, task.start.fingerprint, train, validation)
    with runner.session():
        decoded = decoded_on_ray if runner.on_ray else decoded_arrays
        log.info(
            "Decoding %d pictures, flips included, for training and %d for validation.", len(train), len(validation)
        )
        state = runner.run(
            Job(task, recipe.schedule, decoded(train, recipe.side), decoded(validation, recipe.side), checkpoints)
        )
    provenance = {"recipe": recipe.model_dump(), "examples": len(train), "best": state.history[state.best_epoch - 1]}
    return _as_model(replace(task.start.card, provenance=provenance), state.best), state


def train_saliency_network(fixations: Fixations, recipe: Recipe, out: Destination, runner: Runner) -> State:
    parts = (list(map(GazeExample, fixations.part(name))) for name in ("train", "validation"))
    model, state = _train(initial_task(_spec(recipe), recipe), recipe, next(parts), next(parts), out, runner)
    out.finish(model, fixations.splits(), fixations.left_out)
    return state


def prepare_ratings(file: RatingsFile, table: Table | None) -> Ratings:
    """The ratings of the readable pictures, each in a split. Illustrations get one of their own, which nothing uses."""
    ratings, vectors = encode_ratings(read_ratings(file), pipeline_for(table), table)
    embeddings = chunks(part(vectors, "embedding"), np.arange(len(vectors)))
    drawn = np.concatenate([heads.classify(shipped("medium"), chunk).decide()[0] >= 0 for chunk in embeddings])
    if drawn.any():
        log.info("Leaving out %d illustrations.", drawn.sum())
    left_out = ratings.left_out | {photo.uri: "an illustration" for photo in ratings.photos[drawn]}
    splits = draw_splits(ratings.split, families(part(vectors, "scene_vector"), ratings.group))
    return replace(ratings, split=np.where(drawn, "illustration", splits), left_out=left_out)


def _saliency_start(recipe: Recipe, location: str | None) -> Model | None:
    if recipe.design != "two-stream":
        return None
    if not location:
        raise UsageError("The two-stream network starts from a saliency network. Train one and pass --saliency.")
    model = load_model(location)
    spec = model.card.network if isinstance(model.card, NetworkCard) else None
    if not spec or (spec.design, spec.backbone) != ("saliency", recipe.backbone):
        raise UsageError(f"{location} is not a saliency network on {recipe.backbone}.")
    return model


def check_recipe(recipe: Recipe, command: str, saliency: str | None = None) -> None:
    """Finds what would go wrong before any photo is read."""
    if (right := "saliency" if recipe.design == "saliency" else "aesthetics") != command:
        raise UsageError(f"That recipe is for the {recipe.design} network. Use `photoray train {right}`.")
    _saliency_start(recipe, saliency)
    try:
        with torch.no_grad():
            build_network(_spec(recipe, levels=2)).eval()(torch.zeros(1, recipe.side, recipe.side, 3))
    except (RuntimeError, AssertionError) as error:
        raise UsageError(f"{recipe.backbone} cannot take photos of {recipe.side} pixels: {error}") from error


def require_votes(ratings: Ratings) -> None:
    if not ratings.votes.shape[1]:
        raise PhotorayError("NIMA learns the distribution of votes, and these ratings give only means.")


def train_rating_network(
    ratings: Ratings, recipe: Recipe, saliency: str | None, out: Destination, runner: Runner
) -> State:
    if recipe.design == "nima":
        require_votes(ratings)
    spec = _spec(recipe, spread=bool(np.isfinite(ratings.spread).any()), levels=ratings.votes.shape[1])
    task = initial_task(spec, recipe, _saliency_start(recipe, saliency))
    train, validation = (ratings.take(ratings.split == name) for name in ("train", "validation"))
    rows, flips = np.arange(len(train)), np.zeros(len(train), bool)
    if recipe.most_per_bin:
        rows, flips = uniformise(train.mean, recipe.most_per_bin)
        out.write("uniformisation.png", uniformisation_chart(train.mean, train.mean[rows]))
    held_out = examples_of(validation, np.zeros(len(validation), bool))
    model, state = _train(task, recipe, examples_of(train.take(rows), flips), held_out, out, runner)
    model = model.with_card(scale=ratings.scale)
    out.finish(model, ratings.splits(), ratings.left_out)
    return state


def examples_of(ratings: Ratings, flips: np.ndarray) -> list[RatedExample]:
    return list(
        map(RatedExample, ratings.photos, flips.tolist(), ratings.mean.tolist(), ratings.spread.tolist(), ratings.votes)
    )
