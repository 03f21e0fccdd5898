import os
import shutil
import site
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def tracked_files():
    listed = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, capture_output=True, text=True)
    if listed.returncode:
        pytest.skip("not a git checkout")
    return [Path(name) for name in listed.stdout.split("\0")[:-1]]


def test_every_package_is_listed_for_installation():
    packages = {".".join(["photoray", *path.parent.parts]) for path in tracked_files() if path.name == "__init__.py"}
    assert packages == set(tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"])


@pytest.mark.slow
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_runs_the_job_outside_the_checkout(tmp_path, route):
    def run(*command, cwd=tmp_path):
        env = os.environ | {"HOME": os.environ["REAL_HOME"]}  # for pip's own settings
        return subprocess.run(command, cwd=cwd, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout

    source = tmp_path / "source"
    for path in tracked_files():
        (source / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, source / path)
    if route == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", source)
        target = next(tmp_path.glob("*.whl"))
    else:
        for command in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-mtest"],
        ):
            run("git", *command, cwd=source)
        target = f"git+{source.as_uri()}"
    venv.create(tmp_path / "env")
    run(sys.executable, "-m", "pip", "--python", tmp_path / "env/bin/python", "install", "--no-deps", target)
    shutil.rmtree(source)
    # A plain path entry lends the dependencies, but not the hook through which the checkout is installed.
    packages = next(tmp_path.glob("env/lib/*/site-packages"))
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    assert "12 scored" in run(tmp_path / "env/bin/photoray", "demo")
    data = [path for path in tracked_files() if path.parts[0] in ("models", "pipelines", "serve")]
    assert [path for path in data if not (packages / "photoray" / path).exists()] == []
