"""photoray on Ray clusters: its own, and ones that it joins."""

import json
import os
import urllib.request
from functools import partial

import psutil
import pytest

from programs import (
    WATCH_NETWORK,
    children,
    finish,
    photoray,
    results,
    row_count,
    start,
    titled,
    wait_for,
    wait_for_rows,
    with_startup_code,
)
from s3_servers import free_port

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster():
    from ray.cluster_utils import Cluster

    # An actor of a short job may not live until Ray's usual report of its metrics.
    head = {"num_cpus": 0, "include_dashboard": False, "_system_config": {"metrics_report_interval_ms": 1000}}
    nodes = Cluster(initialize_head=True, head_node_args=head)
    yield nodes
    nodes.shutdown()


def test_a_local_cluster_on_one_core_stays_on_loopback_is_silent_and_leaves_home_alone(
    photos, table, tmp_path, scorer, monkeypatch
):
    for name in ("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "RAY_USAGE_STATS_ENABLED", "RAY_AUTH_MODE", "RAY_AUTH_TOKEN"):
        monkeypatch.delenv(name)
    home, log = tmp_path / "home", tmp_path / "network.log"
    home.mkdir()
    one_core = "os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})" if psutil.LINUX else ""
    env = with_startup_code(tmp_path / "watch", WATCH_NETWORK + one_core) | {"HOME": str(home), "NETWORK_LOG": str(log)}
    run = photoray("score", photos, "--table", table, "--cluster", "local", env=env)
    assert row_count(table) == 4
    assert not log.exists(), log.read_text()
    assert list(home.iterdir()) == []
    assert [line for line in run.stderr.splitlines() if " photos" not in line] == []


def test_a_job_outlives_a_node_and_reports_metrics(cluster, archive, table):
    doomed, port = cluster.add_node(num_cpus=1), free_port()
    cluster.add_node(num_cpus=1, metrics_export_port=port)
    job = start(
        "score",
        archive[0],
        "--table",
        table,
        "--json",
        env={"RAY_ADDRESS": cluster.address, "PHOTORAY_COMMIT_SECONDS": "0.3"},
    )
    wait_for_rows(job, table)
    cluster.remove_node(doomed, allow_graceful=False)
    assert json.loads(finish(job).stdout)["runner"] == "ray"
    assert results(table) == results(archive[1])
    token = {"Authorization": f"Bearer {os.environ['RAY_AUTH_TOKEN']}"}
    metrics = urllib.request.Request(f"http://127.0.0.1:{port}/metrics", headers=token)
    wait_for(lambda: b"ray_photoray_photos" in urllib.request.urlopen(metrics).read(), 30)


def test_gpu_actors_land_on_the_gpu_node_and_decoders_on_the_cpu_node(cluster, archive, table):
    """The GPU is one of Ray's logical ones, so its actors compute on the CPU."""
    nodes = {"DecodePhotos": cluster.add_node(num_cpus=1), "RunModels": cluster.add_node(num_cpus=0, num_gpus=1)}
    job = start("score", archive[0] / "00*", "--table", table, "--cluster", cluster.address, "--actors-per-gpu", 1)
    for actor, node in nodes.items():
        wait_for(partial(children, node.all_processes["raylet"][0].process.pid, titled(actor)))
    finish(job)
    assert len(results(table)) == 10 and results(table).items() <= results(archive[1]).items()


def test_a_cluster_that_is_not_there_fails_at_once(photos, table):
    assert (
        "Cannot join"
        in photoray("score", photos, "--table", table, "--cluster", f"127.0.0.1:{free_port()}", status=1).stderr
    )
