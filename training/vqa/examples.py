"""A question set as batches for an answering model. Photos are encoded again, since patch tokens are never stored."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from ...archive.threads import batched, map_ahead
from ...catalog.queries.matching import report_left_out
from ...errors import PhotorayError
from ...models.cards import Answering
from ...models.questions.inputs import Features, Tokeniser, answer_key
from ...models.questions.network import Reader
from ...pipelines.score.encoding import run_pipeline
from ...stages import presets
from ...stages.blocks import OWN_ROW
from ...stages.columns import matrix
from ...stages.config import Config
from ...stages.task import task_for
from ..loop.examples import Batch, Examples

log = logging.getLogger(__name__)
FeaturesByImage = dict[int, Features]  # by image id
_REQUESTS_AT_ONCE = 16


def look_at(photos: pa.Table) -> FeaturesByImage:
    log.info("Encoding %d photos.", len(photos))
    features, left_out, records = {}, {}, photos.to_pylist()
    files = list(map_ahead(lambda photo: task_for(photo["uri"]).file, records, _REQUESTS_AT_ONCE))
    for rows in run_pipeline(presets.encoding(Config(), with_patches=True), files):
        names = [field.name for field in rows.schema if pa.types.is_fixed_size_list(field.type)]
        vectors = {name: matrix(rows[name]) for name in names}
        for at, seen in enumerate(rows.drop_columns(names).to_pylist()):
            photo = records[seen[OWN_ROW]]
            if seen["content_hash"] == photo["content_hash"] and not seen["error"]:
                encoded, size = {name: vectors[name][at] for name in names}, (seen["width"], seen["height"])
                features[photo["image_id"]] = Features.of(encoded, photo["objects"], size, dict(photo["evidence"]))
            else:
                left_out[photo["uri"]] = seen["error"] or "has changed since the questions were made"
    report_left_out(left_out)
    if not features:
        raise PhotorayError("None of the question set's photos can be read.")
    return dict(sorted(features.items()))


class Readings:
    """The reader's view of each question, computed once however many epochs and models use it."""

    def __init__(self, reader: str) -> None:
        self._tokenise, self._reader = Tokeniser(reader), Reader(reader)
        self.width: int = self._reader.model.config.hidden_size
        self._known: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def of(self, questions: Sequence[str]) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each question's token ids, and a vector for each token."""
        for batch in batched(sorted(set(questions) - set(self._known), key=lambda text: (len(text), text)), 128):
            ids = self._tokenise(batch)
            lengths = (ids != 0).sum(1)
            with torch.inference_mode():
                read = self._reader(torch.tensor(ids[:, : lengths.max()])).half().numpy()
            self._known |= {
                text: (i[:n], r[:n].copy()) for text, i, r, n in zip(batch, ids, read, lengths, strict=True)
            }
        return [self._known[text] for text in questions]


@dataclass(frozen=True)
class _Asked:
    ids: np.ndarray
    read: np.ndarray
    photo_features: Features
    named: int | None
    topic: int
    target: Mapping[int, float]  # by the answer's position; empty for a question that has no answer


@dataclass(frozen=True)
class Questions:
    asked: Sequence[_Asked]
    positions: Mapping[str, int]

    @classmethod
    def of(
        cls, rows: Sequence[Mapping[str, Any]], features: FeaturesByImage, readings: Readings, spec: Answering
    ) -> "Questions":
        positions, topics = ({key: at for at, key in enumerate(keys)} for keys in (spec.answers, spec.topics))
        asked = [
            _Asked(
                *read,
                features[row["image_id"]],
                row["object"],
                topics.get(row["topic"], len(topics)),
                _target(row, positions),
            )
            for row, read in zip(rows, readings.of([row["question"] for row in rows]), strict=True)
        ]
        return cls(asked, positions)

    def __len__(self) -> int:
        return len(self.asked)

    def batches(self, size: int, seed: int | None) -> Iterator[Batch]:
        order = range(len(self)) if seed is None else np.random.default_rng(seed).permutation(len(self))
        return (self._batch([self.asked[index] for index in rows]) for rows in batched(order, size))

    def _batch(self, asked: list[_Asked]) -> Batch:
        longest, seen = (
            max(len(one.ids) for one in asked),
            [one.photo_features.inputs(one.named, self.positions) for one in asked],
        )
        ids, read = (
            np.zeros((len(asked), longest), np.int64),
            np.zeros((len(asked), longest, asked[0].read.shape[1]), np.float32),
        )
        target = np.zeros((len(asked), len(self.positions)), np.float32)
        for row, one in enumerate(asked):
            ids[row, : len(one.ids)], read[row, : len(one.ids)] = one.ids, one.read
            target[row, list(one.target)] = list(one.target.values())
        inputs = {"ids": ids, "read": read} | {name: np.stack([one[name] for one in seen]) for name in seen[0]}
        return inputs | {"target": target, "topic": np.array([one.topic for one in asked])}

    def split(self, workers: int) -> list[Examples]:
        return [replace(self, asked=self.asked[rank::workers]) for rank in range(workers)]


def _target(row: Mapping[str, Any], positions: Mapping[str, int]) -> dict[int, float]:
    """Half on the right answer, and half spread over the ten by their confidences."""
    keys = {answer_key(row["topic"], one["label"]): one["confidence"] for one in row["answers"]}
    known = {positions[key]: confidence for key, confidence in keys.items() if key in positions}
    right = positions.get(next(iter(keys), ""))
    total = sum(known.values()) + 1e-9
    return {} if right is None else {at: (value / total + (at == right)) / 2 for at, value in known.items()}
