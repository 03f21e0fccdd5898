"""Finding a question's topic: kernel ridge regression on the embeddings of example questions."""

import functools
import logging
import random
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy
import xxhash
from filelock import FileLock

from ...errors import PhotorayError
from ..cache import cache_folder
from ..hub import QUESTION_READER, REVISIONS
from .sentences import sentence_encoder
from .topics import plain, read_yaml, topics
from .wording import wording

log = logging.getLogger(__name__)
# Chosen by leaving out each example in turn.
_STEEPNESS, _RIDGE = 2.0, 0.05
# A topic's score is near 1 on its own examples, and near 0 on other topics' and far from all.
_LEAST_SCORE, _LEAST_LEAD = 0.33, 0.15


def examples() -> dict[str, str]:
    """Each example question's topic."""
    words, chance = wording(), random.Random(0)
    listed = read_yaml("examples.yaml")
    templates = dict.fromkeys(words.off_topic.questions, "other")
    for name in ("composition", "tone", "light", "subject", "genre", "technique", "mood", "aesthetic"):
        templates |= dict.fromkeys(words.topics[name].questions, name)
    for name in ("object_colour", "object_light"):
        templates |= dict.fromkeys(words.topics[name].questions, name)
    slots = {"photo": "photo", "this": "this", "colour": "colour"}
    found = {}
    for template, topic in [*templates.items(), *((text, name) for name in listed for text in listed[name])]:
        nouns = ["dog", chance.choice(words.other_things)] if topic.startswith("object_") else ["dog"]
        found |= {_masked(plain(template.format(object=noun, **slots))): topic for noun in nouns}
    return found


@functools.cache
def _nouns() -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(sorted(topics().nouns, key=len, reverse=True))})(?:e?(s))?\b")


def _masked(text: str) -> str:
    return _nouns().sub(r"dog\1", text)


class TopicClassifier:
    """Fitted on first use and kept in the cache, so that `examples.yaml` is all there is to change."""

    def __init__(self, labelled: Mapping[str, str]) -> None:
        self._labelled, self._topics = labelled, sorted(set(labelled.values()))
        recipe = labelled, REVISIONS[QUESTION_READER], _STEEPNESS, _RIDGE
        self.fingerprint = xxhash.xxh3_64_hexdigest(repr(recipe).encode())
        fitted = self._cached()
        self._vectors, self._coefficients = fitted["vectors"], fitted["coefficients"]

    def scores(self, question: str) -> dict[str, float]:
        text = _masked(plain(question))
        similarities = _kernel(self._vectors @ sentence_encoder()(text))
        return dict(zip(self._topics, (similarities @ self._coefficients).tolist(), strict=True))

    def __call__(self, question: str) -> str | None:
        """None when no topic fits, or when an unrelated one fits nearly as well."""
        scores = self.scores(question)
        best = max(scores, key=scores.__getitem__)
        related = topics().related_to(best)
        support = scores[best] + max([0, *(scores[name] for name in related - {best})])
        rival = max(score for name, score in scores.items() if name not in related)
        return best if support >= _LEAST_SCORE and support - rival >= _LEAST_LEAD else None

    def _fit(self) -> dict[str, np.ndarray]:
        log.info("Reading the example questions. They are kept for later runs.")
        vectors = np.stack([sentence_encoder()(text) for text in self._labelled])
        kernel = _kernel(vectors @ vectors.T)
        targets = np.array(list(self._labelled.values()))[:, None] == np.array(self._topics)
        coefficients = np.linalg.solve(kernel + _RIDGE * np.eye(len(kernel)), targets.astype(np.float64))
        return {"vectors": vectors, "coefficients": np.ascontiguousarray(coefficients)}

    def _cached(self) -> dict[str, np.ndarray]:
        path = cache_folder() / f"topics-{self.fingerprint}.safetensors"
        if fitted := _read(path):
            return fitted
        try:
            with FileLock(cache_folder() / "topics.lock"):
                if not (fitted := _read(path)):  # another process may have been first
                    fitted = self._fit()
                    path.write_bytes(safetensors.numpy.save(fitted))
        except OSError as error:
            raise PhotorayError(
                f"Cannot write to {cache_folder()}: {error.strerror}. Set PHOTORAY_CACHE to a writable folder."
            ) from error
        return fitted


def _kernel(cosines: np.ndarray) -> np.ndarray:
    return np.exp(_STEEPNESS * (cosines - 1))


def _read(path: Path) -> dict[str, np.ndarray] | None:
    """None for a file that is absent, half written or damaged."""
    try:
        return safetensors.numpy.load(path.read_bytes())
    except (OSError, safetensors.SafetensorError):
        return None


@functools.cache
def topic_classifier() -> TopicClassifier:
    return TopicClassifier(examples())
