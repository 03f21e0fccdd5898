"""Models against ratings: everything that the two-stream paper reports."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ...catalog.duplicates.splits import uniformise
from ...catalog.queries.matching import report_left_out
from ...errors import PhotorayError
from ...models import metrics
from ...models.runtime.runtime import Precision
from ..ratings.ratings import Ratings
from .charts import error_chart, uniformisation_chart
from .findings import Comparison, Figure, Findings, PairTest, Picture
from .predictions import Candidate, held_out, predict, require_stage
from .report import thumbnail

_MEASURES = {"MAE": metrics.mae, "LCC": metrics.lcc, "SRCC": metrics.srcc}
_EXAMPLES = 12
# The paper's uniformised test set is about a fifth of the size of its training set, with its cap of 1,200.
_MOST_PER_BIN = 260
Predictions = dict[str, np.ndarray]  # model → 2 × photos: the mean, and the spread or NaN


def _figure(measure: metrics.Metric, predicted: np.ndarray, true: np.ndarray, units: np.ndarray) -> Figure:
    known = np.isfinite(predicted) & np.isfinite(true)
    if known.sum() < 3:
        return Figure(np.nan, np.nan, np.nan)
    predicted, true = predicted[known], true[known]
    return Figure(measure(predicted, true), *metrics.bootstrap(lambda i: measure(predicted[i], true[i]), units[known]))


def _compare(
    title: str, predictions: Predictions, true: np.ndarray, photo: np.ndarray, units: np.ndarray
) -> Comparison:
    outputs = list(enumerate(("Mean", "SD")))
    figures = {
        name: {
            f"{output} {m}": _figure(f, values[i], true[i], units)
            for i, output in outputs
            for m, f in _MEASURES.items()
        }
        | {"Accuracy": _figure(metrics.accuracy, values[0], true[0], units)}
        for name, values in predictions.items()
    }
    tests, photo = [], np.unique(photo, return_inverse=True)[1]
    for (i, output), pair in ((o, pair) for o in outputs for pair in combinations(predictions, 2)):
        # A photo and its flip are one observation.
        first, second = (np.bincount(photo, abs(predictions[name][i] - true[i])) / np.bincount(photo) for name in pair)
        if (known := np.isfinite(first + second)).sum() >= 3:
            tests.append(PairTest(output, *pair, *metrics.paired_t_test(first[known], second[known])))
    return Comparison(title, len(photo), figures, tests)


def _run(models: Sequence[Candidate], ratings: Ratings, column: str, precision: Precision, flip: bool) -> Predictions:
    predictions, unreadable = {}, {}
    for model in models:
        values = predictions[model.name] = np.full((2, len(ratings)), np.nan)
        for position, row in predict(model.config, list(ratings.photos), [column, f"{column}_sd"], precision, flip):
            values[:, position] = np.array([row.get(column), row.get(f"{column}_sd")], float)
            if row["error"]:
                unreadable[ratings.photos[position].uri] = row["error"]
    report_left_out(unreadable)
    return predictions


def evaluate_scores(
    models: Sequence[Candidate], ratings: Ratings, data: str, quality: bool, precision: Precision
) -> Findings:
    quality = quality or any("quality" in model.config.models for model in models)
    column, stage = ("quality", "quality") if quality else ("aesthetic", "aesthetics")
    require_stage(models, column, stage)
    ratings = ratings.take(held_out(list(ratings.photos), ratings.split, models))
    natural = _run(models, ratings, column, precision, flip=False)
    readable = np.flatnonzero(np.isfinite(sum(values[0] for values in natural.values())))
    if len(readable) < 3:
        raise PhotorayError("Fewer than three of the test photos can be read.")
    ratings, natural = ratings.take(readable), {name: values[:, readable] for name, values in natural.items()}

    rows, flips = uniformise(ratings.mean, _MOST_PER_BIN)
    uniform = {name: values[:, rows] for name, values in natural.items()}
    for name, values in _run(models, ratings.take(rows[flips]), column, precision, flip=True).items():
        uniform[name][:, flips] = values
    true, everyone = np.stack([ratings.mean, ratings.spread]), np.arange(len(ratings))
    units = np.array([group or photo.uri for group, photo in zip(ratings.group, ratings.photos, strict=True)])
    units = np.unique(units, return_inverse=True)[1] if len(set(units)) >= 10 else everyone
    means = {name: values[0] for name, values in natural.items()}
    return Findings(
        data,
        [
            _compare("Natural", natural, true, everyone, units),
            _compare("Uniformised", uniform, true[:, rows], rows, units[rows]),
        ],
        [
            Picture(error_chart(ratings.mean, means), ["Error by 0.1 of the true mean, on the natural test set"]),
            Picture(uniformisation_chart(ratings.mean, ratings.mean[rows]), ["The two test sets"]),
        ],
        [_examples(ratings, natural)],
    )


def _examples(ratings: Ratings, predictions: Predictions) -> list[Picture]:
    """Photos from across the range, best first."""

    def line(name: str, mean: float, spread: float) -> str:
        return f"{name}: {mean:.2f}" + (f" ± {spread:.2f}" if np.isfinite(spread) else "")

    spaced = np.unique(np.linspace(0, len(ratings) - 1, _EXAMPLES).astype(int))
    return [
        Picture(
            thumbnail(ratings.photos[row]),
            [
                ratings.photos[row].uri.rpartition("/")[2],
                line("People", ratings.mean[row], ratings.spread[row]),
                *(line(name, *values[:, row]) for name, values in predictions.items()),
            ],
        )
        for row in map(int, np.argsort(-ratings.mean)[spaced])
    ]
