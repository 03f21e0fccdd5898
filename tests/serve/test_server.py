"""A real `photoray serve` on each runner, with a table that remembers a custom model. The last test stops it."""

import contextlib
import os
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from PIL import Image

import photoray
from pictures import contrary_head, encoded, fill, jpeg
from programs import WATCH_NETWORK, children, is_running, rows, titled, wait_for, with_startup_code
from programs import photoray as command
from s3_servers import free_port
from servers import FULL, SCORING, bearer, refusal, running_server, stalling_host, traffic

pytestmark = pytest.mark.slow
QUEUE = 20


@pytest.fixture(scope="module", params=["in-process", "local-ray", "joined-ray"])
def runner(request):
    return request.param


@pytest.fixture(scope="module")
def root(runner, tmp_path_factory):
    root = tmp_path_factory.mktemp(runner)
    photoray.score(fill(root / "photos", 12), root / "table.lance", model=contrary_head(root / "contrary"))
    return root


@pytest.fixture(scope="module")
def cluster(runner):
    """The options that choose the runner. The joined cluster knows nothing of the server's tokens and limits."""
    if runner != "joined-ray":
        yield ["--cluster", "local"] if runner == "local-ray" else []
        return
    from ray.cluster_utils import Cluster

    nodes = Cluster()
    try:
        nodes.add_node(num_cpus=2, include_dashboard=False, object_store_memory=200 << 20)
        yield ["--cluster", nodes.address]
    finally:
        nodes.shutdown()


@pytest.fixture(scope="module")
def slow_host():
    with stalling_host() as host:
        yield host


@pytest.fixture(scope="module")
def server(root, cluster, slow_host):
    (root / "home").mkdir()
    settings = with_startup_code(root / "watch", WATCH_NETWORK) | {
        "HOME": str(root / "home"),
        "NETWORK_LOG": str(root / "network.log"),
        "PHOTORAY_MAX_MEGAPIXELS": "2",
        "PHOTORAY_MAX_QUEUE": str(QUEUE),
        "PHOTORAY_MAX_UPLOAD_MB": "4",
        "PHOTORAY_REFRESH_SECONDS": "0.5",
        "PHOTORAY_REQUEST_SECONDS": "90",
    }
    options = ["--table", root / "table.lance", "--label", "--allow", root / "photos", "--allow", slow_host.url]
    with running_server(*options, *cluster, env=settings) as server:
        yield server


def workers(title):
    """The processes of the server or of the joined cluster, which both descend from this one."""
    return children(os.getpid(), titled(title))


def log_of(server, runner):
    """A joined cluster keeps its proxies' logs on its nodes."""
    if runner != "joined-ray":
        return "".join(server.log)
    logs = Path(os.environ["RAY_TMPDIR"], "ray/session_latest/logs")
    return "".join(path.read_text(errors="replace") for path in logs.rglob("*") if path.is_file())


def without_a_body(server, length, token=SCORING):
    connection = socket.create_connection((server.base_url.host, server.base_url.port), timeout=30)
    lines = [
        "POST /v1/score HTTP/1.1",
        "Host: localhost",
        f"Content-Length: {length}",
        f"Authorization: Bearer {token}",
    ]
    connection.sendall("\r\n".join([*lines, "\r\n"]).encode())
    return connection


def score(server, photo):
    return server.post("/v1/score?embedding=true", content=photo)


def test_every_route_answers_as_soon_as_the_server_says_that_it_is_ready(server):
    assert score(server, jpeg(0)).json()["aesthetic"]
    assert server.get("/readyz").status_code == server.get("/").status_code == 200
    assert len(server.get("/v1/search?text=a+cat").json()["photos"]) == 10
    assert server.post("/v1/label", content=jpeg(0)).json()["tone"]
    assert "not an image" in refusal(server.post("/v1/label", content=b"broken"), 422)


def test_results_equal_the_jobs_with_the_tables_model_and_bad_photos_fail_alone(server, root):
    stored = rows(root / "table.lance")
    photos = [part for name in stored for part in ((root / "photos" / name).read_bytes(), b"broken")]
    with ThreadPoolExecutor(16) as pool:
        responses = list(pool.map(lambda photo: score(server, photo), photos))
    for row, good, bad in zip(stored.values(), responses[::2], responses[1::2], strict=True):
        refusal(bad, 422)
        result = good.json()
        assert result.pop("precision") == row["runtime"] and result.pop("model_version")
        assert result == {name: row[name] for name in result} | {"uri": None, "source": None}
        assert result["aesthetic"] and result["aesthetic_sd"] is None


def test_it_refuses_before_the_body_arrives(server):
    for token, code in ((SCORING, b"413"), ("wrong", b"401")):
        with without_a_body(server, (4 << 20) + 1, token) as connection:
            assert connection.recv(100).split()[1] == code
    assert "2 megapixels" in refusal(score(server, encoded(Image.new("L", (2000, 1001)), "PNG")), 422)
    refusal(server.get("/v1/top", headers=bearer(SCORING)), 403)
    refusal(server.get("/v1/top", headers={"Origin": "https://other.example"}), 403)


