"""Steady rates, without start-up: the bare parts, the limit that they set, and each way of running the job."""

import argparse
import asyncio
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boto3
import numpy as np
from corpora import corpus
from measure import NO_CALLS_HOME, machine, photoray, timed, verdict

from photoray import Scorer, score
from photoray.archive.decoding.decode import decode
from photoray.archive.decoding.photo import View
from photoray.archive.threads import batched
from photoray.cluster.cores import usable_cores
from photoray.models.model import shipped
from photoray.models.runtime.choice import choose_runtime
from photoray.models.runtime.loading import load_graph

VIEW, CORES, DELAY = View(256), usable_cores(), 0.03
PORT, DELAYED_PORT = 19000, 19001


def rate_of(function: Callable[..., object], items: list, each: int = 1) -> float:
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(function, items[:CORES]))
        started = time.perf_counter()
        list(pool.map(function, items))
    return len(items) * each / (time.perf_counter() - started)


def job_rate(source: object, cluster: str) -> float:
    """Between the first tenth of the photos and the last. The command line makes this very call."""
    seen: dict[int, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        score(
            str(source),
            f"{scratch}/t",
            cluster=cluster,
            watch=lambda now: seen.setdefault(now.processed, time.perf_counter()),
        )
    counts = [count for count in seen if 0.1 * max(seen) <= count <= 0.9 * max(seen)]
    return float(np.polyfit([seen[count] for count in counts], counts, 1)[0])


async def _relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay: float) -> None:
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(1 << 20):
            if delay and data.startswith((b"GET ", b"HEAD ", b"PUT ")):
                await asyncio.sleep(delay)
            writer.write(data)
            await writer.drain()


async def _delay_requests() -> None:
    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, requests = await asyncio.open_connection("127.0.0.1", PORT, limit=1 << 22)
        await asyncio.gather(_relay(reader, requests, DELAY), _relay(answers, writer, 0))

    await (await asyncio.start_server(connect, "127.0.0.1", DELAYED_PORT)).serve_forever()


@contextlib.contextmanager
def on_slow_s3(folder: Path) -> Iterator[str]:
    os.environ |= {"MINIO_UPDATE": "off", "AWS_ACCESS_KEY_ID": "minioadmin", "AWS_SECRET_ACCESS_KEY": "minioadmin"}
    with tempfile.TemporaryDirectory() as data:
        minio = subprocess.Popen(
            ["minio", "server", "--quiet", "--address", f"127.0.0.1:{PORT}", data], stderr=subprocess.DEVNULL
        )
        proxy = subprocess.Popen([sys.executable, __file__, "--proxy"])
        try:
            time.sleep(4)
            bucket = boto3.resource("s3", endpoint_url=f"http://127.0.0.1:{PORT}").create_bucket(Bucket="photos")
            for photo in folder.iterdir():
                bucket.put_object(Key=photo.name, Body=photo.read_bytes())
            os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{DELAYED_PORT}"
            yield "s3://photos"
        finally:
            minio.kill()
            proxy.kill()


def parts(folder: Path) -> None:
    photos, runtime = sorted(folder.iterdir()), choose_runtime(device="cpu")
    data = [photo.read_bytes() for photo in photos[:160]]
    pixels = [np.frombuffer(decode(photo, [VIEW]).pixels[VIEW], np.uint8).reshape(256, 256, 3) for photo in data[:8]]
    graph, batches = (
        load_graph(shipped("encoder"), runtime, CORES),
        list(map(np.stack, batched(pixels * 16, runtime.batch_size))),
    )

    def limit() -> tuple[float, float]:
        return rate_of(graph, batches, runtime.batch_size), rate_of(lambda photo: decode(photo, [VIEW]), data)

    before, in_process, after = limit(), job_rate(folder, "none"), limit()
    encoder, decoder = np.mean([before, after], 0)
    both = 1 / (1 / encoder + 1 / decoder)
    print(f"Encoder {encoder:.1f}/s, decoder {decoder:.1f}/s, limit {both:.1f}/s, job {in_process:.1f}/s")
    verdict("The job against the limit", 100 * in_process / both, 90, "%")
    with Scorer() as scorer:
        scorer.score(photos[:40])
        started = time.perf_counter()
        scorer.score(photos)
        verdict(
            "Scorer.score against the job", 100 * len(photos) / (time.perf_counter() - started) / in_process, 90, "%"
        )
        started = time.perf_counter()
        for photo in photos[:20]:
            scorer.score(photo)
        print(f"One photo through Scorer.score: {(time.perf_counter() - started) * 50:.0f} ms")
    verdict("The job on Ray against in-process", 100 * job_rate(folder, "local") / in_process, 90, "%")


def s3(folder: Path) -> None:
    with on_slow_s3(folder) as source:
        before, remote, after = (job_rate(place, "none") for place in (folder, source, folder))
    verdict(
        f"S3 with {DELAY * 1000:.0f} ms added ({remote:.1f}/s) against local", 200 * remote / (before + after), 90, "%"
    )


def startup(folder: Path) -> None:
    def median_of_five(*arguments: object) -> float:
        times = []
        for _ in range(5):
            with tempfile.TemporaryDirectory() as scratch:
                times.append(timed(photoray(*arguments), {"PHOTORAY_TABLE": f"{scratch}/t"}).seconds)
        return float(np.median(times))

    verdict("photoray --help", median_of_five("--help"), 0.5, " s", at_most=True)
    verdict("Ten photos", median_of_five("score", folder / "0000?.*"), 2.5, " s", at_most=True)


if __name__ == "__main__":
    checks = {check.__name__: check for check in (startup, parts, s3)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=checks, default=list(checks))
    parser.add_argument("--corpus", default="camera")
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--proxy", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    os.environ |= NO_CALLS_HOME
    if options.proxy:
        asyncio.run(_delay_requests())
    print(machine())
    for chosen in options.only:
        checks[chosen](corpus(options.corpus, options.count))
