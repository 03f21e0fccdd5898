"""How many actors to ask for, and with what, given the cluster's nodes."""

from collections.abc import Sequence
from dataclasses import dataclass

# Cores in one actor share a copy of the model; beyond this, its one Python thread starts to limit them.
MOST_CORES_PER_ACTOR = 8
_MEMORY_PER_ACTOR = 1 << 30
_DECODING_CORES_PER_GPU = 64  # an upper bound for the autoscaler; decoding is what limits a GPU


@dataclass(frozen=True)
class Node:
    cores: float
    gpus: float = 0
    memory: float = float("inf")


@dataclass(frozen=True)
class Pool:
    least: int
    most: int
    start: int
    cores: int
    gpus: float = 0


@dataclass(frozen=True)
class Layout:
    """On CPUs one pool does everything. GPU actors are fed by a pool of decoders."""

    models: Pool
    decoders: Pool | None = None


def live_nodes() -> list[Node]:
    import ray

    resources = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [Node(node.get("CPU", 0), node.get("GPU", 0), node.get("memory", float("inf"))) for node in resources]


def _cpu_pool(nodes: Sequence[Node], most: int | None) -> Pool:
    """The actor size that uses most cores, and of those the largest. An empty cluster must scale up first."""

    def fits(cores: int) -> int:
        return sum(int(min(node.cores // cores, max(1, node.memory / _MEMORY_PER_ACTOR))) for node in nodes)

    cores = max(range(1, MOST_CORES_PER_ACTOR + 1), key=lambda cores: (fits(cores) * cores, cores)) if fits(1) else 1
    now = max(1, fits(cores))
    # One actor is enough to go on with, so a busy cluster or a lost node never stalls the job.
    return Pool(1, most or now, min(now, most or now), cores)


def lay_out(nodes: Sequence[Node], device: str, workers: int | None = None, actors_per_gpu: int = 1) -> Layout:
    """`workers` caps the model actors; above what fits now, it lets an autoscaler add nodes."""
    gpus = int(sum(node.gpus for node in nodes))
    if device in ("cpu", "mps") or (device == "auto" and not gpus):
        return Layout(_cpu_pool(nodes, workers))
    now = max(1, gpus) * actors_per_gpu
    most = workers or now
    # GPU actors reserve no core, so that decoders can never crowd them out, nor they the decoders.
    models = Pool(1, most, min(now, most), cores=0, gpus=1 / actors_per_gpu)
    decoders = _cpu_pool(nodes, None)
    if most > now or not gpus:
        decoders = _cpu_pool(nodes, max(decoders.most, most * _DECODING_CORES_PER_GPU // decoders.cores))
    return Layout(models, decoders)
