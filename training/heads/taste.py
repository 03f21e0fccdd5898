"""A team's own taste: heads fitted on its ratings, starting from the shipped ones."""

import logging
from dataclasses import asdict, dataclass, replace

import numpy as np
import safetensors.numpy

from ...catalog.annotations.correcting import rated_photos
from ...catalog.duplicates.splits import deal, families, follow_families
from ...catalog.table.table import Table
from ...errors import PhotorayError
from ...models import heads, metrics
from ...models.model import SHIPPED_FOLDER, Model, shipped
from ...models.ridge import chunks
from ...stages.stored_models import OPEN
from ..loop.destination import Destination
from ..ratings.encoded import by_name, encode_ratings, part, pipeline_for
from ..ratings.ratings import Ratings
from .faults import FAULTS_FILE, Faults
from .fitting import APPEAL, CRAFT, EMBEDDING_ONLY, HeadRecipe, Kind, Recipe
from .own_embedding import EmbeddingColumn

log = logging.getLogger(__name__)
FEWEST, ENOUGH = 20, 100
_FOLDS = 5
_ONE_FOLD_FROM = 20_000  # so many ratings that one held-out fifth measures as well as five would


@dataclass(frozen=True)
class Agreement:
    srcc: float
    lcc: float
    mae: float

    @classmethod
    def of(cls, predicted: np.ndarray, true: np.ndarray) -> "Agreement":
        return cls(*(round(measure(predicted, true), 4) for measure in (metrics.srcc, metrics.lcc, metrics.mae)))


@dataclass(frozen=True)
class Verdict:
    """The new head, on photos that it was not fitted on, beside the shipped one."""

    ratings: int
    own: Agreement
    shipped: Agreement
    gain: tuple[float, float]  # a 95% interval for the gain in SRCC
    prefers_undamaged: float | None  # the share of the shipped pairs that it orders rightly

    @property
    def is_better(self) -> bool:
        return self.gain[0] > 0


def predict(model: Model, vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Two rows: the mean, and the spread or NaN."""
    parts = (heads.mean_and_spread(model, by_name(chunk, model.card.inputs)) for chunk in chunks(vectors, rows))
    return np.hstack([[mean, mean * np.nan if spread is None else spread] for mean, spread in parts])


def held_out_predictions(recipe: Recipe, ratings: Ratings, vectors: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """As `predict`, each photo by a fit without its fold. Photos of fold -1 are never used; the rest may stay NaN."""
    predicted, folds = np.full((2, len(ratings)), np.nan), np.unique(fold[fold >= 0])
    for held_out in folds[: 1 if len(ratings) >= _ONE_FOLD_FROM else None]:
        model = recipe.fit(vectors, np.flatnonzero((fold >= 0) & (fold != held_out)), ratings, {})
        predicted[:, fold == held_out] = predict(model, vectors, np.flatnonzero(fold == held_out))
    return predicted


def _weights(head: str, output: str = "mean") -> np.ndarray:
    return shipped(head).weights[f"{output}.weight"].ravel()


def taste_recipe(kind: Kind) -> HeadRecipe:
    return HeadRecipe(
        kind,
        emphases=[APPEAL, CRAFT, EMBEDDING_ONLY] if kind == "aesthetics" else [CRAFT, APPEAL, EMBEDDING_ONLY],
        priors=[_weights("aesthetics"), _weights(OPEN), _weights("quality")],
        faults=Faults.unpack(safetensors.numpy.load_file(SHIPPED_FOLDER / FAULTS_FILE)),
        spread_priors=[_weights("aesthetics", "spread")],
    )


def _require_enough(ratings: Ratings) -> np.ndarray:
    rows = np.flatnonzero(ratings.split != "test")
    if len(rows) < FEWEST:
        raise PhotorayError(
            f"{len(rows)} rated photos are too few to learn from. {FEWEST} is the least, and about 300 work well."
        )
    if not np.ptp(ratings.mean[rows]):
        raise PhotorayError("Every photo has the same rating, so there is nothing to learn.")
    return rows


def ratings_in(table: Table, kind: Kind) -> Ratings:
    """Those that people gave in the gallery or through `photoray correct`."""
    given = rated_photos(table, "aesthetic" if kind == "aesthetics" else kind)
    listed, means = np.fromiter(given, object, len(given)), np.array(list(given.values()))
    blank, no_votes = np.full(len(given), "", object), np.zeros((len(given), 0))
    return Ratings(listed, means, means * np.nan, no_votes, blank, blank, (heads.LOWEST, heads.HIGHEST), {})


def train_taste(
    kind: Kind, ratings: Ratings, table: Table | None, out: Destination, embedding: EmbeddingColumn | None = None
) -> Verdict:
    """With an `embedding`, the head reads that column in place of the shipped encoder's vectors."""
    ratings = embedding.covered(ratings) if embedding else ratings
    _require_enough(ratings)
    ratings, vectors = encode_ratings(ratings, pipeline_for(table), table)
    family, fold = families(part(vectors, "scene_vector"), ratings.group), np.full(len(ratings), -1)
    ratings = replace(ratings, split=follow_families(ratings.split, family))
    rows = _require_enough(ratings)
    recipe = HeadRecipe(kind, emphases=[(1,)], priors=[], inputs=(embedding.name,)) if embedding else taste_recipe(kind)
    features = embedding.vectors(ratings) if embedding else vectors
    out.claim(kind)

    fold[rows] = deal(family[rows], [1] * _FOLDS)
    if np.bincount(fold[rows]).max() > len(rows) - FEWEST // 2:
        raise PhotorayError("Nearly all the photos are one group or copies of one picture, so no fit can be checked.")
    own = held_out_predictions(recipe, ratings, features, fold)[0]
    checked = np.flatnonzero(np.isfinite(own))
    own, before, true = own[checked], predict(shipped(kind), vectors, checked)[0], ratings.mean[checked]
    gain = metrics.bootstrap(
        lambda i: metrics.srcc(own[i], true[i]) - metrics.srcc(before[i], true[i]), family[checked], 400
    )

    model = recipe.fit(features, rows, ratings, {})
    # The pairs of photos and spoiled copies ship only as the shipped encoder's vectors.
    faults, weights = recipe.faults, model.weights
    right = faults.share_in_order(weights["mean.weight"].ravel(), weights["faults.amount"]) if faults else None
    verdict = Verdict(len(rows), Agreement.of(own, true), Agreement.of(before, true), gain, right)
    model = model.with_card(provenance=asdict(verdict), embedding=embedding and embedding.card)
    out.finish(model, ratings.splits(), ratings.left_out)
    return verdict
