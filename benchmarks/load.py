"""A load generator, light enough to share the cores with the server: `load.py URL FOLDER` loads any photoray server."""

import argparse
import http.client
import os
import statistics
import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count, cycle
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

NO_ANSWER = 0
_MOST_CONNECTIONS = 512


class Call(NamedTuple):
    status: int
    started: float
    ended: float


@dataclass(frozen=True)
class Outcome:
    calls: list[Call]

    @property
    def statuses(self) -> Counter[int]:
        return Counter(call.status for call in self.calls)

    @property
    def rate(self) -> float:
        """Photos scored per second, from the first request to the last answer."""
        return self.statuses[200] / (max(call.ended for call in self.calls) - min(call.started for call in self.calls))

    def median_ms(self, status: int = 200) -> float:
        return 1e3 * statistics.median(call.ended - call.started for call in self.calls if call.status == status)

    def __str__(self) -> str:
        parts = [f"{n:,} × {status} in {self.median_ms(status):.0f} ms" for status, n in sorted(self.statuses.items())]
        return f"{self.rate:.1f} photos/s; {', '.join(parts)}"


class Load:
    def __init__(self, url: str, photos: Sequence[bytes]) -> None:
        self._url, self._photos, self._thread = urlsplit(url), cycle(photos), threading.local()
        token = os.environ.get("PHOTORAY_SCORING_TOKEN") or os.environ.get("PHOTORAY_TOKEN")
        self._headers = {"Content-Type": "image/jpeg"} | ({"Authorization": f"Bearer {token}"} if token else {})

    def call(self, photo: bytes | None = None) -> Call:
        """On a connection that each thread keeps."""
        if not hasattr(self._thread, "connection"):
            kind = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
            self._thread.connection = kind(self._url.netloc, timeout=120)
        connection, started = self._thread.connection, time.perf_counter()
        try:
            connection.request("POST", self._url.path, photo or next(self._photos), self._headers)
            response = connection.getresponse()
            response.read()
        except (OSError, http.client.HTTPException):
            connection.close()
            return Call(NO_ANSWER, started, time.perf_counter())
        return Call(response.status, started, time.perf_counter())

    def clients(self, number: int, seconds: float) -> Outcome:
        """Each client sends its next photo as soon as it has an answer."""
        end = time.perf_counter() + seconds

        def client(_: int) -> list[Call]:
            calls = []
            while time.perf_counter() < end:
                calls.append(self.call())
            return calls

        with ThreadPoolExecutor(number) as pool:
            return Outcome([call for calls in pool.map(client, range(number)) for call in calls])

    def arrivals(self, per_second: float, seconds: float) -> Outcome:
        """Photos arrive at a fixed rate, answered or not."""
        start, calls = time.perf_counter(), []
        with ThreadPoolExecutor(_MOST_CONNECTIONS) as pool:
            for due in count(0, 1 / per_second):
                if due >= seconds:
                    break
                time.sleep(max(0, start + due - time.perf_counter()))
                calls.append(pool.submit(self.call))
        return Outcome([call.result() for call in calls])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="such as http://127.0.0.1:8000/v1/score")
    parser.add_argument("folder", type=Path, help="the photos to send, which are held in memory")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--rate", type=float, help="requests per second, in place of clients that wait their turn")
    parser.add_argument("--seconds", type=float, default=20)
    options = parser.parse_args()
    load = Load(options.url, [path.read_bytes() for path in sorted(options.folder.iterdir())])
    print(
        load.arrivals(options.rate, options.seconds) if options.rate else load.clients(options.clients, options.seconds)
    )


if __name__ == "__main__":
    main()
