"""`photoray serve` under load, against the batch job, the in-process call and Ray's guide. All share the cores."""

import argparse
import contextlib
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from corpora import corpus
from load import NO_ANSWER, Load
from measure import NO_CALLS_HOME, machine, photoray, verdict

from photoray import Scorer, score
from photoray.models.encoder.checkpoint import checkpoint_folder

PARTS = ("rate", "latency", "overload", "kill", "guide")
CLIENTS = 16


@contextlib.contextmanager
def server(command: list[object], photos: list[bytes]) -> Iterator[tuple[Load, psutil.Process]]:
    """`command` takes the port as its last argument."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.NamedTemporaryFile() as log:
        started = time.perf_counter()
        process = psutil.Popen([*map(str, command), str(port)], stderr=log, stdout=subprocess.DEVNULL)
        try:
            while "Serving the" not in (text := Path(log.name).read_text()):
                assert process.poll() is None, text
                time.sleep(0.02)
            ready = time.perf_counter() - started
            load = Load(f"http://127.0.0.1:{port}/v1/score", photos)
            assert load.call().status == 200
            print(f"Ready in {ready:.1f} s, and the first photo scored by {time.perf_counter() - started:.1f} s")
            load.clients(CLIENTS, 1)
            yield load, process
        finally:
            process.terminate()
            process.wait()


def memory_mb(process: psutil.Process) -> float:
    """Of all the server's processes, with shared pages counted once."""
    total = 0
    for member in [process, *process.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            total += member.memory_full_info().pss
    return total / 1e6


def job_rate(folder: Path) -> float:
    """In this warm process, so that the job's start-up does not flatter the server."""
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        return score(folder, f"{scratch}/table", cluster="none").scored / (time.perf_counter() - started)


def latency(load: Load, scorer: Scorer, photos: list[bytes]) -> None:
    """The two take turns, photo by photo."""
    direct, served = [], []
    for photo in photos:
        started = time.perf_counter()
        scorer.score(photo)
        direct.append(time.perf_counter() - started)
        call = load.call(photo)
        assert call.status == 200
        served.append(call.ended - call.started)
    here, there = 1e3 * statistics.median(direct), 1e3 * statistics.median(served)
    verdict(f"One client, {there:.0f} ms against {here:.0f} ms in-process", there / here, 1.3, "x", at_most=True)


def overload(load: Load, process: psutil.Process, capacity: float, seconds: float) -> None:
    sizes = [memory_mb(process)]
    with ThreadPoolExecutor(1) as pool:
        flood = pool.submit(load.arrivals, 10 * capacity, seconds)
        while not flood.done():
            time.sleep(seconds / 12)
            sizes.append(memory_mb(process))
    outcome, third = flood.result(), len(sizes) // 3
    print(f"At {10 * capacity:.0f} requests/s: {outcome}\nMemory, MB: {' '.join(f'{size:.0f}' for size in sizes)}")
    growth = max(sizes[2 * third :]) / max(sizes[third : 2 * third])
    verdict("Peak memory in the last third against the middle one", growth, 1.05, "x", at_most=True)
    verdict("Requests without an answer", outcome.statuses[NO_ANSWER], 0, at_most=True)


def kill(load: Load, process: psutil.Process, seconds: float) -> None:
    replica = next(p for p in process.children(recursive=True) if "ServeReplica:photoray:api" in " ".join(p.cmdline()))
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(load.clients, 4, seconds)
        time.sleep(1)
        replica.kill()
    outcome = running.result()
    longest = max(call.ended - call.started for call in outcome.calls)
    print(f"With the only replica killed: {outcome}; the longest wait was {longest:.1f} s")
    verdict("Requests without an answer", outcome.statuses[NO_ANSWER], 0, at_most=True)
    assert load.call().status == 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="camera", help="camera, web, phone, or a folder of your own")
    parser.add_argument("--count", type=int, default=240, help="photos in each run of the batch job")
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--cluster", choices=("none", "local"), default="none", help="the server's runner")
    parser.add_argument("--table", help="a table to serve too, which adds the text tower to the start")
    options = parser.parse_args()

    os.environ |= NO_CALLS_HOME | {"PHOTORAY_ENCODER": str(checkpoint_folder(with_text=True))}
    folder, seconds = corpus(options.corpus, options.count), options.seconds
    photos = [path.read_bytes() for path in sorted(folder.iterdir())[:48]]
    print(machine())
    with Scorer() as scorer:
        scorer.score(photos[:2])
        jobs = [job_rate(folder)] if "rate" in options.only else []
        table = ["--table", options.table] if options.table else []
        with server(photoray("serve", "--cluster", options.cluster, *table, "--port"), photos) as (load, process):
            print(f"{CLIENTS} clients: {(ours := load.clients(CLIENTS, seconds))}; {memory_mb(process):.0f} MB")
            if "latency" in options.only:
                latency(load, scorer, photos)
            if "overload" in options.only:
                overload(load, process, ours.rate, 4 * seconds)
            if "kill" in options.only and options.cluster == "local":
                kill(load, process, seconds / 2)
    if jobs:
        jobs.append(job_rate(folder))  # before and after, since a shared machine's speed drifts
        rates = " and ".join(f"{rate:.1f}" for rate in jobs)
        verdict(f"Against the batch job's {rates} photos/s", 100 * ours.rate / statistics.mean(jobs), 80, "%")
    if "guide" in options.only:
        with server([sys.executable, Path(__file__).with_name("guide_server.py")], photos) as (load, _):
            theirs = load.clients(CLIENTS, seconds)
        verdict(f"Against the guide's {theirs}", ours.rate / theirs.rate, 2, "x")


if __name__ == "__main__":
    main()
