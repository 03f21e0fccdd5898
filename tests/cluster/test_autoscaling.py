"""Jobs on Ray's real autoscaler."""

import contextlib
import subprocess
import sys

import psutil
import pytest

from autoscaler import PRETEND_GPUS, AutoscaledCluster
from pictures import fill
from programs import children, row_count, rows, titled, wait_for, with_startup_code

pytestmark = pytest.mark.slow
# Its stage holds the job up until the test opens the gate.
JOB = """
import os, sys, time
import pyarrow as pa
import photoray
from photoray.cluster import flow
from photoray.pipelines.score import workers

flow.STALL_SECONDS = 600  # the gate is no stall
# More blocks than the actors can hold, since a job whose last block is handed out rightly asks for no node.
workers._PHOTOS_PER_CORE_IN_A_BLOCK = workers._MOST_PHOTOS_IN_A_GPU_BLOCK = 3
photos, table, cluster, device, gate = sys.argv[1:]

class Wait(photoray.Stage):
    columns = {"waited": pa.bool_()}
    view = photoray.View(16)

    def __call__(self, batch):
        while not os.path.exists(gate):
            time.sleep(0.1)
        return {"waited": [True] * len(batch["pixels"])}

photoray.score(photos, table, cluster=cluster, device=device, workers=2, stages=[Wait])
"""
# Each group has nodes to spare, which must stay unused.
GROUPS = {"cpu": ({"CPU": 1}, 4), "gpu": ({"CPU": 1, "GPU": 1}, 4)}


@pytest.mark.parametrize(("device", "group", "actor"), [("auto", "cpu", "ScorePhotos"), ("cuda", "gpu", "RunModels")])
def test_a_job_grows_to_its_workers_replaces_a_lost_node_and_ends_at_zero(
    device, group, actor, tmp_path, table, scorer
):
    photos, gate = fill(tmp_path / "photos", 30), tmp_path / "gate"
    with contextlib.ExitStack() as stack:
        cluster = AutoscaledCluster(tmp_path, GROUPS, with_startup_code(tmp_path / "gpus", PRETEND_GPUS))
        stack.callback(cluster.close)
        log = stack.enter_context((tmp_path / "job.log").open("w"))
        command = [sys.executable, "-P", "-c", JOB, photos, table, cluster.address, device, gate]
        job = subprocess.Popen(command, stdout=log, stderr=log)
        stack.callback(job.kill)

        def two_nodes_at_work():
            assert job.poll() is None, (tmp_path / "job.log").read_text()
            return sum(bool(children(node.pid, titled(actor))) for node in cluster.nodes(group)) == 2

        wait_for(two_nodes_at_work)
        lost = cluster.nodes(group)[0]
        for process in (*lost.children(recursive=True), lost):
            with contextlib.suppress(psutil.Error):
                process.kill()
        wait_for(lambda: cluster.ever_started(group) == 3 and two_nodes_at_work())
        gate.touch()
        assert job.wait(300) == 0, (tmp_path / "job.log").read_text()
        assert row_count(table) == 30 and all(row["waited"] for row in rows(table).values())
        wait_for(lambda: not cluster.nodes(), 60)
        assert list(cluster.started.values()) == [group] * 3
