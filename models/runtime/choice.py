"""Which runtime suits this machine."""

from typing import get_args

from ...errors import PhotorayError, UsageError
from .machine import cpu_flags, cuda_cards, has_apple_gpu
from .runtime import Device, Precision, Runtime


def check_options(precision: str, device: str) -> None:
    for name, value, allowed in (("precision", precision, get_args(Precision)), ("device", device, get_args(Device))):
        if value not in allowed:
            raise UsageError(f"The {name} must be one of {', '.join(allowed)}, not {value!r}.")


def choose_runtime(precision: Precision = "auto", device: Device = "auto") -> Runtime:
    check_options(precision, device)
    exact = precision == "full"
    if device in ("auto", "cuda") and (cards := cuda_cards()):
        import torch

        has_bf16 = torch.cuda.get_device_capability(cards[0]) >= (8, 0)
        return Runtime("cuda", "fp32" if exact else "bf16" if has_bf16 else "fp16", card=cards[0])
    if device in ("auto", "mps") and has_apple_gpu():
        return Runtime("mps", "fp32" if exact else "fp16")
    if device not in ("auto", "cpu"):
        raise PhotorayError(f"The device {device} was asked for, but torch finds none here that it can use.")
    if exact:
        return Runtime("cpu", "fp32")
    flags = cpu_flags()
    # Without VNNI, int8 products overflow unless the weights give up a bit, which costs too much fidelity.
    vnni = bool(flags & {"avx512_vnni", "avx_vnni"})
    return Runtime("cpu", "bf16" if "avx512_bf16" in flags else "fp32", int8=vnni, merged=True)
