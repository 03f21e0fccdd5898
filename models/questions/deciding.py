"""From an answering model's logits to an answer."""

from dataclasses import dataclass

import numpy as np

from ..cards import Answering
from .wording import OBJECT_TOPICS

_OFF_TOPIC = 0.22


@dataclass(frozen=True)
class Decision:
    topic: str | None  # None if the question is outside the model's topics
    ranked: list[tuple[str, float]]  # the topic's answers and their probabilities, best first


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits.astype(np.float64) - logits.max())
    return odds / odds.sum()


def decide(spec: Answering, answers: np.ndarray, topics: np.ndarray, about_object: bool | None) -> Decision:
    """From the logits of one question. Its grammar, where clear, decides whether it is about an object."""
    *on_topic, off_topic = _softmax(topics)
    if off_topic >= _OFF_TOPIC:
        return Decision(None, [])
    belief = dict(zip(spec.topics, on_topic, strict=True))
    for of_object, of_picture in OBJECT_TOPICS.items():
        if of_object in belief and of_picture in belief:
            to_object = belief[of_object] > belief[of_picture] if about_object is None else about_object
            winner, loser = (of_object, of_picture) if to_object else (of_picture, of_object)
            belief[winner] += belief.pop(loser)
    topic = max(belief, key=belief.__getitem__)
    own = {text: answers[at] for at, (key, text) in enumerate(spec.answers.items()) if key.startswith(f"{topic}/")}
    probabilities = _softmax(np.array(list(own.values()))).round(4).tolist()
    return Decision(topic, sorted(zip(own, probabilities, strict=True), key=lambda pair: -pair[1]))
