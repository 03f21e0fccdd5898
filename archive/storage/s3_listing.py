"""Listing an S3 prefix with many requests at once, whether its keys lie in folders or in one flat space.

S3 lists in key order, a page at a time. Whenever a request slot is idle, what remains of a range of keys is cut
into smaller ranges, at the characters where the page just read shows that keys vary.
"""

import os
import string
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote_plus
from xml.etree import ElementTree

_LAST_CHARACTER = "\U0010ffff"
_ALPHABETS = (string.digits, string.ascii_uppercase, string.ascii_lowercase)


class Entry(NamedTuple):
    key: str
    size: int
    etag: str


class Page(NamedTuple):
    entries: list[Entry]
    token: str | None  # for the next page


@dataclass(frozen=True)
class KeyRange:
    """The keys from `low` up to but not including `high`. All of them start with `stem`."""

    stem: str
    low: str = ""
    high: str | None = None
    start_after: str = ""  # a key just below `low`
    token: str | None = None

    def request(self) -> dict[str, str]:
        # MinIO refuses a prefix whose last part is only dots.
        request = {"Prefix": self.stem.rstrip(". ")}
        if self.token:
            request["ContinuationToken"] = self.token
        elif self.start_after.startswith(request["Prefix"]) and self.start_after:
            request["StartAfter"] = self.start_after
        return request

    def holds(self, key: str) -> bool:
        return self.low <= key and (self.high is None or key < self.high)

    def split(self, first: str, last: str) -> list["KeyRange"]:
        """What follows a page of keys from `first` to `last`, in several ranges; none if that would not pay."""
        cuts = sorted(cut for cut in _cuts(first, last, len(self.stem)) if self.holds(cut))
        if not cuts:
            return []
        ranges = [KeyRange(self._stem_of(last, cuts[0]), last + "\0", cuts[0], last)]
        for low, high in pairwise([*cuts, self.high]):
            assert low
            below = low[:-1] + chr(ord(low[-1]) - 1) + _LAST_CHARACTER
            ranges.append(KeyRange(self._stem_of(low, high), low, high, below))
        return ranges

    def _stem_of(self, low: str, high: str | None) -> str:
        """The longest prefix of every key in a range. With it S3 stops at the range's end, and sends nothing twice."""
        if high is None:
            return self.stem
        shared = len(os.path.commonprefix([low, high]))  # noqa: RUF071
        if high == _successor(low[: shared + 1]):
            shared += 1
        return max(low[:shared], self.stem, key=len)


def _successor(prefix: str) -> str:
    """The first text after all that start with `prefix`."""
    return prefix[:-1] + chr(ord(prefix[-1]) + 1)


def _cuts(first: str, last: str, fixed: int) -> set[str]:
    """Places after `last` that are likely to be a page or more apart. The first `fixed` characters never vary."""
    varying = len(os.path.commonprefix([first, last]))  # noqa: RUF071
    if varying < min(len(first), len(last)) and ord(last[varying]) - ord(first[varying]) <= 2:
        varying += 1  # each value of that character fills much of a page
    cuts = {_successor(last[: place + 1]) for place in range(fixed, varying) if last[place].isalnum()}
    if fixed < varying:
        alphabet = next((alphabet for alphabet in _ALPHABETS if last[fixed] in alphabet), "")
        cuts.update(_successor(last[:fixed] + sibling) for sibling in alphabet if sibling > last[fixed])
    return cuts


def list_in_parallel(read_page: Callable[[dict[str, str]], Page], prefix: str, at_once: int) -> Iterator[list[Entry]]:
    """Every object below `prefix`, once, in no fixed order. No more than `at_once` pages wait in memory."""
    waiting = [KeyRange(prefix)]
    running: dict[Future[Page], KeyRange] = {}
    pool = ThreadPoolExecutor(at_once)

    def start_waiting() -> None:
        while waiting and len(running) < at_once:
            keys = waiting.pop()
            running[pool.submit(read_page, keys.request())] = keys

    try:
        start_waiting()
        while running:
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                keys, page = running.pop(done), done.result()
                entries = [entry for entry in page.entries if keys.holds(entry.key)]
                is_past_the_end = keys.high is not None and page.entries and page.entries[-1].key >= keys.high
                if page.token and not is_past_the_end:
                    has_idle_slot = len(running) + len(waiting) + 1 < at_once
                    # A service that does not list in order can only be followed page by page.
                    may_split = has_idle_slot and len(entries) > 1 and entries == sorted(entries)
                    parts = keys.split(entries[0].key, entries[-1].key) if may_split else []
                    waiting += parts or [replace(keys, token=page.token)]
                start_waiting()
                yield entries
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def parse_page(response_dict: dict[str, Any], customized_response_dict: dict[str, Any], **_: object) -> None:
    """A botocore `before-parse` handler that puts a `Page` in the response.

    botocore's general parser takes several times as long, and under the GIL would undo the parallel requests.
    """
    if response_dict["status_code"] != 200:
        return
    try:
        root = ElementTree.fromstring(response_dict["body"])
    except ElementTree.ParseError:
        return  # botocore reports it
    space = root.tag.removesuffix("ListBucketResult")
    if space == root.tag:
        return
    keys, sizes, etags = ([node.text or "" for node in root.iter(space + name)] for name in ("Key", "Size", "ETag"))
    if root.findtext(space + "EncodingType") == "url":
        keys = [unquote_plus(key) if "%" in key or "+" in key else key for key in keys]
    is_truncated = root.findtext(space + "IsTruncated") == "true"
    token = root.findtext(space + "NextContinuationToken") if is_truncated else None
    if len(keys) == len(sizes) == len(etags) and is_truncated == bool(token):
        customized_response_dict["Page"] = Page(list(map(Entry, keys, map(int, sizes), etags)), token)
        response_dict["body"] = b"<ListBucketResult/>"
