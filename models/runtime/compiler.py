"""Compiling a model for OpenVINO. It runs as its own process, so that scoring never holds torch in memory."""

import os
import pickle
import sys
import warnings
from pathlib import Path

import torch

from ...errors import PhotorayError
from ..model import Model
from .choice import Runtime
from .cpu import core, ov, settings
from .modules import build_module


def compile_model(model: Model, runtime: Runtime, targets: dict[int, Path]) -> None:
    """Writes one compiled graph for each batch size in `targets`."""
    module = build_module(model, runtime)
    for batch_size, path in targets.items():
        example = torch.zeros(batch_size, model.side, model.side, 3, dtype=torch.uint8)
        traced = torch.jit.trace(module, example, check_trace=False, strict=False)
        graph = ov.convert_model(traced, example_input=example, input=[list(example.shape)])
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
