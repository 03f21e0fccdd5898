"""The first half of scoring: read, hash and decode each photo."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import pyarrow as pa
import xxhash
from PIL import Image

from ..archive.decoding.photo import Photo, View, check_bytes, check_pixels
from ..archive.decoding.pool import DecoderPool
from ..archive.sources.listing import Listed
from ..archive.threads import map_ahead
from ..errors import PhotoError
from .twins import find_twin

_BYTES_IN_FLIGHT = 256 << 20


@dataclass(frozen=True, slots=True)
class Task:
    file: Listed
    source: str | None = None
    row: int | None = None  # the photo's own, if it has one
    twins: bytes = b""  # packed rows that may have the same bytes; see `find_twin`
    more_twins: str | None = None  # where to read them when they are too many to carry
    given: bytes | Image.Image | None = None  # for a photo that is not in a file


@dataclass(frozen=True, slots=True)
class Loaded:
    task: Task
    content_hash: str | None = None
    stages: tuple[str, ...] = ()  # the pixel stages to run
    base_row: int | None = None  # the row that supplies every other column
    photo: Photo | None = None
    error: PhotoError | None = None
    done: Mapping[str, pa.Table] = field(default_factory=dict)  # by stage, where another actor has run it


class Loader:
    def __init__(self, views: Mapping[str, View], decoders: int) -> None:
        """`views` says what each pixel stage needs to see."""
        self._views, self._decoders = views, decoders
        self._pool = DecoderPool(decoders)
        self._room = threading.Condition()
        self._bytes_held = 0

    def close(self) -> None:
        self._pool.close()

    def load(self, tasks: Iterable[Task]) -> Iterator[Loaded]:
        return map_ahead(self.load_one, tasks, threads=2 * self._decoders + 8)

    def load_one(self, task: Task) -> Loaded:
        size = min(task.file.size, _BYTES_IN_FLIGHT)
        with self._room:
            self._room.wait_for(lambda: self._bytes_held + size <= _BYTES_IN_FLIGHT)
            self._bytes_held += size
        try:
            return self._read_and_decode(task)
        finally:
            with self._room:
                self._bytes_held -= size
                self._room.notify_all()

    def _read_and_decode(self, task: Task) -> Loaded:
        content_hash = None
        try:
            if isinstance(task.given, Image.Image):
                from ..archive.decoding.decode import decode

                check_pixels(*task.given.size)
                return Loaded(task, stages=tuple(self._views), photo=decode(task.given, set(self._views.values())))
            data = task.file.read() if task.given is None else task.given
            check_bytes(len(data))
            content_hash = xxhash.xxh3_128_hexdigest(data)
            twin = find_twin(content_hash, task.twins, task.more_twins, tuple(self._views))
            base_row, stages = twin or (None, tuple(self._views))
            photo = self._pool.decode(data, list({self._views[name] for name in stages})) if stages else None
            return Loaded(task, content_hash, stages, base_row, photo)
        except PhotoError as error:
            return Loaded(task, content_hash, error=error.with_traceback(None))
