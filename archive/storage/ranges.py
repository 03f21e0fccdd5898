"""A seekable file over ranged reads, for libraries that want a file."""

import io
from collections.abc import Callable
from typing import Any


class RangeReader(io.RawIOBase):
    """Fetches only the bytes asked for, with `read(start, length)`. Seeking from the end needs the `size`."""

    def __init__(self, read: Callable[[int, int], bytes], size: int = 0) -> None:
        self._read, self._size, self._position = read, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._read(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
