"""Rebuilding everything that ships: calibration, saliency decoder, heads, preferences and label prompts."""

import io
import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import yaml
from PIL import Image

from ...archive.decoding.decode import decode
from ...archive.decoding.photo import View
from ...archive.sources.listing import Listed
from ...archive.storage import canonical, store_for
from ...models import metrics
from ...models.damage import FAULTS, blank_frame, damage
from ...models.encoder.calibration import calibrate
from ...models.encoder.checkpoint import SIDE, WIDTH
from ...models.encoder.text import embed_texts
from ...models.model import Card, Model
from ...models.vocabulary import SHIPPED_VOCABULARY, build_labeler, parse_vocabulary
from ...scoring.lineup import Lineup, save_model
from ...scoring.scorer import Scorer
from ..ratings.encoded import VECTOR_NAMES, encode_ratings
from ..ratings.fixations import read_fixations
from ..ratings.ratings import Ratings, RatingsFile, read_ratings
from ..ratings.splits import deal, families
from .gaze import train_decoder
from .heads import APPEAL, CRAFT, PREFERENCES_FILE, HeadRecipe, Preferences
from .runner import Runner
from .taste import held_out_predictions

log = logging.getLogger(__name__)
_CALIBRATION_PHOTOS, _DAMAGED_PHOTOS, _BLANKS, _JITTER_PHOTOS = 96, 500, 160, 1000
_SHIPPED_PAIRS, _SHIPPED_JITTER = 1200, 400
# Overexposure is the hardest fault to learn, since brighter is often better. It gets more copies and a wider lead.
_COPIES = (*FAULTS, "blown-out", "blown-out")
_LEADS = np.array([0.65 if fault == "blown-out" else 0.3 for fault in _COPIES])
_APPEAL_PROMPTS = Path(__file__).with_name("appeal.yaml")


def quality_recipe(preferences: Preferences) -> HeadRecipe:
    return HeadRecipe("quality", [CRAFT], [], preferences, caution=3, firmness=0.2, steadiness=30)


def aesthetics_recipe(preferences: Preferences, directions: Sequence[np.ndarray], quality: Model) -> HeadRecipe:
    """It leans on words and on quality more than OASIS asks, since its photos are all competent stock pictures."""
    priors = [*directions, quality.weights["mean.weight"].ravel()]
    return HeadRecipe(
        "aesthetics",
        [APPEAL],
        priors,
        preferences,
        directions,
        caution=3,
        lean=(0.08, 0.04, 0.08),
        firmness=0.25,
        steadiness=12,
    )


def rated_sets(data: str) -> dict[str, Ratings]:
    """OASIS and CLIVE without their test splits."""
    files = {
        "aesthetics": RatingsFile(f"{data}/oasis/ratings.csv", f"{data}/oasis/images"),
        "quality": RatingsFile(f"{data}/clive/ratings.csv", f"{data}/clive/images", scale=(0, 100)),
    }
    everything = {kind: read_ratings(file) for kind, file in files.items()}
    return {kind: ratings.take(ratings.split != "test") for kind, ratings in everything.items()}


def text_directions() -> list[np.ndarray]:
    """What words alone say about appeal. Unlike any one set of ratings, this holds for every kind of photo."""
    directions = []
    for pairs in yaml.safe_load(_APPEAL_PROMPTS.read_text()).values():
        good, bad = (embed_texts(side) for side in zip(*pairs, strict=True))
        directions.append(np.pad((good - bad).mean(0), (0, WIDTH * (len(VECTOR_NAMES) - 1))))
    return directions


def _vectors(scorer: Scorer, images: Iterable[Image.Image]) -> np.ndarray:
    return np.stack([np.hstack([result[name] for name in VECTOR_NAMES]) for result in scorer.score(images)])


def _open(photo: Listed) -> Image.Image:
    return Image.open(io.BytesIO(photo.read())).convert("RGB")


def measure_jitter(photos: Sequence[Listed], lineup: Lineup) -> np.ndarray:
    """Larger photos are first halved by averaging, which softens them as a reduced JPEG decode does."""
    with Scorer(lineup) as default, Scorer(lineup, precision="full") as exact:
        softened = (image.reduce(2) if min(image.size) >= 600 else image for image in map(_open, photos))
        return _vectors(default, softened) - _vectors(exact, map(_open, photos))


