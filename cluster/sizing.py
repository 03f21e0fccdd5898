"""How many actors to ask for, and with what, given the cluster's nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..errors import UsageError

# Beyond this, an actor's one Python thread starts to limit its cores.
MOST_CORES_PER_ACTOR = 8
_DECODING_CORES_PER_GPU = 64  # an upper bound for the autoscaler; decoding is what limits a GPU
Pools = Mapping[str, tuple[int, float]]  # by stage: how many actors of its own, and each one's share of a GPU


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
    own: Mapping[str, Pool] = field(default_factory=dict)  # between the two, for stages that have a pool


def live_nodes() -> list[Node]:
    import ray

    resources = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [Node(node.get("CPU", 0), node.get("GPU", 0), node.get("memory", float("inf"))) for node in resources]


def within_memory(nodes: Sequence[Node], memory_per_core: float) -> list[Node]:
    """The nodes with only the cores that their memory can feed. Beside a GPU, cores only decode and need little."""
    if any(node.gpus for node in nodes):
        return list(nodes)
    return [replace(node, cores=min(node.cores, max(1, node.memory // memory_per_core))) for node in nodes]


def _cpu_pool(nodes: Sequence[Node], most: int | None) -> Pool:
    """The actor size that uses most cores, and of those the largest. An empty cluster must scale up first."""

    def fits(cores: int) -> int:
        return sum(int(node.cores // cores) for node in nodes)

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


def with_pools(nodes: Sequence[Node], pools: Pools, device: str, workers: int | None, actors_per_gpu: int) -> Layout:
    """The pools take a core or a share of a GPU for each actor, and the other models take what is left."""
    own = {name: Pool(1, actors, actors, int(not gpus), gpus) for name, (actors, gpus) in pools.items()}
    cores, gpus = (sum(pool.most * getattr(pool, kind) for pool in own.values()) for kind in ("cores", "gpus"))
    layout, all_gpus = lay_out(nodes, device, workers, actors_per_gpu), sum(node.gpus for node in nodes)
    free = int(sum(node.cores for node in nodes)) - cores
    if free < (1 if layout.decoders else 2) or (gpus and gpus >= all_gpus):
        raise UsageError("The pools leave no room on this cluster for decoding and the encoder. Make them smaller.")
    # Actors of one core fit wherever the pools leave a gap.
    if layout.decoders:
        share = layout.models.gpus * (1 - gpus / max(1, all_gpus))
        return Layout(replace(layout.models, gpus=int(share * 100) / 100), Pool(1, free, free, cores=1), own)
    decoders, models = (free + 3) // 4, min(free - (free + 3) // 4, workers or free)
    return Layout(Pool(1, models, models, cores=1), Pool(1, decoders, decoders, cores=1), own)
