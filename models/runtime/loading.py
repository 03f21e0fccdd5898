"""A stored model as a graph on its runtime. Only the library that runs it is imported."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from ..cards import EncoderCard, PretrainedCard
from ..model import Model, shipped
from .choice import choose_runtime
from .machine import usable_gpus
from .runtime import Device, Graph, Precision, Runtime


def load_graph(model: Model, runtime: Runtime, cores: int, outputs: Sequence[str] | None = None) -> Graph:
    """A GPU copies back only the named `outputs`."""
    if runtime.device == "cpu":
        from .cpu import CpuGraph

        return CpuGraph(model, runtime, cores)
    from .gpu import encoder_graph, network_graph
    from .modules import build_module

    module = build_module(model, runtime)
    if isinstance(model.card, EncoderCard):
        return encoder_graph(module, runtime, outputs)
    # A detector's pictures are many times the size of the others'.
    return network_graph(module, runtime, 4 if isinstance(model.card, PretrainedCard) else 16)


def preload_encoder(precision: Precision, device: Device) -> Future[object]:
    """Loads the shipped encoder on a spare core while the caller plans. Keep the result until it is used."""

    def load() -> object:
        if usable_gpus(device) or device not in ("auto", "cpu"):
            return None
        from .cpu import preload

        return preload(shipped("encoder"), choose_runtime(precision, device), count=2)

    return ThreadPoolExecutor(1).submit(load)
