"""photoray on Ray clusters: its own, and ones that it joins."""

import json
import os
import urllib.request
from functools import partial

import psutil
import pytest

import toy_workers
from autoscaler import PRETEND_GPUS, QUICK_TO_NOTICE_A_DEATH
from photoray.cluster import flow
from photoray.cluster.operators import Operator, Route
from photoray.cluster.session import connected
from photoray.cluster.sizing import Pool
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
from toy_workers import Stamp, numbers

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster():
    from ray.cluster_utils import Cluster

    # An actor of a short job may not live until Ray's usual report of its metrics.
    settings = {"metrics_report_interval_ms": 1000} | QUICK_TO_NOTICE_A_DEATH
    head = {"num_cpus": 0, "include_dashboard": False, "_system_config": settings}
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


def test_gpu_actors_land_on_the_gpu_node_and_decoders_on_the_cpu_node(cluster, archive, table, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", with_startup_code(tmp_path / "gpus", PRETEND_GPUS)["PYTHONPATH"])
    nodes = {"DecodePhotos": cluster.add_node(num_cpus=1), "RunModels": cluster.add_node(num_cpus=0, num_gpus=1)}
    job = start("score", archive[0] / "00*", "--table", table, "--cluster", cluster.address, "--actors-per-gpu", 1)
    for actor, node in nodes.items():
        wait_for(partial(children, node.all_processes["raylet"][0].process.pid, titled(actor)))
    finish(job)
    assert len(results(table)) == 10 and results(table).items() <= results(archive[1]).items()


def test_a_gpu_that_torch_cannot_use_is_left_alone(cluster, photos, archive, table):
    """Ray's logical GPUs are such ones."""
    node = cluster.add_node(num_cpus=2, num_gpus=1)
    options = "score", photos, "--table", table, "--cluster", cluster.address
    assert "torch can use none" in photoray(*options, "--device", "cuda", status=1).stderr
    job = start(*options)
    wait_for(partial(children, node.all_processes["raylet"][0].process.pid, titled("ScorePhotos")))
    finish(job)
    assert len(results(table)) == 4 and results(table).items() <= results(archive[1]).items()


@pytest.mark.exhaustive
def test_a_job_that_stalls_for_a_lost_decoders_blocks_goes_on(cluster, monkeypatch):
    import ray

    monkeypatch.setattr(flow, "STALL_SECONDS", 3)
    ray.cloudpickle.register_pickle_by_value(toy_workers)
    doomed, _, _ = (cluster.add_node(num_cpus=cores, num_gpus=1 - cores) for cores in (1, 1, 0))
    decoders = Operator("Decode", partial(Stamp, "decoder", ballast=50_000), Pool(2, cores=1, least=1))
    models = Operator("Model", partial(Stamp, seconds=0.3), Pool(1, cores=0, gpus=1))
    done, decoders_seen = [], set()
    with connected(cluster.address, 1):
        for block in flow.Flow().run(numbers(480, 8), Route([decoders, models], 8)):
            done += block["number"].to_pylist()
            decoders_seen.update(block["decoder"].to_pylist())
            if len(decoders_seen) == 2 and doomed in cluster.worker_nodes:
                cluster.remove_node(doomed, allow_graceful=False)
    assert sorted(done) == list(range(480))


def test_a_cluster_that_is_not_there_fails_at_once(photos, table):
    assert (
        "Cannot join"
        in photoray("score", photos, "--table", table, "--cluster", f"127.0.0.1:{free_port()}", status=1).stderr
    )
