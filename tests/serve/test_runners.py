"""Which runner serves, how Ray's is sized, and how the plain one starts."""

import functools
import signal

import httpx2
import pytest

from photoray.cluster.sizing import Node
from photoray.serve.on_ray import fitted
from photoray.serve.runners import choose_cluster
from photoray.serve.settings import Settings
from programs import finish, start
from s3_servers import free_port
from servers import refusal, stalling_host

node = functools.partial(Node, memory=1e12)


def test_ray_serves_only_when_asked_or_on_several_gpus(monkeypatch):
    assert [choose_cluster(None, gpus) for gpus in (0, 1, 2)] == ["none", "none", "local"]
    assert choose_cluster("none", 8) == "none" and choose_cluster("local", 0) == "local"
    monkeypatch.setenv("RAY_ADDRESS", "auto")
    assert choose_cluster(None, 0) == "auto"


@pytest.mark.parametrize(
    ("nodes", "device", "expected"),
    [
        ([node(2)], "auto", ("cpu", 2, 1)),
        ([node(20)], "auto", ("cpu", 6, 3)),
        ([node(0), node(4), node(8)], "auto", ("cpu", 4, 3)),
        ([node(8, memory=1)], "auto", ("cpu", 1, 1)),
        ([node(32, gpus=4), node(64)], "auto", ("cuda", 8, 4)),
        ([node(8, gpus=1)], "cpu", ("cpu", 8, 1)),
        ([node(0)], "cuda", ("cuda", 1, 1)),
    ],
)
def test_replicas_are_sized_to_the_nodes(nodes, device, expected):
    settings = fitted(Settings(device=device), nodes)
    assert (settings.device, settings.cores, settings.max_replicas) == expected


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_while_its_models_load_it_is_alive_and_not_ready_and_can_be_stopped(stop):
    port = free_port()
    with stalling_host() as host, httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client:
        process = start("serve", "--port", port, "--vocabulary", f"{host.url}/labels.yaml")
        try:
            assert host.asked.wait(120)
            assert client.get("/healthz").status_code == client.get("/metrics").status_code == 200
            refusal(client.get("/readyz"), 503)
            assert "loading" in refusal(client.post("/v1/score", content=b"photo"), 503)
        finally:
            process.send_signal(stop)
        assert "Serving" not in finish(process).stderr


@pytest.mark.slow
def test_a_model_that_cannot_be_loaded_ends_the_server_with_its_reason(tmp_path):
    (tmp_path / "labels.yaml").write_text("[")
    process = start("serve", "--port", free_port(), "--vocabulary", tmp_path / "labels.yaml")
    _, said = process.communicate(timeout=120)
    assert process.returncode and "labels.yaml" in said and "Traceback" not in said and "Serving" not in said
