"""A Parquet export that holds an error row, in each reader that people use."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import polars
import pytest
from filelock import FileLock

import photoray
from photoray.catalog.export.files import export
from photoray.catalog.table.table import Table
from pictures import fill

pytestmark = pytest.mark.slow
RECIPES = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/hand-offs.md").read_text(), re.S)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    (fill(folder / "photos", 3) / "junk.jpg").write_text("junk")
    photoray.score(folder / "photos", folder / "table.lance")
    export(Table(str(folder / "table.lance")), str(folder / "photos.parquet"))
    return folder / "photos.parquet"


@pytest.fixture(scope="module")
def older_pyarrow():
    """A folder that holds pyarrow 25, installed once and kept."""
    folder = Path(os.environ["PHOTORAY_CACHE"]) / "tests" / f"pyarrow-25-{sys.implementation.cache_tag}"
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            draft = f"{folder}.draft"
            shutil.rmtree(draft, ignore_errors=True)
            install = [
                sys.executable,
                "-m",
                "pip",
                "install",
                "--quiet",
                "--no-deps",
                "--target",
                draft,
                "pyarrow==25.*",
            ]
            subprocess.run(
                install, check=True, env=os.environ | {"HOME": os.environ["REAL_HOME"], "PIP_CONSTRAINT": ""}
            )
            os.rename(draft, folder)
    return folder


def test_pyarrow_25_and_pandas_on_it_read_every_column(exported, older_pyarrow):
    code = """
import pandas, pyarrow, pyarrow.parquet
assert pyarrow.__version__.startswith("25.")
rows = pyarrow.parquet.read_table("photos.parquet").to_pylist()
assert sorted(len(row["embedding"] or []) for row in rows) == [0, 768, 768, 768]
assert pandas.read_parquet("photos.parquet")["embedding"].isna().sum() == 1
"""
    [recipe] = [recipe for recipe in RECIPES if "pandas.read_parquet" in recipe]
    environment = os.environ | {"PYTHONPATH": str(older_pyarrow)}
    subprocess.run([sys.executable, "-c", code + recipe], check=True, cwd=exported.parent, env=environment)


@pytest.mark.parametrize(
    "read",
    [lambda path: duckdb.read_parquet(str(path)).pl(), polars.read_parquet],
    ids=["duckdb", "polars"],
)
def test_other_engines_read_every_column(exported, read):
    rows = read(exported).sort("uri").to_dicts()
    stored = Table(str(exported.with_name("table.lance"))).latest().to_table().sort_by("uri")
    assert [row["status"] for row in rows] == ["ok", "ok", "ok", "error"]
    assert [row["embedding"] for row in rows] == stored["embedding"].to_pylist()


def test_the_documented_recipes_read_it(exported, monkeypatch, capsys):
    monkeypatch.chdir(exported.parent)
    recipes = [recipe for recipe in RECIPES if "photos.parquet" in recipe]
    assert len(recipes) == 3
    for recipe in recipes:
        exec(recipe, {})
        assert "animal" in capsys.readouterr().out
