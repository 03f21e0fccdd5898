"""One real `photoray serve`, on a table that remembers a custom model. The last test stops it."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

import photoray
from pictures import contrary_head, encoded, fill, jpeg
from programs import WATCH_NETWORK, children, is_running, rows, titled, wait_for, with_startup_code
from programs import photoray as command
from servers import SCORING, bearer, refusal, running_server, traffic

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("served")
    photoray.score(fill(root / "photos", 12), root / "table.lance", model=contrary_head(root / "contrary"))
    return root


@pytest.fixture(scope="module")
def server(root):
    (root / "home").mkdir()
    settings = with_startup_code(root / "watch", WATCH_NETWORK) | {
        "HOME": str(root / "home"),
        "NETWORK_LOG": str(root / "network.log"),
        "PHOTORAY_MAX_MEGAPIXELS": "2",
        "PHOTORAY_MAX_UPLOAD_MB": "4",
        "PHOTORAY_REFRESH_SECONDS": "0.5",
        "PHOTORAY_REQUEST_SECONDS": "90",
    }
    with running_server("--table", root / "table.lance", "--allow", root / "photos", env=settings) as server:
        yield server


def score(server, photo):
    return server.post("/v1/score?embedding=true", content=photo)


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


def test_the_proxy_refuses_before_the_body_arrives(server):
    for headers, code in ((bearer(SCORING), b"413"), (bearer("wrong"), b"401")):
        with socket.create_connection((server.base_url.host, server.base_url.port), timeout=30) as connection:
            lines = ["POST /v1/score HTTP/1.1", "Host: localhost", f"Content-Length: {1 << 40}"]
            connection.sendall("\r\n".join([*lines, *map(": ".join, headers.items()), "\r\n"]).encode())
            assert connection.recv(100).split()[1] == code
    assert "2 megapixels" in refusal(score(server, encoded(Image.new("L", (2000, 1001)), "PNG")), 422)


def test_requests_are_logged_by_id_and_counted(server):
    assert server.get("/nowhere?secret", headers={"X-Request-ID": "mine-1"}).headers["x-request-id"] == "mine-1"
    made = server.post("/v1/ask", headers=bearer("wrong") | {"X-Request-ID": "no spaces"}).headers["x-request-id"]
    wait_for(lambda: any("GET /nowhere 404" in line and "id=mine-1" in line for line in server.log))
    wait_for(lambda: any("POST /v1/ask 401" in line and f"id={made}" in line for line in server.log))
    assert " " not in made and not any(part in "".join(server.log) for part in ("secret", "\x1b", "Deprecat"))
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


def test_a_killed_replica_comes_back_and_every_request_is_answered(server):
    with traffic(server) as responses:
        children(server.process.pid, titled("ServeReplica:photoray:api"))[0].kill()
        seen = len(responses)
        assert server.get("/healthz").status_code == 200
        wait_for(lambda: len(responses) > seen + 4 and responses[-1].status_code == 200)
    assert len([refusal(response, 503) for response in responses if response.status_code != 200]) <= 4
    assert server.get("/readyz").status_code == 200


def test_its_port_is_not_shared(server):
    assert "Cannot listen" in command("serve", "--port", server.base_url.port, status=1).stderr


def test_it_keeps_to_loopback_and_leaves_home_alone(server, root):
    def listening(process):
        return {found.laddr.ip for found in process.net_connections() if found.status == "LISTEN"}

    assert children(server.process.pid, listening)
    assert not children(server.process.pid, lambda process: listening(process) - {"127.0.0.1", "::ffff:127.0.0.1"})
    assert not (root / "network.log").exists() and not list((root / "home").iterdir())


def test_stopping_lets_a_running_call_finish_and_leaves_no_process(server, root):
    family = children(server.process.pid)
    with server.stream("POST", "/v1/bulk", json={"uris": [str(root / "photos/000.jpg")] * 40}) as response:
        lines = response.iter_lines()
        first = next(lines)
        server.process.send_signal(signal.SIGTERM)
        assert [first, *lines] == [first] * 40 and '"status":"ok"' in first
    assert server.process.wait(90) == 0
    wait_for(lambda: not any(map(is_running, family)), 30)
