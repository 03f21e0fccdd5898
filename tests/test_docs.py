import re
import shlex
from pathlib import Path

import pytest

from photoray.archive.samples import copy_samples
from photoray.models.vocabulary import parse_vocabulary
from photoray.stages import presets
from photoray.stages.config import Config
from programs import photoray, rows

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_column_reference_follows_the_stages():
    scored = presets.scoring(Config()).schema
    for fields in (scored, [field for field in presets.widest().schema if field.name not in scored.names]):
        described = [f"| `{f.name}` | {f.metadata[b'description'].decode()} |" for f in fields if f.metadata]
        assert "\n".join(described) in (ROOT / "docs/table.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert anchor in [
                title.lower().replace(" ", "-").replace("`", "")
                for title in re.findall(r"^#+ (.*)", target.read_text(), re.M)
            ]


def test_the_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    copy_samples("photoray-samples")
    for code in examples("docs/scoring.md", "python") + examples("docs/table.md", "python"):
        exec(code, {})
    assert "food and drink" in capsys.readouterr().out
    assert list(parse_vocabulary("example", *examples("docs/scoring.md", "yaml"))) == ["season", "venue"]


@pytest.mark.slow
def test_the_page_on_extending_can_be_followed(tmp_path, monkeypatch, capsys, request):
    monkeypatch.chdir(tmp_path)
    request.getfixturevalue("local_ray")  # its workers start in this folder, as a user's would
    copy_samples("photoray-samples")
    steps = r"(?:as\s`(\w+\.py)`:\n\n)?```(python|sh)\n(.*?)```"
    for file, language, code in re.findall(steps, (ROOT / "docs/extending.md").read_text(), re.DOTALL):
        if file:
            Path(file).write_text(code)
        elif language == "python":
            exec(code, {"__name__": "example"})
        else:
            for words in map(shlex.split, code.splitlines()):
                shown = photoray(*words[1:]).stdout
                assert words[1] != "top" or "photoray-samples/" in shown
    assert "'mean_grey':" in capsys.readouterr().out
    coffee = rows("photoray.lance")["coffee.png"]
    assert coffee["thing"] == "espresso" and coffee["is_wide"] and 90 < coffee["mean_grey"] < 110
