"""Photos with their targets, decoded once for all epochs: by Ray Data on a cluster, or else to a scratch file."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np
import pyarrow as pa

from ...archive.decoding.photo import Facts, View
from ...archive.sources.listing import Listed
from ...archive.threads import batched
from ...catalog.queries.matching import report_left_out
from ...cluster.cores import usable_cores
from ...cluster.session import hide_progress
from ...errors import PhotorayError
from ...models.encoder.checkpoint import SALIENCY_SIDE
from ...stages.loader import Loader
from ...stages.task import Task
from ..loop.examples import Arrays, Batch, Examples
from ..ratings.fixations import Gaze

if TYPE_CHECKING:
    from ray.data import Dataset

_BLOCK = 128
_SHUFFLE_BUFFER = 1024


class Example(Protocol):
    @property
    def photo(self) -> Listed: ...

    @property
    def flip(self) -> bool: ...

    def targets(self, facts: Facts) -> dict[str, np.ndarray]: ...

    def as_row(self) -> dict[str, Any]:
        """For a block of Ray Data."""
        ...

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self: ...


@dataclass(frozen=True)
class RatedExample:
    photo: Listed
    flip: bool
    mean: float
    spread: float
    votes: np.ndarray

    def targets(self, facts: Facts) -> dict[str, np.ndarray]:
        known = {"votes": self.votes} if len(self.votes) else {}
        return known | {"mean": np.array(self.mean, np.float32), "spread": np.array(self.spread, np.float32)}

    def as_row(self) -> dict[str, Any]:
        rating = {"mean": float(self.mean), "spread": float(self.spread), "votes": self.votes.tolist()}
        return {"photo": self.photo._asdict(), "flip": self.flip} | rating

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        return cls(Listed(**row["photo"]), row["flip"], row["mean"], row["spread"], np.array(row["votes"], np.float32))


@dataclass(frozen=True)
class GazeExample:
    gaze: Gaze
    flip: bool = False

    @property
    def photo(self) -> Listed:
        return self.gaze.photo

    def targets(self, facts: Facts) -> dict[str, np.ndarray]:
        maps = self.gaze.targets(facts.width, facts.height)
        step = -1 if self.flip else 1
        return {name: values.reshape(-1, SALIENCY_SIDE)[:, ::step].ravel() for name, values in maps.items()}

    def as_row(self) -> dict[str, Any]:
        gaze = {"points": self.gaze.points.tolist(), "density_uri": self.gaze.density_uri}
        return {"photo": self.photo._asdict(), "flip": self.flip} | gaze

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        points = np.array(row["points"]).reshape(-1, 2)
        return cls(Gaze(Listed(**row["photo"]), points, density_uri=row["density_uri"]), row["flip"])


def _decode(examples: Sequence[Example], side: int, cores: int) -> Iterator[Batch]:
    view, unreadable = View(side), {}
    loader = Loader({"training": view}, cores)
    try:
        for example, loaded in zip(examples, loader.load(Task(example.photo) for example in examples), strict=True):
            if loaded.photo:
                pixels = loaded.pixels(view)
                yield {"pixels": pixels[:, ::-1] if example.flip else pixels} | example.targets(loaded.photo.facts)
            else:
                unreadable[example.photo.uri] = str(loaded.error)
    finally:
        loader.close()
    report_left_out(unreadable)


def _require_some(count: int) -> None:
    if not count:
        raise PhotorayError("Too few photos can be read to fill both the training and the validation split.")


def scratch_array(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """On disk, since it may be larger than memory."""
    with tempfile.TemporaryFile() as scratch:
        return np.asarray(np.memmap(scratch, dtype, "w+", shape=shape))


def decoded_arrays(examples: Sequence[Example], side: int) -> Arrays:
    columns: Batch = {}
    count = 0
    for count, row in enumerate(_decode(examples, side, usable_cores()), 1):
        for name, value in row.items():
            if name not in columns:
                columns[name] = scratch_array((len(examples), *value.shape), value.dtype)
            columns[name][count - 1] = value
    _require_some(count)
    return Arrays({name: values[:count] for name, values in columns.items()})


@dataclass(frozen=True)
class Streamed:
    """Decoded blocks in Ray's object store, which spills to disk."""

    dataset: "Dataset"
    count: int

    def __len__(self) -> int:
        return self.count

    def batches(self, size: int, seed: int | None) -> Iterator[Batch]:
        if not self.count:
            return iter(())
        if seed is None:
            return iter(self.dataset.iter_batches(batch_size=size))  # pyright: ignore[reportReturnType]
        blocks = self.dataset.randomize_block_order(seed=seed)
        return iter(
            blocks.iter_batches(batch_size=size, local_shuffle_buffer_size=_SHUFFLE_BUFFER, local_shuffle_seed=seed)
        )  # pyright: ignore[reportReturnType]

    def split(self, workers: int) -> list[Examples]:
        cuts = [self.count * rank // workers for rank in range(1, workers)]
        shares = self.dataset.split_at_indices(cuts) if cuts else [self.dataset]
        return [Streamed(share, share.count()) for share in shares]


def _decode_block(block: pa.Table, kind: type[Example], side: int) -> Iterator[Batch]:
    if rows := list(_decode(list(map(kind.from_row, block.to_pylist())), side, cores=1)):
        yield {name: np.stack([row[name] for row in rows]) for name in rows[0]}


def decoded_on_ray(examples: Sequence[Example], side: int) -> Streamed:
    import ray.data

    _require_some(len(examples))
    # Mixed here, because later shuffles reach only across a few blocks.
    mixed = (examples[index] for index in np.random.default_rng(0).permutation(len(examples)))
    blocks = [pa.Table.from_pylist([example.as_row() for example in block]) for block in batched(mixed, _BLOCK)]
    dataset = ray.data.from_blocks(blocks)  # pyright: ignore[reportArgumentType]
    hide_progress(dataset.context)
    arguments = [type(examples[0]), side]
    dataset = dataset.map_batches(_decode_block, fn_args=arguments, batch_size=None, batch_format="pyarrow")  # pyright: ignore[reportArgumentType]
    dataset = dataset.materialize()
    _require_some(dataset.count())
    return Streamed(dataset, dataset.count())
