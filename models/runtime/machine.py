"""What this machine can run. Asking imports torch only where a GPU may be there."""

import functools
import logging
import os
import platform
import re
import sys
from collections.abc import Sequence
from pathlib import Path

log = logging.getLogger(__name__)


@functools.cache
def cpu_flags() -> frozenset[str]:
    """Linux's feature flags, less those that oneDNN has been told not to use."""
    info = Path("/proc/cpuinfo")
    found = re.search(r"^flags\s*:(.*)$", info.read_text(), re.MULTILINE) if info.exists() else None
    flags = frozenset(found[1].split() if found else [platform.machine()])
    barred = {
        "AVX2": {"avx_vnni", "avx512_vnni", "avx512_bf16"},
        "AVX512_CORE": {"avx_vnni", "avx512_vnni", "avx512_bf16"},
        "AVX2_VNNI": {"avx512_vnni", "avx512_bf16"},
        "AVX512_CORE_VNNI": {"avx512_bf16"},
    }
    return flags - barred.get(os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper(), set())


def usable_gpus(device: str = "auto") -> int:
    """How many GPUs this process's torch can really run models on."""
    return 0 if device == "cpu" else len(cuda_cards()) or int(has_apple_gpu())


def has_apple_gpu() -> bool:
    if sys.platform != "darwin" or platform.machine() != "arm64":
        return False
    import torch

    return torch.mps.is_available()


@functools.cache
def cuda_cards() -> tuple[int, ...]:
    """The NVIDIA cards for which this build of torch has code. torch calls older ones available too."""
    if not _has_nvidia_driver():
        return ()
    import torch

    # A ROCm build answers to `torch.cuda` as well.
    if not torch.version.cuda or not torch.cuda.is_available():
        return ()
    cards = []
    for card in range(torch.cuda.device_count()):
        if has_code_for(torch.cuda.get_device_capability(card), torch.cuda.get_arch_list()):
            cards.append(card)
        else:
            log.warning(
                "This build of torch cannot run on the %s, which is left unused.", torch.cuda.get_device_name(card)
            )
    return tuple(cards)


def _has_nvidia_driver() -> bool:
    return os.path.exists("/dev/nvidiactl") or os.path.exists("/dev/dxg")  # the second is WSL's


def has_code_for(capability: tuple[int, int], architectures: Sequence[str]) -> bool:
    """Machine code (`sm_80`) runs on later cards of its own generation, and PTX (`compute_80`) on any later card."""
    for kind, major, minor in re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(architectures)):
        if (int(major), int(minor)) <= capability and (kind == "compute" or int(major) == capability[0]):
            return True
    return False
