"""Rebuilding everything that ships: calibration, saliency decoder, heads, fault detectors and label prompts."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import yaml

from ...archive.decoding.decode import decode
from ...archive.decoding.photo import View
from ...archive.sources.listing import Listed
from ...archive.storage import canonical, store_for
from ...catalog.duplicates.splits import deal, families
from ...errors import PhotorayError
from ...models import metrics
from ...models.cards import EncoderCard
from ...models.encoder.calibration import calibrate
from ...models.encoder.checkpoint import SIDE, WIDTH
from ...models.encoder.text import embed_texts
from ...models.model import CARD_FILE, Model
from ...models.runtime.cpu import cache_folder
from ...models.vocabulary import SHIPPED_VOCABULARY, build_label_set, parse_vocabulary
from ...stages import presets
from ...stages.config import Config
from ...stages.pipeline import Pipeline
from ...stages.stored_models import load_model, save_model
from ..loop.runner import Runner
from ..ratings.encoded import VECTOR_NAMES, encode, part
from ..ratings.fixations import Fixations, read_fixations
from ..ratings.ratings import Ratings, RatingsFile, read_ratings
from .augmentations import COPIES, encode_augmentations
from .faults import FAULTS_FILE, KINDS, Faults, fit_faults
from .fitting import APPEAL, CRAFT, HeadRecipe, Preferences
from .gaze import train_decoder
from .taste import held_out_predictions

log = logging.getLogger(__name__)
_CALIBRATION_PHOTOS = 96
_APPEAL_PROMPTS = Path(__file__).with_name("appeal.yaml")
Features = dict[str, np.ndarray]


def preferences_of(features: Features, lead: float, **special_leads: float) -> Preferences:
    """A photo should lead its mildest copy by `lead` SDs, and its worst by twice that."""
    leads = np.resize(
        [special_leads.get(fault.replace("-", "_"), lead) for fault in COPIES], len(features["strengths"])
    )
    return Preferences(
        features["differences"], leads * (1 + features["strengths"]), features["blanks"], features["jitter"]
    )


def quality_recipe(features: Features) -> HeadRecipe:
    preferences = preferences_of(features, 0.3, blown_out=0.65)
    return HeadRecipe("quality", [CRAFT], [], preferences=preferences, caution=3, firmness=0.2, steadiness=30)


def aesthetics_recipe(features: Features, quality: Model) -> HeadRecipe:
    """It leans on words and on quality more than OASIS asks, since its photos are all competent stock pictures."""
    words = list(features["directions"])
    return HeadRecipe(
        "aesthetics",
        [APPEAL],
        priors=[*words, quality.weights["mean.weight"].ravel()],
        preferences=preferences_of(features, 0.25, blown_out=0.3, dark=0.45),
        spread_priors=words,
        caution=3,
        lean=(0.06, 0.02, 0.05),
        firmness=0.25,
        steadiness=12,
    )


def faults_of(features: Features, runner: Runner) -> Faults:
    """A blank frame counts as one more damaged copy of a photo."""
    photos, blanks = features["originals"], features["blanks"]
    copies = photos[:, None] - features["differences"].reshape(len(photos), len(COPIES), -1)
    copies = np.concatenate([copies, blanks[np.arange(len(photos)) * len(blanks) // len(photos), None]], axis=1)
    kinds = np.tile([KINDS.index(kind) for kind in (*COPIES, "blank")], len(photos))
    sound = np.vstack([features["OASIS"], features["CLIVE"], photos])
    return fit_faults(sound, photos.repeat(len(COPIES) + 1, 0), copies.reshape(len(kinds), -1), kinds, runner)


def rated_sets(data: str) -> dict[str, Ratings]:
    """OASIS and CLIVE without their test splits."""
    files = {
        "OASIS": RatingsFile(f"{data}/oasis/ratings.csv", f"{data}/oasis/images"),
        "CLIVE": RatingsFile(f"{data}/clive/ratings.csv", f"{data}/clive/images", scale=(0, 100)),
    }
    everything = {name: read_ratings(file) for name, file in files.items()}
    return {name: ratings.take(ratings.split != "test") for name, ratings in everything.items()}


def _text_directions() -> np.ndarray:
    """What words alone say about appeal. Unlike any one set of ratings, this holds for every kind of photo."""
    directions = []
    for pairs in yaml.safe_load(_APPEAL_PROMPTS.read_text()).values():
        good, bad = (embed_texts(side) for side in zip(*pairs, strict=True))
        directions.append(np.pad((good - bad).mean(0), (0, WIDTH * (len(VECTOR_NAMES) - 1))))
    return np.stack(directions)


def _train_encoder(photos: Sequence[Listed], fixations: Fixations, runner: Runner) -> Model:
    log.info("Calibrating int8 and token merging.")
    view = View(SIDE)
    pixels = bytearray().join(decode(photo.read(), [view]).pixels[view] for photo in photos[:_CALIBRATION_PHOTOS])
    statistics = calibrate(np.frombuffer(pixels, np.uint8).reshape(-1, SIDE, SIDE, 3))
    log.info("Training the saliency decoder.")
    weights, state = train_decoder(fixations, {f"calibration.{k}": v for k, v in statistics.items()}, runner)
    return Model(EncoderCard(provenance={"data": "OSIE, train split", "best_epoch": state.best_epoch}), weights)


def _encode_all(
    rated: dict[str, Ratings], photos: Sequence[Listed], pipeline: Pipeline, random: np.random.Generator
) -> Features:
    features = {"directions": _text_directions()}
    for name, ratings in rated.items():
        features[name], errors = encode(list(ratings.photos), pipeline)
        if errors:
            raise PhotorayError(f"{len(errors)} photos of {name} cannot be read. Copy the data again.")
    log.info("Encoding damaged copies and blank frames.")
    return features | encode_augmentations(photos, pipeline, random)


def _cached(encoder: Model, compute: Callable[[], Features]) -> Features:
    path = cache_folder() / f"shipped-features-{encoder.fingerprint}.safetensors"
    if not path.exists():
        store_for(str(path)).write(str(path), safetensors.numpy.save(compute()))
    return safetensors.numpy.load_file(path)


def cross_validate(recipe: HeadRecipe, ratings: Ratings, vectors: np.ndarray, deals: int = 3) -> dict[str, float]:
    """Mean SRCC over several deals of five folds, each of which keeps themes together."""
    family, figures = families(part(vectors, "scene_vector"), ratings.group), []
    for seed in range(deals):
        predicted = held_out_predictions(recipe, ratings, vectors, deal(family, [1] * 5, seed))
        figures.append([metrics.srcc(predicted[0], ratings.mean), metrics.srcc(predicted[1], ratings.spread)])
    named = zip(("mean_srcc", "spread_srcc"), np.mean(figures, 0).round(3).tolist(), strict=True)
    return {name: value for name, value in named if np.isfinite(value)}


def _fit(recipe: HeadRecipe, ratings: Ratings, vectors: np.ndarray, source: str, runner: Runner) -> Model:
    log.info("Training the %s head.", recipe.kind)
    provenance: dict[str, Any] = {"data": f"{source}, train and validation splits"}
    provenance |= cross_validate(recipe, ratings, vectors)
    if recipe.kind == "aesthetics":
        embedding, scene, gaze, texture = recipe.emphases[0]
        one_stream = replace(recipe, emphases=[(embedding, math.hypot(scene, gaze), 0, texture)])
        provenance["without_saliency_stream"] = cross_validate(one_stream, ratings, vectors)
    return replace(recipe, runner=runner).fit(vectors, np.arange(len(ratings)), ratings, provenance)


def rebuild_shipped(data: str, out: str, runner: Runner) -> dict[str, dict[str, Any]]:
    """Writes a model folder per stage under `out`, and returns the provenance of those it trained.

    An encoder already in `out` is kept and its features are cached, so that changing a head takes minutes.
    """
    data, out, random = canonical(data), canonical(out), np.random.default_rng(0)
    rated, fixations = rated_sets(data), read_fixations(f"{data}/osie/fixations.csv", f"{data}/osie/images")
    photos = [photo for ratings in rated.values() for photo in ratings.photos[ratings.split == "train"]]
    photos += [gaze.photo for gaze in fixations.part("train")]
    photos = [photos[index] for index in random.permutation(len(photos))]

    with runner.session():
        if not store_for(out).stat(f"{out}/encoder/{CARD_FILE}"):
            save_model(_train_encoder(photos, fixations, runner), f"{out}/encoder")
        encoder = load_model(f"{out}/encoder")
        features = _cached(
            encoder, lambda: _encode_all(rated, photos, presets.encoding(Config({"encoder": encoder})), random)
        )
        quality = _fit(quality_recipe(features), rated["CLIVE"], features["CLIVE"], "CLIVE", runner)
        recipe = aesthetics_recipe(features, quality)
        heads = {"quality": quality, "aesthetics": _fit(recipe, rated["OASIS"], features["OASIS"], "OASIS", runner)}
        faults = faults_of(features, runner)
    for stage, model in heads.items():
        save_model(model, f"{out}/{stage}")

    store_for(out).write(f"{out}/{FAULTS_FILE}", safetensors.numpy.save(faults.pack()))
    for column, labels in parse_vocabulary("the shipped vocabulary", SHIPPED_VOCABULARY.read_text()).items():
        save_model(build_label_set(column, labels), f"{out}/{column}")
    return {stage: model.card.provenance for stage, model in ({"encoder": encoder} | heads).items()}
