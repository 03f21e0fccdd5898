"""Text files that people save, read a line at a time."""

import codecs
import contextlib
from collections.abc import Iterator
from pathlib import Path

from ..errors import PhotoError, PhotorayError
from .storage import store_for

MAX_BYTES = 2 << 30  # for files whose rows are all kept in memory
_LONGEST_LINE = 16_000_000


@contextlib.contextmanager
def on_disk(uri: str, max_bytes: int | None = MAX_BYTES) -> Iterator[Path]:
    """The file itself, or a temporary copy of a remote one."""
    store = store_for(uri)
    try:
        file = store.stat(uri)
        if file is None:
            raise PhotorayError(f"{uri} does not exist.")
        if max_bytes and file.size > max_bytes:
            raise PhotorayError(f"{uri} is larger than the limit of {max_bytes >> 30} GiB. Split it.")
        with store.fetched(uri) as path:
            yield path
    except PhotoError as error:
        raise PhotorayError(f"{uri} {error}.") from error
    except OSError as error:
        raise PhotorayError(f"{uri} cannot be read: {error.strerror or error}.") from error


def read_lines(uri: str, max_bytes: int | None = MAX_BYTES) -> Iterator[str]:
    """Lines with their ends, which may be of any system's kind, in UTF-8, UTF-16 or Windows-1252."""
    with on_disk(uri, max_bytes) as path:
        with path.open("rb") as file:
            is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        encoding, errors = ("utf-16", "strict") if is_utf16 else ("utf-8-sig", "surrogateescape")
        with path.open(encoding=encoding, errors=errors, newline="") as text:
            try:
                for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE + 1), ""), 1):
                    if len(line) > _LONGEST_LINE:
                        raise PhotorayError(
                            f"{uri}, line {number}, is longer than {_LONGEST_LINE:,} characters. "
                            "Check that it is the right file, with one entry on each line."
                        )
                    yield line if line.isascii() else _utf8_or_windows(line)
            except UnicodeError as error:
                raise PhotorayError(f"{uri} is not a text file. Save it as UTF-8.") from error


def _utf8_or_windows(line: str) -> str:
    """Decided for each line, since a long file may be plain ASCII until near its end."""
    raw = line.encode(errors="surrogateescape")
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("cp1252")


def read_text(uri: str) -> str:
    return "".join(read_lines(uri))
