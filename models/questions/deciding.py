"""From an answering model's logits to an answer."""

from dataclasses import dataclass

import numpy as np

from ..model import Answering

_SURE_OF_TOPIC = 0.6


@dataclass(frozen=True)
class Decision:
    topic: str | None  # None if the question is outside the model's topics
    ranked: list[tuple[str, float]]  # the topic's answers and their probabilities, best first


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits.astype(np.float64) - logits.max())
    return odds / odds.sum()


def decide(spec: Answering, answers: np.ndarray, topics: np.ndarray) -> Decision:
    """The logits of one question."""
    belief = _softmax(topics)[:-1]
    # Light on an object and light in the picture are nearly one question, so the doubt between them is no doubt.
    kin = np.array(
        [name.removeprefix("object_") == spec.topics[belief.argmax()].removeprefix("object_") for name in spec.topics]
    )
    if belief[kin].sum() < _SURE_OF_TOPIC:
        return Decision(None, [])
    topic = spec.topics[belief.argmax()]
    own = {text: answers[at] for at, (key, text) in enumerate(spec.answers.items()) if key.startswith(f"{topic}/")}
    ranked = sorted(
        zip(own, _softmax(np.array(list(own.values()))).round(4).tolist(), strict=True), key=lambda p: -p[1]
    )
    return Decision(topic, ranked)