def test_a_full_queue_refuses_photos_and_lets_probes_pass(server):
    with contextlib.ExitStack() as uploads:
        for _ in range(QUEUE):
            uploads.enter_context(without_a_body(server, 10))
        wait_for(lambda: f"photoray_requests_in_flight {QUEUE + 1}.0" in server.get("/metrics").text)
        refusal(score(server, jpeg(0)), 429)
        assert server.get("/readyz").status_code == server.get("/healthz").status_code == 200
    wait_for(lambda: score(server, jpeg(0)).status_code == 200)


@pytest.mark.parametrize("path", ["/v1/top", "/metrics", "/healthz"])
def test_an_unknown_parameter_is_refused(server, path):
    assert "`wher`" in refusal(server.get(f"{path}?wher=aesthetic>6"), 422)


def test_requests_are_logged_by_id_and_counted(server, runner):
    assert server.get("/nowhere?private", headers={"X-Request-ID": "mine-1"}).headers["x-request-id"] == "mine-1"
    made = server.post("/v1/ask", headers=bearer("wrong") | {"X-Request-ID": "no spaces"}).headers["x-request-id"]
    wait_for(lambda: re.search(r"GET /nowhere 404 .* id=mine-1", log_of(server, runner)))
    wait_for(lambda: re.search(rf"POST /v1/ask 401 .* id={made}", log_of(server, runner)))
    assert not any(secret in log_of(server, runner) for secret in ("?private", FULL, SCORING))
    assert " " not in made and not any(part in "".join(server.log) for part in ("private", "\x1b", "Deprecat"))
    metrics = server.get("/metrics", headers=bearer(SCORING)).text
    assert 'photoray_requests_total{code="401",route="/v1/ask"} 1.0' in metrics
    refusal(server.get("/metrics", headers=bearer("wrong")), 401)


def test_a_model_update_drops_no_request(server, root, scorer):
    with traffic(server) as responses:
        photoray.relabel(root / "table.lance", model="shipped")
        wait_for(lambda: responses[-1].headers["x-model-version"] != responses[0].headers["x-model-version"])
    assert {response.status_code for response in responses} == {200}
    answers = {response.json()["model_version"]: response.json()["aesthetic"] for response in responses}
    assert list(answers.values()) == [pytest.approx(11 - (now := scorer.score(jpeg(0))[0].aesthetic), abs=0.01), now]


def test_killed_decoders_cost_no_request(server):
    decoders = children(
        os.getpid(), lambda process: titled("decoding.child")(process) and process.ppid() != os.getpid()
    )
    assert decoders
    with traffic(server) as responses:
        for decoder in decoders:
            with contextlib.suppress(psutil.NoSuchProcess):
                decoder.kill()
        seen = len(responses)
        wait_for(lambda: len(responses) > seen + 4)
    assert {response.status_code for response in responses} == {200}


def test_a_replica_killed_at_work_comes_back_and_every_request_is_answered(server, runner, slow_host):
    if runner == "in-process":
        pytest.skip("this runner has no replicas")
    slow_host.asked.clear()
    with traffic(server) as responses, ThreadPoolExecutor(1) as pool:
        running = pool.submit(server.post, "/v1/score", json={"uri": f"{slow_host.url}/a.jpg"})
        assert slow_host.asked.wait(60) and not running.done()  # the replica is downloading that photo
        (replica,) = workers("ServeReplica:photoray:api")
        replica.kill()
        refusal(running.result(), 503)
        assert running.result().headers["retry-after"] and server.get("/healthz").status_code == 200
        seen = len(responses)
        wait_for(lambda: len(responses) > seen + 4 and responses[-1].status_code == 200)
    assert len([refusal(response, 503) for response in responses if response.status_code != 200]) <= 4
    assert server.get("/readyz").status_code == 200
    assert [new.pid != replica.pid for new in workers("ServeReplica:photoray:api")] == [True]


def test_a_second_server_cannot_take_its_place(server, runner, cluster):
    if runner == "joined-ray":
        assert "already runs" in command("serve", *cluster, "--port", free_port(), status=1).stderr
    else:
        assert "Cannot listen" in command("serve", *cluster, "--port", server.base_url.port, status=1).stderr
    assert score(server, jpeg(0)).status_code == 200


def test_it_keeps_to_loopback_and_leaves_home_alone(server, root, runner):
    family = [psutil.Process(server.process.pid), *children(server.process.pid)]
    addresses = set()
    for process in family:
        with contextlib.suppress(psutil.Error):
            addresses |= {found.laddr.ip for found in process.net_connections() if found.status == "LISTEN"}
    assert addresses and addresses <= {"127.0.0.1", "::ffff:127.0.0.1"}
    assert not (root / "network.log").exists() and not list((root / "home").iterdir())


def test_ray_is_imported_only_where_it_is_used(server, runner):
    libraries = [mapped.path for mapped in psutil.Process(server.process.pid).memory_maps()]
    assert any("/ray/_raylet" in path for path in libraries) == (runner != "in-process")


def test_stopping_lets_a_running_call_finish_and_leaves_no_process(server, root):
    family = children(server.process.pid) + workers("ServeReplica") + workers("ProxyActor")
    with server.stream("POST", "/v1/bulk", json={"uris": [str(root / "photos/000.jpg")] * 40}) as response:
        lines = response.iter_lines()
        first = next(lines)
        server.process.send_signal(signal.SIGTERM)
        assert [first, *lines] == [first] * 40 and '"status":"ok"' in first
    assert server.process.wait(90) == 0
    wait_for(lambda: not any(map(is_running, family)), 30)
