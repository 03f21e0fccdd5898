"""Parallel listing gives each key once, however the keys are spread, and in few rounds of requests."""

import bisect
import hashlib
import threading
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from photoray.archive.storage import Walk, store_for
from photoray.archive.storage.s3_listing import Entry, Page, list_in_parallel


class Keys:
    """S3's listing rules, over keys in memory."""

    def __init__(self, keys, page_size, seconds=0.0):
        self.keys, self.page_size, self.seconds = sorted(keys), page_size, seconds
        self.sent, self.lock = 0, threading.Lock()

    def page(self, request):
        time.sleep(self.seconds)
        prefix, after = request["Prefix"], request.get("ContinuationToken") or request.get("StartAfter", "")
        start = max(bisect.bisect_left(self.keys, prefix), bisect.bisect_right(self.keys, after))
        found = [key for key in self.keys[start : start + self.page_size + 1] if key.startswith(prefix)]
        page = found[: self.page_size]
        with self.lock:
            self.sent += len(page)
        return Page([Entry(key, 1, "") for key in page], page[-1] if len(found) > len(page) else None)

    def listed(self, prefix, at_once=32):
        return sorted(entry.key for entries in list_in_parallel(self.page, prefix, at_once) for entry in entries)


@settings(max_examples=150)
@given(st.sets(st.text("09:AZaz{/. é写\U0010ffff", max_size=4), min_size=10, max_size=80), st.integers(1, 5))
def test_every_key_is_listed_once(names, page_size):
    keys = [f"p/{name}" for name in names]
    assert Keys([*keys, "o/a", "p", "p0"], page_size).listed("p/") == sorted(keys)


LAYOUTS = {
    "numbered": lambda n: f"IMG_{n:06}.jpg",
    "unpadded": lambda n: f"{n}.jpg",
    "hashed": lambda n: hashlib.md5(str(n).encode()).hexdigest(),
    "dated": lambda n: f"{2020 + n % 5}/{n % 12 + 1:02}/{n % 29:02}/DSC{n}.jpg",
    "one deep folder": lambda n: f"uploads/customers/acme/originals/{n:05}.jpg",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_long_listings_overlap_their_requests_and_send_little_twice(layout):
    server = Keys([f"p/{LAYOUTS[layout](number)}" for number in range(200_000)], 1000, seconds=0.01)
    in_flight, counts, page = set(), [], server.page

    def counted(request):
        in_flight.add(id(request))
        found = page(request)
        counts.extend([len(in_flight)] * bool(found.entries))
        in_flight.remove(id(request))
        return found

    server.page = counted
    assert server.listed("p/") == server.keys
    assert max(counts) >= 10 and server.sent < 1.25 * len(server.keys)


def test_minio_gives_the_same_keys_in_parallel(bucket, monkeypatch):
    monkeypatch.setattr("photoray.archive.storage.s3._PAGE_SIZE", 2)
    names = [
        "0",
        "1",
        "10",
        "9",
        ":",
        "A/.a1",
        "A/.a2",
        "A/.b",
        "A-b",
        "A0",
        "a b",
        "a+b",
        "a%2B",
        "z",
        "{",
        "é1",
        "写&<",
    ]
    keys = [f"p/{folder}{name}" for name in names for folder in ("", "x/")]
    for key in [*keys, "p0", "o/a"]:
        bucket.put_object(Key=key, Body=b"1")
    store = store_for(bucket.url)
    assert sorted(store.walk(f"{bucket.url}/p", Walk())) == sorted(store.stat(f"{bucket.url}/{key}") for key in keys)
