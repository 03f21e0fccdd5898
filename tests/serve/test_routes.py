"""The routes with the real models, on the plain application."""

import io
import json
import tempfile

import numpy as np
import pytest
from PIL import Image

from pictures import jpeg, picture
from servers import plain_client, refusal


@pytest.fixture
def client(scorer, photos):
    with plain_client(scorer, allow=(str(photos),)) as client:
        yield client


def test_every_way_to_send_a_photo_gives_the_same_result(client, photos, scorer):
    uri, expected = str(photos / "001.jpg"), scorer.score(jpeg(1))[0]
    raw = client.post("/v1/score?embedding=true", content=jpeg(1))
    result = raw.json()
    assert result.pop("embedding") == expected.embedding.tolist()
    assert result == {name: value for name, value in expected.items() if not isinstance(value, np.ndarray)} | {
        "model_version": raw.headers["x-model-version"],
        "precision": expected.runtime,
    }
    assert client.post("/v1/score", files={"file": jpeg(1)}).json() == result
    for named in ({"json": {"uri": uri}}, {"params": {"uri": uri}}):
        assert client.post("/v1/score", **named).json() == result | {"uri": uri}


def test_a_large_multipart_upload_touches_no_file(client, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda *_, **__: pytest.fail("the upload went to disk"))
    assert client.post("/v1/score", files={"file": jpeg(0) + bytes(3 << 20)}).json()["status"] == "ok"


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        ({}, "exactly one"),
        ({"content": b"photo", "params": {"uri": "/a.jpg"}}, "exactly one"),
        ({"content": b"not a photo"}, "not an image"),
        ({"content": jpeg(0)[:2000]}, "truncated"),
        ({"files": [("file", b"one"), ("file", b"two")]}, "form"),
        ({"content": b"junk", "headers": {"content-type": "multipart/form-data; boundary=x"}}, "form"),
        ({"content": b"{", "headers": {"content-type": "application/json"}}, "JSON"),
        ({"json": {"url": "/a.jpg"}}, "url"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_input_gets_its_reason(client, sent, reason):
    assert reason in refusal(client.post("/v1/score", **sent), 422)


def test_saliency_is_the_stored_map_or_a_png_in_the_photos_shape(client, scorer):
    expected = scorer.score(jpeg(2))[0].saliency
    assert client.post("/v1/saliency?format=array", content=jpeg(2)).json()["saliency"] == expected.tolist()
    response = client.post("/v1/saliency?size=200", content=jpeg(2))
    png = Image.open(io.BytesIO(response.content))
    assert max(png.size) == 200 and response.headers["x-precision"]
    assert png.width / png.height == pytest.approx(picture(2).width / picture(2).height, 0.02)
    assert np.abs(np.array(png.resize((32, 32))) / 255 - expected).mean() < 0.01


def test_a_bulk_call_gives_a_line_for_each_photo_errors_included(client, photos):
    (photos / "broken.jpg").write_bytes(b"broken")
    uris = [str(photos / name) for name in ("000.jpg", "broken.jpg", "absent.jpg", "../a.jpg", "003.jpg")]
    response = client.post("/v1/bulk", json={"uris": uris})
    lines = list(map(json.loads, response.text.splitlines()))
    assert response.headers["content-type"] == "application/x-ndjson"
    assert [(line["uri"], line.get("code")) for line in lines] == list(
        zip(uris, [None, 422, 404, 403, None], strict=True)
    )
    assert lines[-1] == client.post("/v1/score", json={"uri": uris[-1]}).json()
