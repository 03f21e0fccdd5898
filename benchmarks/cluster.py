"""What Ray costs: six local nodes against one, and the driver's CPU for each photo.

    python benchmarks/cluster.py [nodes] [driver] [--scale 0.1]

Each runs the whole job, from listing to commits, with a stand-in for the encoder that would otherwise hide the cost.
"""

import argparse
import contextlib
import io
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa
from measure import NO_CALLS_HOME, machine
from PIL import Image

import photoray
from photoray.stages import presets
from photoray.stages.config import Config
from photoray.stages.pipeline import Pipeline


class StandIn(photoray.Stage):
    """Sleeps, and then fills the encoder's columns."""

    name, view, memory = "encoder", photoray.View(16), 1e6
    thread_safe, may_fail = True, False

    def __init__(self, encoder: photoray.Stage, seconds_per_photo: float) -> None:
        self.columns, self.seconds_per_photo = encoder.columns, seconds_per_photo

    def __call__(self, batch: dict) -> dict:
        count = len(batch["pixels"])
        time.sleep(self.seconds_per_photo * count)
        return {
            field.name: np.random.default_rng().random((count, field.type.list_size), np.float32)
            if pa.types.is_fixed_size_list(field.type)
            else None
            for field in pa.schema(self.columns)
        }


@contextlib.contextmanager
def local_nodes(count: int, cores: int) -> Iterator[str]:
    """Their address. The driver's node has no core, as on Kubernetes."""
    from ray.cluster_utils import Cluster

    store = {"object_store_memory": 500_000_000}
    cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False} | store)
    try:
        for _ in range(count):
            cluster.add_node(num_cpus=cores, **store)
        yield cluster.address
    finally:
        cluster.shutdown()


def steady_state(photos: int, nodes: int, cores: int, seconds_per_photo: float) -> tuple[float, float]:
    """Photos a second and the driver's CPU seconds for each, once a fifth are done and every actor has started."""
    stages = {name: step.stage for name, step in presets.scoring(Config()).steps.items()}
    pipeline = Pipeline(list((stages | {"encoder": StandIn(stages["encoder"], seconds_per_photo)}).values()))
    readings = []

    def watch(summary: photoray.Summary) -> None:
        if summary.processed >= photos / 5 and not (readings and readings[-1][0] == summary.processed):
            readings.append((summary.processed, time.perf_counter(), time.process_time()))

    with tempfile.TemporaryDirectory() as folder, local_nodes(nodes, cores) as address:
        tiny = io.BytesIO()
        Image.new("RGB", (32, 32), "teal").save(tiny, "JPEG")
        os.mkdir(f"{folder}/photos")
        for number in range(photos):
            Path(folder, "photos", f"{number}.jpg").write_bytes(tiny.getvalue())
        with mock.patch.object(presets, "chosen", lambda config, *_: (config, pipeline)):
            summary = photoray.score(f"{folder}/photos", f"{folder}/table.lance", cluster=address, watch=watch)
    if summary.scored != photos:
        raise SystemExit(f"Only {summary.scored} of {photos} photos were scored: {summary.errors}")
    done, seconds, cpu_seconds = np.subtract(readings[-1], readings[0])
    return done / seconds, cpu_seconds / done


def nodes(scale: float) -> None:
    one, six = (steady_state(int(800 * count * scale), count, 1, seconds_per_photo=0.1)[0] for count in (1, 6))
    print(f"One node {one:.1f} photos/s, six nodes {six:.1f}: {six / one:.2f}x (target 5x)")


def driver(scale: float) -> None:
    rate, cpu_seconds = steady_state(int(200_000 * scale), 1, 8, seconds_per_photo=0)
    print(f"Driver CPU {cpu_seconds * 1e6:.0f} µs a photo at {rate:,.0f} photos/s (target 30 µs)")


def main() -> None:
    checks = {check.__name__: check for check in (nodes, driver)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", default=list(checks), help=" or ".join(checks))
    parser.add_argument("--scale", type=float, default=1, help="of the number of photos")
    arguments = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as home:
        # Without this file in its home, Ray asks cloud metadata addresses where it runs.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ |= NO_CALLS_HOME | {"HOME": home, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
        for name in arguments.checks:
            checks[name](arguments.scale)


if __name__ == "__main__":
    main()
