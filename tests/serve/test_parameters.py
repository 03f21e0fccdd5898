"""No route ignores a parameter."""

import pytest
from fastapi.routing import iter_route_contexts

import photoray
from pictures import fill, jpeg
from servers import plain_client, refusal


@pytest.fixture(scope="module")
def client(scorer, tmp_path_factory):
    root = tmp_path_factory.mktemp("parameters")
    photoray.score(fill(root / "photos", 2), root / "table.lance")
    client = plain_client(scorer, finder=photoray.Finder(root / "table.lance"))
    client.uri = str(root / "photos" / "000.jpg")
    return client


def test_every_route_names_an_unknown_parameter(client):
    routes = [(method, route.path) for route in iter_route_contexts(client.app.routes) for method in route.methods]
    assert {"/", "/openapi.json", "/readyz", "/v1/bulk", "/v1/top", "/gallery/api/photos"} <= {
        path for _, path in routes
    }
    for method, path in routes:
        assert "`colur`, `x`" in refusal(client.request(method, f"{path}?colur=red&x"), 422), path


def test_a_near_miss_gets_the_right_spelling(client):
    assert "`wher`. Did you mean `where`?" in refusal(client.get("/v1/top?wher=aesthetic>6"), 422)
    assert "`limit`" in refusal(client.get("/v1/top?n=1"), 422)
    assert "`where`" in refusal(client.post("/v1/score?where=1", content=jpeg(0)), 422)


def test_only_a_list_may_be_repeated(client):
    assert "`where` only once" in refusal(client.get("/v1/top?where=aesthetic>6&where=quality>6"), 422)
    assert client.get("/gallery/api/photos?label=subject:animal&label=mood:calm").status_code == 200


@pytest.mark.parametrize(
    ("path", "sent", "named"),
    [
        ("/v1/score", {"files": {"file": b"photo"}, "data": {"embedding": "true"}}, "embedding"),
        ("/v1/score", {"files": {"file": b"photo"}, "data": {"question": "Why?"}}, "question"),
        ("/v1/similar", {"json": {"uri": "/a.jpg", "where": "aesthetic > 6"}}, "where"),
        ("/v1/score?uri=/b.jpg", {"json": {"uri": "/a.jpg"}}, "uri"),
        ("/v1/ask?question=Why", {"files": {"file": b"photo"}, "data": {"question": "How?"}}, "question"),
        ("/v1/bulk", {"json": {"uris": ["/a.jpg"], "labels": True}}, "labels"),
        ("/gallery/api/ask", {"json": {"uri": "/a.jpg", "question": "Why?", "lang": "de"}}, "lang"),
    ],
)
def test_nor_is_a_field_of_the_body_ignored(client, path, sent, named):
    assert f"`{named}`" in refusal(client.post(path, **sent), 422)


@pytest.mark.parametrize("body", [b"", b"[1]", b"{", b"\xff"])
@pytest.mark.parametrize("kind", ["application/json", "text/plain"])
def test_a_body_that_is_no_object_is_wrong_input(client, body, kind):
    for path in ("/v1/bulk", "/v1/score"):
        refusal(client.post(path, content=body, headers={"Content-Type": kind}), 422)


def test_the_gallerys_cache_key_is_known(client):
    assert client.get("/gallery/api/image", params={"uri": client.uri, "hash": "0f"}).status_code == 200
