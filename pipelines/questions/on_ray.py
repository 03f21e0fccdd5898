"""Running one function over blocks of work, as a Ray Data job."""

from collections.abc import Callable, Sequence
from typing import Any

from ...cluster.blocks import Actor, Flow, through
from ...cluster.sizing import Pool, lay_out, live_nodes, within_memory

_MEMORY_PER_WORKER = 2e9  # of one that holds the models for comments


class AskAbout(Actor):
    def __init__(self, start: Callable[[], Callable[[Any], Any]]) -> None:
        super().__init__()
        self._start = start

    def start(self) -> Callable[[Any], Any]:
        return self._start()


def map_on_ray(start: Callable[[], Callable[[Any], Any]], blocks: Sequence[Any]) -> list[Any]:
    cores = lay_out(within_memory(live_nodes(), _MEMORY_PER_WORKER), "cpu").models
    pool = Pool(1, min(len(blocks), cores.most * cores.cores), 1, cores=1)
    results = dict(Flow().finish_all(blocks, lambda dataset: through(dataset, AskAbout, pool, start)))
    return [results[position] for position in range(len(blocks))]
