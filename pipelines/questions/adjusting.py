"""The paper's adjustments: of confidence (AoC), of the distribution of answers (AoDA), the balance and the gate."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.optimize import brentq
from scipy.special import expit, logit

from ...models.labels.odds import Odds

_RANGE, _AIMS, _PHOTOS_PER_CLASS = (0.3, 0.7), (0.45, 0.65), 1000
_CONFIDENT = 0.3
_LARGEST_SHARE = 0.5
GATE = 0.5


@dataclass(frozen=True)
class Adjustment:
    photos: int
    level_before: float  # the mean confidence of the photos given the class
    level_after: float
    threshold_before: float
    threshold_after: float  # both on the scale of the table's confidences
    shift: float  # in log odds

    @property
    def bar(self) -> float:
        """What an adjusted confidence must reach."""
        return _CONFIDENT if self.shift else 0


def _shifted(confidences: np.ndarray, shift: float | np.ndarray) -> np.ndarray:
    return expit(logit(np.clip(confidences, 1e-9, 1 - 1e-9)) + shift)


def adjust_confidence(odds: Odds) -> dict[str, Adjustment]:
    """Shifts each class whose level is outside 0.3–0.7 into that range. It must then reach 0.3 to count."""
    chosen, confidences = odds.decide()
    adjustments = {}
    for index in np.unique(chosen[chosen >= 0]):
        own, threshold = confidences[chosen == index][:_PHOTOS_PER_CLASS], float(odds.thresholds[index])
        level, shift = float(own.mean()), 0.0
        if not _RANGE[0] <= level <= _RANGE[1]:
            aim = _AIMS[level > _RANGE[1]]
            shift = float(brentq(lambda shift, own=own, aim=aim: _shifted(own, shift).mean() - aim, -30, 30))  # pyright: ignore[reportArgumentType]
        after = max(threshold, float(expit(logit(_CONFIDENT) - shift))) if shift else threshold
        figures = level, float(_shifted(own, shift).mean()), threshold, after, shift
        adjustments[odds.classes[index]] = Adjustment(len(own), *(round(figure, 4) for figure in figures))
    return adjustments


def adjusted(odds: Odds, adjustments: Mapping[str, Adjustment]) -> Odds:
    shifts = [adjustments[name].shift if name in adjustments else 0 for name in odds.classes]
    return replace(odds, probabilities=_shifted(odds.probabilities, np.array([*shifts, 0])))


class Sieve:
    """Drops questions, each for one reason. Nothing but `balance` touches the test split."""

    def __init__(self, questions: pa.Table) -> None:
        self._questions = questions
        self.reasons = questions["dropped"].fill_null("").to_numpy().copy()
        self._split, self._topic = (questions[name].to_numpy() for name in ("split", "topic"))

    def _kept(self, splits: Iterable[str] = ("train", "validation")) -> np.ndarray:
        return (self.reasons == "") & np.isin(self._split, list(splits))

    def _thin(self, rows: np.ndarray, keep: int, reason: str) -> None:
        self.reasons[np.random.default_rng(0).permutation(np.flatnonzero(rows))[keep:]] = reason

    def adjust_distribution(self) -> None:
        """An answer is too obvious if the question holds it, or if it is right for over half its topic's questions."""
        answers, labels = self._questions["answers"].combine_chunks(), self._questions["label"].to_numpy()
        confident = pc.greater_equal(answers.flatten().field("confidence"), _CONFIDENT).to_numpy(zero_copy_only=False)
        rivals = np.bincount(pc.list_parent_indices(answers).to_numpy(), confident, len(answers))
        self.reasons[self._kept() & (rivals > 1)] = "controversial"
        words = zip(self._questions["question"].to_pylist(), labels, self._topic, strict=True)
        given_away = np.array([t == "object_colour" and f"the {label}" in q.lower() for q, label, t in words], bool)
        self.reasons[self._kept() & given_away] = "too obvious"
        for topic in np.unique(self._topic):
            rows = self._kept() & (self._topic == topic)
            names, counts = np.unique(labels[rows], return_counts=True)
            if len(counts):
                allowed = int((counts.sum() - counts.max()) * _LARGEST_SHARE / (1 - _LARGEST_SHARE))
                self._thin(rows & (labels == names[counts.argmax()]), allowed, "too obvious")

    def gate(self, embeddings: np.ndarray) -> dict[str, float | None]:
        """Keeps a topic only if a linear model on the embedding gets half of its validation questions right."""
        from sklearn.linear_model import RidgeClassifier

        photo, labels, accuracies = self._questions["image_id"].to_numpy(), self._questions["label"].to_numpy(), {}
        for topic in np.unique(self._topic[self._kept()]):
            train, check = (
                np.flatnonzero(self._kept([s]) & (self._topic == topic))[:20_000] for s in ("train", "validation")
            )
            accuracies[topic] = None
            if len(check) and len(set(labels[train])) > 1:
                baseline = RidgeClassifier(0.1).fit(embeddings[photo[train]].astype(np.float32), labels[train])
                accuracies[topic] = round(
                    float(baseline.score(embeddings[photo[check]].astype(np.float32), labels[check])), 3
                )
            if (accuracies[topic] or 0) < GATE:
                self.reasons[self._kept() & (self._topic == topic)] = "its topic failed the baseline gate"
        return accuracies

    def balance(self) -> None:
        """In each split, as many questions about objects as about the whole picture, subjective ones apart."""
        about_object = self._questions["object"].is_valid().to_numpy()
        from_labels = ~np.isin(self._questions["category"].to_numpy(), ["subjective", "comments"])
        for split in np.unique(self._split):
            kinds = [self._kept([split]) & from_labels & (about_object == kind) for kind in (True, False)]
            if fewer := min(kind.sum() for kind in kinds):
                for kind in kinds:
                    self._thin(kind, fewer, "balancing objects and whole pictures")
