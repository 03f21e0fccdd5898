"""Rebuilding everything that ships: calibration, saliency decoder, heads, fault detectors and label prompts."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import safetensors.numpy

from ...archive.decoding.decode import decode
from ...archive.decoding.photo import View
from ...archive.sources.listing import Listed, Source
from ...archive.storage import canonical, store_for
from ...catalog.duplicates.splits import deal, families
from ...errors import PhotorayError
from ...models import metrics
from ...models.cards import EncoderCard
from ...models.encoder.calibration import calibrate
from ...models.encoder.checkpoint import SIDE
from ...models.model import CARD_FILE, Model
from ...models.runtime.cpu import cache_folder
from ...models.vocabulary import SHIPPED_VOCABULARY, build_label_set, parse_vocabulary
from ...stages import presets
from ...stages.config import Config
from ...stages.pipeline import Pipeline
from ...stages.stored_models import OPEN, load_model, save_model
from ..loop.runner import Runner
from ..ratings.encoded import encode, part
from ..ratings.fixations import Fixations, read_fixations
from ..ratings.ratings import Ratings, RatingsFile, read_ratings
from .appeal import AppealRecipe, quality_direction
from .augmentations import COPIES, encode_camera_jitter, encode_damage, encode_jitter
from .faults import FAULTS_FILE, KINDS, Faults, fit_faults
from .fitting import Recipe
from .gaze import train_decoder
from .priors import prompt_directions, read_teacher
from .quality import fit_quality, quality_ratings
from .taste import held_out_predictions

log = logging.getLogger(__name__)
_CALIBRATION_PHOTOS = 96
_UNRATED = ("CLIVE", "OSIE")  # nobody rated their appeal, and their terms allow any use
_JITTER_PHOTOS = 100  # of each of those
_FEATURES_VERSION = 3  # raise it with any change to what is cached
Features = dict[str, np.ndarray]


def faults_of(features: Features, runner: Runner) -> Faults:
    """A blank frame counts as one more damaged copy of a photo."""
    photos, copies, blanks = features["originals"], features["copies"], features["blanks"]
    copies = np.concatenate([copies, blanks[np.arange(len(photos)) * len(blanks) // len(photos), None]], axis=1)
    kinds = np.tile([KINDS.index(kind) for kind in (*COPIES, "blank")], len(photos))
    sound = np.vstack([features["OASIS"], features["CLIVE"], photos])
    return fit_faults(sound, photos.repeat(len(COPIES) + 1, 0), copies.reshape(len(kinds), -1), kinds, runner)


def rated_sets(data: str) -> dict[str, Ratings]:
    """OASIS, CLIVE and BIQ2021 without their test splits."""
    oasis = read_ratings(RatingsFile(f"{data}/oasis/ratings.csv", f"{data}/oasis/images"))
    return {"OASIS": oasis.take(oasis.split != "test"), **quality_ratings(data)}


def _train_encoder(photos: Sequence[Listed], fixations: Fixations, runner: Runner) -> Model:
    log.info("Calibrating int8 and token merging.")
    view = View(SIDE)
    pixels = bytearray().join(decode(photo.read(), [view]).pixels[view] for photo in photos[:_CALIBRATION_PHOTOS])
    statistics = calibrate(np.frombuffer(pixels, np.uint8).reshape(-1, SIDE, SIDE, 3))
    log.info("Training the saliency decoder.")
    weights, state = train_decoder(fixations, {f"calibration.{k}": v for k, v in statistics.items()}, runner)
    return Model(EncoderCard(provenance={"data": "OSIE, train split", "best_epoch": state.best_epoch}), weights)


def _encode(name: str, photos: Sequence[Listed], pipeline: Pipeline) -> np.ndarray:
    vectors, errors = encode(list(photos), pipeline)
    if errors:
        raise PhotorayError(f"{len(errors)} photos of {name} cannot be read. Copy the data again.")
    return vectors


def _encode_all(
    collections: dict[str, list[Listed]], photos: Sequence[Listed], pipeline: Pipeline, random: np.random.Generator
) -> Features:
    features = {name: _encode(name, own, pipeline) for name, own in collections.items()}
    log.info("Encoding damaged copies and blank frames, and comparing runtimes.")
    repeated = [photo for name in _UNRATED for photo in collections[name][:_JITTER_PHOTOS]]
    features["unrated_jitter"] = encode_jitter(repeated, pipeline)
    features["camera_jitter"] = encode_camera_jitter(collections["scenes"], pipeline)
    return features | encode_damage(photos, pipeline, random)


def _cached(encoder: Model, compute: Callable[[], Features]) -> Features:
    path = cache_folder() / f"shipped-features-{_FEATURES_VERSION}-{encoder.fingerprint}.safetensors"
    if not path.exists():
        store_for(str(path)).write(str(path), safetensors.numpy.save(compute()))
    return safetensors.numpy.load_file(path)


def cross_validate(recipe: Recipe, ratings: Ratings, vectors: np.ndarray, deals: int = 3) -> dict[str, float]:
    """Mean SRCC over several deals of five folds, each of which keeps themes together."""
    family, figures = families(part(vectors, "scene_vector"), ratings.group), []
    for seed in range(deals):
        predicted = held_out_predictions(recipe, ratings, vectors, deal(family, [1] * 5, seed))
        figures.append([metrics.srcc(predicted[0], ratings.mean), metrics.srcc(predicted[1], ratings.spread)])
    named = zip(("mean_srcc", "spread_srcc"), np.mean(figures, 0).round(3).tolist(), strict=True)
    return {name: value for name, value in named if np.isfinite(value)}


def appeal_heads(
    features: Features, rated: dict[str, Ratings], directions: Features, faults: Faults
) -> dict[str, Model]:
    """By folder. `directions` are the teacher's and the prompts'. The open head is given nothing of OASIS."""
    log.info("Training the appeal heads.")
    small, camera = features["unrated_jitter"], features["camera_jitter"]
    recipe = AppealRecipe(
        directions | {"quality": quality_direction(features["CLIVE"], rated["CLIVE"])},
        unrated=np.vstack([features[name] for name in _UNRATED]).astype(np.float32),
        # The few full-size photos count as much as all the small ones.
        jitter=np.vstack([small, camera.repeat(len(small) // len(camera), axis=0)]).astype(np.float32),
        faults=faults,
    )
    open_data = "the EVA teacher, text prompts, CLIVE and OSIE's photos; no test split"
    open_head = recipe.fit_without_ratings({"data": open_data})

    ratings, vectors = rated["OASIS"], features["OASIS"]
    embedding, scene, gaze, texture = recipe.emphasis
    one_stream = replace(recipe, emphasis=(embedding, math.hypot(scene, gaze), 0, texture))
    provenance = {
        "data": f"OASIS, {open_data}",
        **cross_validate(recipe, ratings, vectors),
        "without_saliency_stream": cross_validate(one_stream, ratings, vectors),
    }
    return {"aesthetics": recipe.fit(vectors, np.arange(len(ratings)), ratings, provenance), OPEN: open_head}


def photos_by_collection(rated: dict[str, Ratings], fixations: Fixations) -> dict[str, list[Listed]]:
    """By collection, without the test splits."""
    collections = {name: list(ratings.photos) for name, ratings in rated.items()}
    return collections | {"OSIE": [gaze.photo for gaze in fixations.gazes if gaze.split != "test"]}


def rebuild_shipped(data: str, out: str, runner: Runner) -> dict[str, dict[str, Any]]:
    """Writes a folder for each model under `out`, and returns the provenance of those it trained.

    An encoder already in `out` is kept and its features are cached, so that changing a head takes minutes.
    """
    data, out, random = canonical(data), canonical(out), np.random.default_rng(0)
    teacher = read_teacher(f"{data}/eva_teacher.json")
    rated, fixations = rated_sets(data), read_fixations(f"{data}/osie/fixations.csv", f"{data}/osie/images")
    collections = photos_by_collection(rated, fixations) | {"scenes": list(Source(f"{data}/scenes").photos())}
    photos = [photo for name in ("OASIS", "CLIVE") for photo in rated[name].photos[rated[name].split == "train"]]
    photos += [gaze.photo for gaze in fixations.part("train")]
    photos = [photos[index] for index in random.permutation(len(photos))]

    with runner.session():
        if not store_for(out).stat(f"{out}/encoder/{CARD_FILE}"):
            save_model(_train_encoder(photos, fixations, runner), f"{out}/encoder")
        encoder = load_model(f"{out}/encoder")
        pipeline = presets.encoding(Config({"encoder": encoder}))
        features = _cached(encoder, lambda: _encode_all(collections, photos, pipeline, random))
        packed_faults = faults_of(features, runner).pack()
    faults = Faults.unpack(packed_faults)  # as they are stored, which is how any later head gets them
    heads = appeal_heads(features, rated, {"teacher": teacher} | prompt_directions(), faults)
    log.info("Training the quality head.")
    for_quality = {name: ratings for name, ratings in rated.items() if name != "OASIS"}
    heads["quality"] = fit_quality(for_quality, features, features["unrated_jitter"], faults)
    for folder, model in heads.items():
        save_model(model, f"{out}/{folder}")

    store_for(out).write(f"{out}/{FAULTS_FILE}", safetensors.numpy.save(packed_faults))
    for column, labels in parse_vocabulary("the shipped vocabulary", SHIPPED_VOCABULARY.read_text()).items():
        save_model(build_label_set(column, labels), f"{out}/{column}")
    return {folder: model.card.provenance for folder, model in ({"encoder": encoder} | heads).items()}
