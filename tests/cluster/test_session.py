"""photoray as a library on Ray."""

import subprocess
import sys

import pytest

from photoray.cluster.session import connected
from photoray.errors import PhotorayError

CALLER = """
import logging, os, signal, sys, warnings
import ray.data
import photoray

def settings():
    loggers = map(logging.getLogger, ("", "ray", "ray.data", "photoray"))
    return {
        "levels": [(logger.level, logger.propagate) for logger in loggers],
        "context": repr(ray.data.DataContext.get_current()),
        "environment": {name: value for name, value in os.environ.items() if name.startswith(("RAY", "GLOO"))},
        "handler": signal.getsignal(signal.SIGTERM),
    }

logging.getLogger("ray.data").setLevel(logging.WARNING)
before = settings()
assert photoray.score(sys.argv[1], sys.argv[2], cluster="local").runner == "ray"
for name, value in settings().items():
    assert value == before[name], (name, value, before[name])
"""


@pytest.mark.slow
def test_a_job_leaves_the_callers_logging_ray_settings_and_environment_alone(photos, table, scorer, monkeypatch):
    for name in ("RAY_USAGE_STATS_ENABLED", "RAY_AUTH_MODE", "RAY_AUTH_TOKEN"):
        monkeypatch.delenv(name)
    run = subprocess.run([sys.executable, "-P", "-c", CALLER, photos, table], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_a_ray_that_photoray_does_not_know_is_not_started(monkeypatch):
    import ray

    monkeypatch.setattr(ray, "__version__", "3.0.0")
    with pytest.raises(PhotorayError, match=r"local Ray 3\.0\.0 on loopback"), connected("local", 1):
        pass
    assert not ray.is_initialized()
