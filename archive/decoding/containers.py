"""Walking the boxes, chunks and segments of image files, without touching their contents."""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple, Protocol

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
PNG_TEXT = (b"tEXt", b"zTXt", b"iTXt")
START_OF_SCAN = b"\xda"
LARGEST_BLOCK = 64 << 20  # of metadata, once decompressed


class Data(Protocol):
    """Bytes, or a file that reads only the slices asked of it."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> bytes: ...


class Part(NamedTuple):
    """`start` and `end` enclose the contents, without the header."""

    kind: bytes
    start: int
    end: int

    def read(self, data: Data) -> bytes:
        return data[self.start : min(self.end, self.start + LARGEST_BLOCK)]


def boxes(data: Data, start: int = 0, end: int | None = None) -> Iterator[Part]:
    """One level of an ISO base media file: HEIF, AVIF, CR3, and the containers of JPEG XL and JPEG 2000."""
    end = len(data) if end is None else min(end, len(data))
    while start + 8 <= end:
        size, kind = struct.unpack(">I4s", data[start : start + 8])
        header = 8
        if size == 1:
            size, header = int.from_bytes(data[start + 8 : start + 16]), 16
        elif size == 0:
            size = end - start
        if size < header:
            return
        yield Part(kind, start + header, start + size)
        start += size


def png_chunks(data: Data) -> Iterator[Part]:
    start = len(PNG_SIGNATURE)
    while start + 8 <= len(data):
        size, kind = struct.unpack(">I4s", data[start : start + 8])
        yield Part(kind, start + 8, start + 8 + size)
        if kind == b"IEND":
            return
        start += size + 12


def png_text(data: Data, chunk: Part) -> tuple[bytes, bytes]:
    """The keyword and the value of a text or iCCP chunk."""
    keyword, _, value = chunk.read(data).partition(b"\0")
    if chunk.kind == b"tEXt":
        return keyword, value
    if chunk.kind == b"iTXt":
        is_compressed = value.startswith(b"\1")
        text = value[2:].split(b"\0", 2)[-1]  # after the language and the translated keyword
        return keyword, inflate(text) if is_compressed else text
    return keyword, inflate(value[1:])


def inflate(compressed: bytes) -> bytes:
    """Empty if it is damaged."""
    try:
        return zlib.decompressobj().decompress(compressed, LARGEST_BLOCK)
    except zlib.error:
        return b""


def riff_chunks(data: Data) -> Iterator[Part]:
    start = 12
    while start + 8 <= len(data):
        kind, size = struct.unpack("<4sI", data[start : start + 8])
        yield Part(kind, start + 8, start + 8 + size)
        start += 8 + size + size % 2


def jpeg_segments(data: Data, start: int = 2) -> Iterator[Part]:
    """From the marker at `start` up to and including the header of the next scan."""
    while start + 4 <= len(data):
        prefix, kind, size = struct.unpack(">ccH", data[start : start + 4])
        if prefix != b"\xff" or kind in (b"\xff", b"\0"):  # padding between segments
            start += 1
            continue
        yield Part(kind, start + 4, start + 2 + size)
        if kind == START_OF_SCAN:
            return
        start += 2 + size
