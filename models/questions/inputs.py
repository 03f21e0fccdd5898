"""What an answering model is shown of a photo and a question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..cards import Answering
from ..encoder.checkpoint import PATCHES, WIDTH
from ..hub import hub_folder
from ..labels.colour import COLOURS
from ..labels.objects import Found, coverage, shares_of

WORDS, REGIONS = 32, 6
_VECTORS = ("embedding", "scene_vector", "gaze_vector", "texture_vector")
_WHOLE_PICTURE = np.array([*[[0, 0, 1, 1]] * 4, [0, 0, 0.5, 0.5], [0.5, 0, 1, 0.5], [0, 0.5, 0.5, 1], [0.5, 0.5, 1, 1]])
TOKENS = len(_WHOLE_PICTURE) + REGIONS
# A token's role is 0 for padding, then one for each whole-picture token, then these.
REGION, NAMED_REGION = len(_WHOLE_PICTURE) + 1, len(_WHOLE_PICTURE) + 2


def answer_key(topic: str, label: str) -> str:
    return f"{topic}/{label}"


@dataclass(frozen=True)
class Features:
    """One photo: the encoder's four vectors, a token for each quarter, and one for each object."""

    tokens: np.ndarray  # TOKENS × WIDTH
    boxes: np.ndarray  # TOKENS × 4, as shares of the picture
    objects: Sequence[Found]
    evidence: Mapping[str, float]  # what the label stages make of the whole picture, by `answer_key`

    @classmethod
    def of(
        cls,
        encoded: Mapping[str, np.ndarray],
        objects: Sequence[Found],
        size: tuple[int, int],
        evidence: Mapping[str, float],
    ) -> "Features":
        boxes = np.vstack([_WHOLE_PICTURE, shares_of(objects[:REGIONS], size)])
        weights = coverage(boxes[len(_VECTORS) :], PATCHES).reshape(-1, PATCHES**2) + 1e-9
        pooled = weights / weights.sum(1, keepdims=True) @ encoded["patches"].reshape(-1, WIDTH)
        tokens, padding = np.vstack([*(encoded[name] for name in _VECTORS), pooled]), ((0, TOKENS - len(boxes)), (0, 0))
        return cls(np.pad(tokens, padding).astype(np.float16), np.pad(boxes, padding), objects[:REGIONS], evidence)

    def inputs(self, named: int | None, positions: Mapping[str, int]) -> dict[str, np.ndarray]:
        """`named` is the object that the question is about, and `positions` the model's answers by key."""
        roles = [*range(1, REGION), *(NAMED_REGION if at == named else REGION for at in range(len(self.objects)))]
        known, evidence = dict(self.evidence), np.zeros(len(positions), np.float32)
        if named is not None:
            found = self.objects[named]
            for colour, share in zip(COLOURS, found["colour_shares"], strict=True):
                known[answer_key("object_colour", colour)] = (share + (colour == found["colour"])) / 2
        for key in known.keys() & positions.keys():
            evidence[positions[key]] = known[key]
        return {
            "tokens": self.tokens.astype(np.float32),
            "boxes": self.boxes.astype(np.float32),
            "roles": np.array([*roles, *[0] * (TOKENS - len(roles))]),
            "evidence": evidence,
        }


def signature(spec: Answering) -> tuple[tuple[tuple[int, ...], str], ...]:
    """The shapes and types of one question's token ids, and then of `Features.inputs`."""
    shapes = (WORDS,), (TOKENS, WIDTH), (TOKENS, 4), (TOKENS,), (len(spec.answers),)
    return tuple(
        ((1, *shape), kind)
        for shape, kind in zip(shapes, ("int64", "float32", "float32", "int64", "float32"), strict=True)
    )


class Tokeniser:
    def __init__(self, reader: str) -> None:
        from tokenizers import Tokenizer

        self._tokeniser = Tokenizer.from_file(str(hub_folder(reader, ["tokenizer.json"]) / "tokenizer.json"))
        self._tokeniser.enable_truncation(WORDS)
        self._tokeniser.enable_padding(length=WORDS)

    def __call__(self, questions: Sequence[str]) -> np.ndarray:
        """Questions × WORDS ids, padded with 0. Whether one ends in a question mark makes no difference."""
        return np.array([self._tokeniser.encode(text.rstrip("?.! ")).ids for text in questions], np.int64)