def make_preferences(
    photos: Sequence[Listed], lineup: Lineup, jitter: np.ndarray, random: np.random.Generator
) -> Preferences:
    strengths = random.random((len(photos), len(_COPIES)))

    def photos_and_copies() -> Iterator[Image.Image]:
        for photo, own_strengths in zip(photos, strengths, strict=True):
            image = _open(photo)
            image.thumbnail((512, 512))
            yield image
            yield from (damage(image, *spoil, random) for spoil in zip(_COPIES, own_strengths, strict=True))

    with Scorer(lineup) as scorer:
        vectors = _vectors(scorer, photos_and_copies()).reshape(len(photos), 1 + len(_COPIES), -1)
        blanks = _vectors(scorer, (blank_frame(random) for _ in range(_BLANKS)))
    differences = (vectors[:, :1] - vectors[:, 1:]).reshape(-1, vectors.shape[2])
    return Preferences(differences, (_LEADS * (1 + strengths)).ravel(), blanks, jitter)


def cross_validate(recipe: HeadRecipe, ratings: Ratings, vectors: np.ndarray, deals: int = 3) -> dict[str, float]:
    """Mean SRCC over several deals of five folds, each of which keeps themes together."""
    family, figures = families(vectors[:, :WIDTH], ratings.group), []
    for seed in range(deals):
        predicted = held_out_predictions(recipe, ratings, vectors, deal(family, [1] * 5, seed))
        figures.append([metrics.srcc(predicted[0], ratings.mean), metrics.srcc(predicted[1], ratings.spread)])
    named = zip(("mean_srcc", "spread_srcc"), np.mean(figures, 0).round(3).tolist(), strict=True)
    return {name: value for name, value in named if np.isfinite(value)}


def _fit(recipe: HeadRecipe, ratings: Ratings, source: str, lineup: Lineup, runner: Runner) -> Model:
    ratings, vectors = encode_ratings(ratings, lineup)
    provenance: dict[str, Any] = {"data": f"{source}, train and validation splits"} | cross_validate(
        recipe, ratings, vectors
    )
    if recipe.kind == "aesthetics":
        one_stream = [
            (embedding, math.hypot(scene, gaze), 0, texture) for embedding, scene, gaze, texture in recipe.emphases
        ]
        provenance["without_saliency_stream"] = cross_validate(replace(recipe, emphases=one_stream), ratings, vectors)
    return replace(recipe, runner=runner).fit(vectors, np.arange(len(ratings)), ratings, provenance)


def rebuild_labels(out: str) -> None:
    for column, labels in parse_vocabulary("the shipped vocabulary", SHIPPED_VOCABULARY.read_text()).items():
        save_model(build_labeler(column, labels), f"{out}/{column}")


def rebuild_shipped(data: str, out: str, runner: Runner) -> dict[str, dict[str, Any]]:
    """Writes one model folder per stage under `out`, and returns each trained model's provenance."""
    data, out, random = canonical(data), canonical(out), np.random.default_rng(0)
    rated, fixations = rated_sets(data), read_fixations(f"{data}/osie/fixations.csv", f"{data}/osie/images")
    pool = [photo for ratings in rated.values() for photo in ratings.photos[ratings.split == "train"]]
    pool += [gaze.photo for gaze in fixations.part("train")]
    pool = [pool[index] for index in random.permutation(len(pool))]

    log.info("Embedding the label prompts.")
    rebuild_labels(out)
    directions = text_directions()
    log.info("Calibrating int8 and token merging.")
    view = View(SIDE)
    pixels = bytearray().join(decode(photo.read(), [view]).pixels[view] for photo in pool[:_CALIBRATION_PHOTOS])
    statistics = calibrate(np.frombuffer(pixels, np.uint8).reshape(-1, SIDE, SIDE, 3))

    with runner.session():
        log.info("Training the saliency decoder.")
        weights, state = train_decoder(fixations, {f"calibration.{k}": v for k, v in statistics.items()}, runner)
        provenance = {"data": "OSIE, train split", "best_epoch": state.best_epoch}
        models = {"encoder": Model(Card(kind="saliency", provenance=provenance), weights)}
        lineup = Lineup(dict(models)).only_encoder()
        log.info("Encoding damaged copies and blank frames.")
        jitter = measure_jitter(pool[-_JITTER_PHOTOS:], lineup)
        preferences = make_preferences(pool[:_DAMAGED_PHOTOS], lineup, jitter, random)
        log.info("Training the heads.")
        models["quality"] = _fit(quality_recipe(preferences), rated["quality"], "CLIVE", lineup, runner)
        recipe = aesthetics_recipe(preferences, directions, models["quality"])
        models["aesthetics"] = _fit(recipe, rated["aesthetics"], "OASIS", lineup, runner)

    for stage, model in models.items():
        save_model(model, f"{out}/{stage}")
    few = Preferences(
        preferences.differences[:_SHIPPED_PAIRS],
        preferences.margins[:_SHIPPED_PAIRS],
        preferences.blanks,
        jitter[:_SHIPPED_JITTER],
    )
    store_for(out).write(f"{out}/{PREFERENCES_FILE}", safetensors.numpy.save(few.pack()))
    return {stage: model.card.provenance for stage, model in models.items()}
