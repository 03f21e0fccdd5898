"""Timing a whole process, with everything that it starts."""

import contextlib
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

# Keeps the peers' Ray, Daft and OpenVINO from contacting anything, as photoray does for itself.
NO_CALLS_HOME = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "DAFT_ANALYTICS_ENABLED": "0",
    "DO_NOT_TRACK": "1",
    "SCARF_NO_ANALYTICS": "true",
    "AWS_EC2_METADATA_DISABLED": "true",
}


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float  # of the whole machine, which should be idle otherwise
    peak_mb: float  # the resident memory of all its processes, sampled
    largest_mb: float  # of the largest one
    output: str


def machine() -> str:
    info = Path("/proc/cpuinfo")
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", info.read_text(), re.MULTILINE)) if info.exists() else {}
    features = [flag for flag in ("avx2", "avx512_vnni", "avx512_bf16", "amx_int8") if flag in fields.get("flags", "")]
    name = f"{fields.get('model name', platform.processor())} (family {fields.get('cpu family', '?')})"
    return f"{name}, {os.cpu_count()} cores, {' '.join(features)}"


def photoray(*arguments: object) -> list[object]:
    return [sys.executable, "-P", "-m", "photoray", *arguments]


def _busy_seconds() -> float:
    times = psutil.cpu_times()
    return times.user + times.system + times.nice


def timed(command: list[object], env: dict[str, str] | None = None) -> Usage:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started, busy, peak, largest = time.perf_counter(), _busy_seconds(), 0, 0
        process = psutil.Popen(list(map(str, command)), stdout=out, stderr=err, env=os.environ | (env or {}))
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                sizes = [member.memory_info().rss for member in [process, *process.children(recursive=True)]]
                peak, largest = max(peak, sum(sizes)), max(largest, *sizes)
            with contextlib.suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                process.wait(0.25)
        seconds, busy = time.perf_counter() - started, _busy_seconds() - busy
        out.seek(0)
        err.seek(0)
        if process.returncode:
            raise RuntimeError(f"{command} failed:\n{err.read()[-3000:]}")
        return Usage(seconds, busy, peak / 1e6, largest / 1e6, out.read())


def verdict(name: str, value: float, target: float, unit: str = "", at_most: bool = False) -> None:
    met = value <= target if at_most else value >= target
    print(
        f"{name}: {value:.4g}{unit} (target {'≤' if at_most else '≥'} {target:g}{unit}: {'met' if met else 'MISSED'})",
        flush=True,
    )
