"""Compiling a model for OpenVINO. It runs as its own process, so that scoring never holds torch in memory."""

import os
import pickle
import sys
import warnings
from pathlib import Path

import torch

from ...errors import PhotorayError
from ..model import Model
from .cpu import Signature, core, ov, settings
from .modules import build_module
from .runtime import Runtime


def compile_model(model: Model, runtime: Runtime, targets: dict[Signature, Path]) -> None:
    """Writes one compiled graph for each signature in `targets`."""
    module = build_module(model, runtime)
    for signature, path in targets.items():
        example = tuple(torch.ones(shape, dtype=getattr(torch, kind)) for shape, kind in signature)
        traced = torch.jit.trace(module, example, check_trace=False, strict=False)
        graph = ov.convert_model(traced, example_input=example, input=[list(shape) for shape, _ in signature])
        compiled = core().compile_model(graph, "CPU", settings(runtime))
        draft = path.with_suffix(".partial")
        with draft.open("wb") as file:
            file.write(compiled.export_model().getbuffer())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    try:
        compile_model(*pickle.load(sys.stdin.buffer))
    except (PhotorayError, OSError) as error:
        sys.exit(str(error))
