"""Twins: stored rows whose results serve any photo with the same bytes.

The planner knows only a file's size, so it offers the rows of that size and the worker compares their hashes.
A few candidates travel in the task. More are left in a file that a worker reads once, so tasks stay small.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..archive.storage import store_for
from ..errors import PhotoError

# Bit i of `stale` is set if the pipeline's i-th pixel stage must run again on that row.
CANDIDATE = np.dtype([("hash", "<u8"), ("row", "<u4"), ("stale", "<u4")])


class Twin(NamedTuple):
    row: int
    stale: tuple[str, ...]  # the pixel stages that must run again all the same


def short_hash(content_hash: str) -> int:
    return int(content_hash[:16], 16)


def file_range(uri: str, first: int, count: int) -> str:
    """Names `count` candidates in a file of them."""
    return f"{uri}#{first}+{count}"


def find_twin(content_hash: str, candidates: bytes, more: str | None, stages: Sequence[str]) -> Twin | None:
    """`more` is a `file_range`, and `stages` are the pipeline's pixel stages in order."""
    wanted = np.uint64(short_hash(content_hash))
    records = np.frombuffer(candidates, CANDIDATE)
    matches = records[records["hash"] == wanted]
    if more and not len(matches):
        try:
            hashes, records = _read_sorted(more)
        except PhotoError:  # a worker that cannot see the table's storage encodes the photo, with the same result
            return None
        matches = records[hashes.searchsorted(wanted) : hashes.searchsorted(wanted, "right")]
    if not len(matches):
        return None
    _, row, stale = matches[0].item()
    return Twin(row, tuple(name for bit, name in enumerate(stages) if stale >> bit & 1))


@functools.lru_cache(maxsize=64)
def _read_sorted(location: str) -> tuple[np.ndarray, np.ndarray]:
    """The hashes in ascending order, and their records. Of equal hashes the least stale comes first."""
    uri, _, span = location.rpartition("#")
    start, length = (int(number) * CANDIDATE.itemsize for number in span.split("+"))
    records = np.frombuffer(store_for(uri).read(uri, start, length), CANDIDATE)
    records = records[np.lexsort((records["stale"], records["hash"]))]
    return np.ascontiguousarray(records["hash"]), records
