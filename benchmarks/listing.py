"""A run with nothing to do over many S3 objects, listed in parallel and by one lister.

The bucket is a stand-in in a process of its own. It follows S3's listing rules and delays each answer, and is
cheap enough not to be the limit, as MinIO on the same cores would be.
"""

import argparse
import bisect
import hashlib
import multiprocessing
import os
import tempfile
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

import pyarrow as pa
from measure import NO_CALLS_HOME, machine, verdict

import photoray
from photoray.archive.samples import copy_samples

LAYOUTS = {
    "flat": lambda number: f"photos/IMG_{number:07}.jpg",
    "hashed": lambda number: f"photos/{hashlib.md5(str(number).encode()).hexdigest()}.jpg",
    "dated": lambda number: f"photos/{2020 + number % 5}/{number % 12 + 1:02}/{number % 29:02}/DSC{number}.jpg",
}
SIZE, ETAG = 2_000_000, "0" * 32
ENTRY = (
    "<Contents><Key>{}</Key><LastModified>2026-05-01T10:00:00.000Z</LastModified>"
    f"<ETag>&quot;{ETAG}&quot;</ETag><Size>{SIZE}</Size><StorageClass>STANDARD</StorageClass></Contents>"
)


def bucket_of(keys: list[str], delay: float) -> ThreadingHTTPServer:
    entries = [ENTRY.format(key) for key in keys]

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def answer(self, status: int, body: bytes = b"") -> None:
            time.sleep(delay)
            self.send_response_only(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_HEAD(self) -> None:
            self.answer(404)

        def do_GET(self) -> None:
            query = dict(parse_qsl(urlsplit(self.path).query))
            prefix, after = query.get("prefix", ""), query.get("continuation-token") or query.get("start-after", "")
            start = max(bisect.bisect_left(keys, prefix), bisect.bisect_right(keys, after))
            last = bisect.bisect_left(keys, prefix + "\U0010ffff")
            end = min(last, start + int(query["max-keys"]))
            more = f"<NextContinuationToken>{keys[end - 1]}</NextContinuationToken>" if end < last else ""
            page = f"<IsTruncated>{str(end < last).lower()}</IsTruncated>{more}{''.join(entries[start:end])}"
            self.answer(200, f"<ListBucketResult>{page}</ListBucketResult>".encode())

    with mock.patch.object(ThreadingHTTPServer, "request_queue_size", 128):
        return ThreadingHTTPServer(("127.0.0.1", 0), Handler)


def table_for(keys: list[str], folder: str) -> str:
    """A row for each key, with the scalar results of one real photo."""
    from photoray.catalog.table.table import Table  # imported late: Lance must not be loaded when the server forks

    photoray.score(f"{copy_samples(f'{folder}/samples')}/coffee.png", f"{folder}/one.lance")
    real = Table(f"{folder}/one.lance").latest().to_table()
    rows = real.select([field.name for field in real.schema if not pa.types.is_nested(field.type)])
    rows = rows.take([0] * len(keys)).drop_columns(["uri", "source_version"])
    rows = rows.append_column("uri", pa.array(f"s3://bucket/{key}" for key in keys))
    table = Table(f"{folder}/one.lance")
    table.upsert(rows.append_column("source_version", pa.repeat(f"{SIZE}-{ETAG}", len(keys))))
    return table.uri


def seconds_for(table: str, count: int) -> float:
    started = time.perf_counter()
    summary = photoray.score("s3://bucket/photos", table)
    assert (summary.listed, summary.processed, summary.missing) == (count, 0, 0)
    return time.perf_counter() - started


def main(layout: str, count: int, delay: float) -> None:
    keys = sorted(map(LAYOUTS[layout], range(count)))
    bucket = bucket_of(keys, delay)
    multiprocessing.get_context("fork").Process(target=bucket.serve_forever, daemon=True).start()
    endpoint = f"http://127.0.0.1:{bucket.server_port}"
    os.environ.update(NO_CALLS_HOME, AWS_ENDPOINT_URL=endpoint, AWS_ACCESS_KEY_ID="any", AWS_SECRET_ACCESS_KEY="any")
    with tempfile.TemporaryDirectory() as folder:
        table = table_for(keys, folder)
        seconds_for(table, count)  # settles the new table and warms the imports
        parallel = seconds_for(table, count)
        with mock.patch("photoray.archive.storage.s3._PAGES_AT_ONCE", 1):
            single = seconds_for(table, count)
    verdict(f"{count:,} {layout} keys in {parallel:.1f} s, against {single:.1f} s", single / parallel, 5, "x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layout", choices=LAYOUTS, default="flat")
    parser.add_argument("--count", type=int, default=200_000)
    parser.add_argument("--delay", type=float, default=0.03, help="Seconds added to each request.")
    options = parser.parse_args()
    print(machine())
    main(options.layout, options.count, options.delay)
