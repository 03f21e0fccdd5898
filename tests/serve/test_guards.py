"""Access and limits, on the plain application. The model is a stand-in that waits or fails on request."""

import asyncio

import httpx2
import pytest

from photoray.errors import PhotoError, UsageError
from photoray.serve.api import create_app
from photoray.serve.inference import Models
from photoray.serve.settings import Limits, Tokens
from photoray.stages.scorer import Result
from programs import photoray
from servers import FULL, SCORING, bearer, client_of, refusal

MB = 1 << 20


async def model(photo):
    if photo.startswith(b"slow"):
        await asyncio.sleep(60)
    if photo == b"bug":
        raise ZeroDivisionError("a private detail")
    if photo == b"no memory":
        raise PhotoError("the decoder was killed", transient=True)
    return Result({"status": "ok", "file_size": len(photo), "model_version": "1", "precision": "none"})


@pytest.fixture(scope="module")
def loopback():
    return client_of(create_app(Models(model), limits=Limits(max_upload_mb=1, max_bulk=2, request_seconds=0.5)))


@pytest.fixture(scope="module")
def exposed():
    return client_of(create_app(Models(model), tokens=Tokens(FULL, SCORING)), "192.0.2.7")


def score(client, body=b"photo", **headers):
    return client.post("/v1/score", content=body, headers={k.replace("_", "-"): v for k, v in headers.items()})


@pytest.mark.parametrize("given", ["", "Bearer", "Bearer wrong", f"Basic {FULL}", f"Bearer {FULL}x", b"Bearer \xe9"])
def test_a_wrong_token_is_refused(exposed, given):
    response = score(exposed, authorization=given)
    assert "token" in refusal(response, 401) and response.headers["www-authenticate"] == "Bearer"


def test_a_cluster_is_given_hashes_that_check_the_tokens_and_do_not_replace_them(monkeypatch):
    variables = Tokens(FULL, SCORING).hashed_variables()
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    client = client_of(create_app(Models(model), tokens=Tokens.from_environment()))
    assert score(client, **bearer(FULL)).status_code == score(client, **bearer(SCORING)).status_code == 200
    for value in variables.values():
        assert FULL not in value and SCORING not in value
        refusal(score(client, **bearer(value)), 401)


def test_a_token_counts_only_in_its_header(exposed):
    refusal(exposed.post(f"/v1/score?token={FULL}", content=b"photo", headers={"Cookie": f"token={FULL}"}), 401)


@pytest.mark.parametrize("path", ["/v1/top", "/v1/similar", "/gallery/api/correct", "/v1/score/../top", "/new"])
def test_the_scoring_token_only_scores(exposed, path):
    assert score(exposed, **bearer(SCORING)).status_code == score(exposed, **bearer(FULL)).status_code == 200
    for method in ("GET", "POST"):
        assert "cannot browse" in refusal(exposed.request(method, path, headers=bearer(SCORING)), 403)


def test_probes_need_no_token_and_may_bring_no_body(exposed):
    assert exposed.get("/healthz").json() == exposed.get("/readyz").json() == {"status": "ok"}
    refusal(exposed.request("GET", "/healthz", content=b"ballast"), 413)


def test_without_a_token_only_this_machine_is_answered(loopback):
    assert [score(loopback, host=host).status_code for host in ("localhost", "127.0.0.1:80", "[::1]:8000")] == [200] * 3
    assert "PHOTORAY_TOKEN" in refusal(score(client_of(loopback.app, "192.0.2.7")), 403)


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "http://localhost:3000"},
        {"origin": "null"},
        {"sec_fetch_site": "cross-site"},
        {"sec_fetch_site": "same-site"},
        {"host": "rebound.example:8000", "origin": "http://rebound.example:8000", "sec_fetch_site": "same-origin"},
        {"host": "127.0.0.1.rebound.example"},
    ],
    ids=str,
)
def test_another_site_cannot_use_a_loopback_server(loopback, headers):
    response = score(loopback, **headers)
    refusal(response, 403)
    assert "access-control-allow-origin" not in response.headers


def test_the_servers_own_pages_can_use_it_and_cannot_be_framed(loopback):
    response = score(loopback, origin="http://localhost:8000")
    assert response.status_code == score(loopback, sec_fetch_site="same-origin").status_code == 200
    assert response.headers["x-frame-options"] == "DENY"
    assert response.headers["cross-origin-resource-policy"] == "same-origin"


def test_a_body_past_the_limit_is_refused_whether_declared_or_not(loopback):
    assert score(loopback, bytes(MB)).json()["file_size"] == MB
    assert "1 MB" in refusal(score(loopback, b"", content_length=str(MB + 1)), 413)
    refusal(score(loopback, iter([bytes(MB), b"x"])), 413)


def test_every_failure_has_the_one_format(loopback):
    refusal(score(loopback, b"slow"), 504)
    assert "private" not in refusal(score(loopback, b"bug"), 500)
    refusal(score(loopback, b"no memory"), 503)
    refusal(loopback.get("/nowhere"), 404)
    refusal(loopback.get("/v1/score"), 405)
    assert "--label" in refusal(loopback.post("/v1/label", content=b"photo"), 404)
    assert "format" in refusal(loopback.post("/v1/saliency?format=gif", content=b"photo"), 422)
    assert "at most 2" in refusal(loopback.post("/v1/bulk", json={"uris": ["a", "b", "c"]}), 413)


@pytest.mark.parametrize(("queue", "size", "admitted"), [(3, 10, 3), (64, MB, 8)], ids=["requests", "bytes"])
def test_a_full_queue_refuses_at_once_and_frees_its_places(queue, size, admitted):
    app = create_app(Models(model), limits=Limits(max_queue=queue, max_upload_mb=1))

    async def scenario():
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://localhost") as client:
            calls = [asyncio.create_task(score(client, b"slow".ljust(size))) for _ in range(admitted + 1)]
            (refused,), waiting = await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
            refusal(refused.result(), 429)
            assert refused.result().headers["retry-after"] and (await client.get("/readyz")).status_code == 200
            for call in waiting:
                call.cancel()
            await asyncio.wait(waiting)
            assert (await score(client, bytes(size))).status_code == 200

    asyncio.run(scenario())


@pytest.mark.parametrize(
    "variables",
    [
        {"PHOTORAY_TOKEN": ""},
        {"PHOTORAY_SCORING_TOKEN": "short"},
        {"PHOTORAY_TOKEN": FULL, "PHOTORAY_SCORING_TOKEN": FULL},
        {"PHOTORAY_MAX_QUEUE": "many"},
    ],
    ids=str,
)
def test_unsafe_or_wrong_settings_are_named(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(UsageError, match=name):
        Tokens.from_environment(), Limits.from_environment()


@pytest.mark.slow
def test_the_command_leaves_loopback_only_with_a_token():
    assert "PHOTORAY_TOKEN" in photoray("serve", "--host", "0.0.0.0", status=2).stderr
