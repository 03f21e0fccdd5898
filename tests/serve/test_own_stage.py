"""The manual's example of a stage, as `photoray serve` shows it."""

import re
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

import photoray
from browsers import chromium
from pictures import contrary_head, encoded
from servers import FULL, running_server

pytestmark = pytest.mark.slow
MANUAL = Path(__file__).parents[2] / "docs/extending.md"


def grey(level):
    return encoded(Image.new("RGB", (90, 60), (level,) * 3), "PNG")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("own-stage")
    (root / "brightness.py").write_text(re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1])
    (root / "grey.png").write_bytes(grey(137))
    stage, table = f"{root}/brightness.py:Brightness", root / "table.lance"
    photoray.score(root / "grey.png", table, stages=[stage])
    with running_server("--table", table, "--stage", stage, "--model", contrary_head(root / "contrary")) as server:
        server.uri = str(root / "grey.png")
        yield server


def test_its_column_is_in_the_response(server):
    assert server.post("/v1/score", content=grey(52)).json()["mean_grey"] == 52
    assert server.get("/v1/photo", params={"uri": server.uri}).json()["mean_grey"] == 137


def test_its_number_is_on_the_photos_page(server):
    with chromium() as browser:
        page = browser.new_page()
        page.add_init_script(f"sessionStorage.token = {FULL!r}")
        page.goto(f"{server.base_url}#photo={server.uri}", timeout=120_000)
        expect(page.locator("#labels")).to_contain_text("Mean grey137", timeout=120_000)


def test_another_models_score_is_not_ranked_among_the_tables(server):
    assert server.post("/v1/explain", content=grey(137)).json()["scores"]["aesthetic"]["rank"] is None
    assert server.get("/v1/explain", params={"uri": server.uri}).json()["scores"]["aesthetic"]["rank"] == 1
