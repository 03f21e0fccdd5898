"""How many cores this process may really use."""

import contextlib
import math
import os
import sys
from pathlib import Path

_SHARE_OF_MEMORY = 0.8


def usable_cores(memory_per_core: float = 0) -> int:
    """The affinity mask, lowered to a container's CPU quota and to what the memory can feed."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):  # no cgroup, or a quota of "max"
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return max(1, min(cores, int(_SHARE_OF_MEMORY * _memory() / memory_per_core))) if memory_per_core else cores


def _memory() -> int:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with contextlib.suppress(OSError, ValueError):
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return memory
