"""How many actors to ask for, and with what, given the cluster's nodes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..errors import UsageError

# Beyond this, an actor's one Python thread starts to limit its cores.
MOST_CORES_PER_ACTOR = 8
Pools = Mapping[str, tuple[int, float]]  # by stage: how many actors of its own, and each one's share of a GPU
_NO_ROOM = "The pools leave no room on this cluster for decoding and the encoder. Make them smaller"


@dataclass(frozen=True)
class Node:
    cores: float
    gpus: float = 0  # as Ray counts them
    memory: float = math.inf
    id: str = ""
    torch_can_use_gpus: bool = True

    @property
    def usable_gpus(self) -> int:
        return int(self.gpus) if self.torch_can_use_gpus else 0


@dataclass(frozen=True)
class Pool:
    """Ray is asked for all the actors at once. Those that do not fit wait, which makes an autoscaler add nodes.

    A pool with `least` asks for only that many, and grows onto cores that become free.
    """

    actors: int
    cores: int  # that each actor reserves
    gpus: float = 0
    least: int | None = None
    avoided_nodes: tuple[str, ...] = ()

    @property
    def label_selector(self) -> dict[str, str] | None:
        return {"ray.io/node-id": f"!in({','.join(self.avoided_nodes)})"} if self.avoided_nodes else None


@dataclass(frozen=True)
class Layout:
    """On CPUs one pool does everything. GPU actors are fed by a pool of decoders."""

    models: Pool
    decoders: Pool | None = None
    own: Mapping[str, Pool] = field(default_factory=dict)  # between the two, for stages that have a pool


def live_nodes() -> list[Node]:
    import ray

    alive = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    return [
        Node(resources.get("CPU", 0), resources.get("GPU", 0), resources.get("memory", math.inf), node_id)
        for node_id, resources in alive.items()
    ]


def unfit_nodes(nodes: Sequence[Node]) -> tuple[str, ...]:
    """Those with GPUs that torch cannot use."""
    return tuple(node.id for node in nodes if not node.torch_can_use_gpus)


def within_memory(nodes: Sequence[Node], memory_per_core: float) -> list[Node]:
    """The nodes with only the cores that their memory can feed, where every core holds a copy of the models."""
    return [replace(node, cores=min(node.cores, max(1, node.memory // memory_per_core))) for node in nodes]


def cpu_pool(nodes: Sequence[Node], actors: int | None = None) -> Pool:
    """Actors of the size that uses most cores, and of such sizes the largest. By default, as many as fit."""

    def fitting(cores: int) -> int:
        return sum(int(node.cores // cores) for node in nodes)

    if not fitting(1):
        return Pool(actors or 1, cores=1)
    cores = max(range(1, MOST_CORES_PER_ACTOR + 1), key=lambda cores: (fitting(cores) * cores, cores))
    return Pool(actors or fitting(cores), cores)


def lay_out(
    nodes: Sequence[Node],
    on_gpus: bool,
    workers: int | None = None,
    actors_per_gpu: int = 1,
    pools: Pools | None = None,
    may_grow: bool = False,
) -> Layout:
    """`workers` is the number of model actors. Each of `pools` takes a core or a share of a GPU for every actor.

    Pools that cannot fit are an error, unless the cluster `may_grow` more GPUs.
    """
    own = {name: Pool(actors, 0 if gpus else 1, gpus) for name, (actors, gpus) in (pools or {}).items()}
    if on_gpus:
        return _on_gpus(nodes, workers, actors_per_gpu, own, may_grow)
    if not own:
        return Layout(cpu_pool(nodes, workers))
    if sum(pool.actors * pool.gpus for pool in own.values()) > sum(node.gpus for node in nodes):
        raise UsageError("The pools need more GPUs than this cluster has. To wait for some, use --device cuda.")
    return _on_cpus_beside(own, nodes, workers)


def _on_cpus_beside(own: Mapping[str, Pool], nodes: Sequence[Node], workers: int | None) -> Layout:
    free = _free_cores(nodes, own)
    if free < 1:
        raise UsageError(f"{_NO_ROOM}.")
    # Actors of one core fit wherever the pools leave a gap. A lone core is shared.
    decoders = math.ceil(free / 4)
    if free == 1:
        return Layout(Pool(1, cores=1), Pool(1, cores=0), own)
    return Layout(Pool(min(free - decoders, workers or free), cores=1), Pool(decoders, cores=1), own)


def _on_gpus(
    nodes: Sequence[Node], workers: int | None, actors_per_gpu: int, own: Mapping[str, Pool], may_grow: bool
) -> Layout:
    gpus = sum(node.usable_gpus for node in nodes)
    pooled = sum(pool.actors * pool.gpus for pool in own.values())
    share = 1 / actors_per_gpu
    if pooled < gpus:
        actors = workers or gpus * actors_per_gpu
        share = share if not pooled else math.floor(share * (1 - pooled / gpus) * 100) / 100
    elif may_grow:
        actors = workers or actors_per_gpu
    else:
        raise UsageError(f"{_NO_ROOM}, or use --device cuda to wait for more GPUs.")
    avoided = unfit_nodes(nodes)
    # GPU actors reserve no core, so that decoders can never crowd them out, nor they the decoders.
    models = Pool(actors, cores=0, gpus=share, avoided_nodes=avoided)
    own = {name: replace(pool, avoided_nodes=avoided) if pool.gpus else pool for name, pool in own.items()}

    # The GPU nodes that an autoscaler adds bring cores too.
    largest = max(nodes, key=lambda node: node.usable_gpus)
    coming = max(0, math.ceil((round(actors * share + pooled, 2) - gpus) / largest.usable_gpus))
    expected = [*nodes, *[largest] * coming]
    if not any(pool.cores for pool in own.values()):
        decoders = cpu_pool(expected)
    elif _free_cores(nodes, own) >= 1:
        decoders = Pool(_free_cores(expected, own), cores=1)
    else:
        raise UsageError(f"{_NO_ROOM}.")
    # A decoder that waited for room could make an autoscaler add a GPU node, only for its cores.
    return Layout(models, replace(decoders, least=1), own)


def _free_cores(nodes: Sequence[Node], own: Mapping[str, Pool]) -> int:
    return sum(int(node.cores) for node in nodes) - sum(pool.actors * pool.cores for pool in own.values())
