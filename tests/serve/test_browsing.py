"""The table's routes, and the whole API against its own description, on the plain application."""

from datetime import timedelta

import hypothesis
import pytest
import schemathesis

import photoray
from photoray.catalog.search.finder import Finder
from photoray.catalog.table.table import Table
from photoray.serve.settings import Tokens
from pictures import fill, jpeg
from programs import rows
from servers import FULL, bearer, plain_client, refusal

pytestmark = pytest.mark.slow
EXAMPLES = 25


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("browsed")
    (fill(root / "photos", 8) / "broken.jpg").write_bytes(b"broken")
    photoray.score(root / "photos", root / "table.lance")
    return root


@pytest.fixture(scope="module")
def client(root, scorer):
    options = {"finder": Finder(root / "table.lance"), "allow": (str(root / "photos"),), "tokens": Tokens(FULL)}
    client = plain_client(scorer, **options)
    client.headers |= bearer(FULL)
    return client


def names(response):
    assert response.headers["x-model-version"] == response.json()["model_version"]
    return [photo["uri"].rpartition("/")[2] for photo in response.json()["photos"]]


def test_a_row_is_looked_up_whatever_its_status(client, root):
    stored = rows(root / "table.lance")["001.jpg"]
    found = client.get("/v1/photo", params={"uri": stored["uri"], "embedding": True}).json()
    assert found.pop("precision") == stored["runtime"] and found.pop("model_version")
    assert found == {name: stored[name] for name in found} and found["embedding"]
    assert "not an image" in client.get("/v1/photo", params={"uri": str(root / "photos/broken.jpg")}).json()["error"]
    refusal(client.get("/v1/photo?uri=/absent.jpg"), 404)


def test_top_search_and_similar(client, root):
    scored = {name: row["aesthetic"] for name, row in rows(root / "table.lance").items() if row["status"] == "ok"}
    assert names(client.get("/v1/top?limit=3")) == sorted(scored, key=scored.get, reverse=True)[:3]
    assert names(client.get("/v1/top", params={"where": "aesthetic > 10"})) == []
    assert names(client.get("/v1/search?text=a+cat"))[0] == "001.jpg"
    by_upload = names(client.post("/v1/similar?limit=4", content=jpeg(1)))
    by_row = names(client.get("/v1/similar", params={"uri": str(root / "photos/001.jpg"), "limit": 3}))
    assert by_upload == ["001.jpg", *by_row]


@pytest.mark.parametrize("where", ["nonsense(", "absent > 1", "width / 0 > 1", "CAST(uri AS int) > 1"])
def test_wrong_sql_is_the_clients_fault(client, where):
    refusal(client.get("/v1/top", params={"where": where}), 422)


def test_new_commits_show_at_once_and_pruning_does_no_harm(client, root):
    assert "008.jpg" not in names(client.get("/v1/top"))
    photoray.score(fill(root / "photos", 1, start=8), root / "table.lance")
    Table(str(root / "table.lance")).latest().optimize.compact_files()
    pruned = (
        Table(str(root / "table.lance")).latest().cleanup_old_versions(timedelta(0), error_if_tagged_old_versions=False)
    )
    assert pruned.old_versions and "008.jpg" in names(client.get("/v1/top"))


def test_schemathesis_finds_no_server_error_and_no_undescribed_answer(client):
    from schemathesis.specs.openapi import checks

    described = [checks.status_code_conformance, checks.content_type_conformance, checks.response_schema_conformance]
    description, codes = schemathesis.openapi.from_asgi("/openapi.json", client.app, headers=bearer(FULL)), set()
    operations = [found.ok() for found in description.get_all_operations()]
    for operation in operations:

        @hypothesis.settings(max_examples=EXAMPLES, suppress_health_check=list(hypothesis.HealthCheck))
        @hypothesis.given(
            hypothesis.strategies.one_of([operation.as_strategy(mode) for mode in schemathesis.GenerationMode])
        )
        def conforms(case):
            wanted = [schemathesis.checks.not_a_server_error, *described]
            codes.add(case.call_and_validate(headers=bearer(FULL), checks=wanted).status_code)

        conforms()
    assert len(operations) == 14 and {200, 403, 404, 422} <= codes
