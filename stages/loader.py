"""The first half of scoring: read, hash and decode each photo."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import xxhash
from PIL import Image

from ..archive.decoding.photo import Photo, View, check_bytes, check_pixels
from ..archive.decoding.pool import DecoderPool
from ..archive.threads import map_on
from ..errors import PhotoError
from .blocks import Loaded, to_block
from .task import Task
from .twins import find_twin

_BYTES_IN_FLIGHT = 256 << 20


class Loader:
    def __init__(self, views: Mapping[str, View], decoders: int) -> None:
        """`views` says what each pixel stage needs to see."""
        self._views, readers = views, 2 * decoders + 8
        self._readers, self._ahead = ThreadPoolExecutor(readers, "photoray-loader"), 2 * readers
        self._pool = DecoderPool(decoders)
        self._room = threading.Condition()
        self._bytes_held = 0

    def close(self) -> None:
        self._pool.close()

    def load(self, tasks: Iterable[Task]) -> Iterator[Loaded]:
        return map_on(self._readers, self.load_one, tasks, self._ahead)

    def load_block(self, tasks: Iterable[Task]) -> pa.Table:
        """For an engine in another process. There must be at least one task."""
        return to_block(list(self.load(tasks)), dict.fromkeys(self._views.values()))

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
            if isinstance(task.given, Image.Image | np.ndarray):
                return Loaded(task, stages=tuple(self._views), photo=self._render(task.given))
            data = task.file.read() if task.given is None else task.given
            check_bytes(len(data))
            content_hash = xxhash.xxh3_128_hexdigest(data)
            twin = find_twin(content_hash, task.twins, task.more_twins, tuple(self._views))
            base_row, stages = twin or (None, tuple(self._views))
            photo = self._pool.decode(data, list({self._views[name] for name in stages})) if stages else None
            return Loaded(task, content_hash, stages, base_row, photo)
        except PhotoError as error:
            return Loaded(task, content_hash, error=error.with_traceback(None))

    def _render(self, given: Image.Image | np.ndarray) -> Photo:
        """Pixels that are decoded already can crash no codec, so they stay in this process."""
        from ..archive.decoding.decode import decode
        from ..archive.decoding.given import image_from_array

        image = image_from_array(given) if isinstance(given, np.ndarray) else given
        check_pixels(*image.size)
        return decode(image, set(self._views.values()))
