"""Running one function over blocks of work, as a Ray Data job or in this process."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import pyarrow as pa

from ...cluster.blocks import contents_of, number_of, pack
from ...cluster.session import NONE
from ...cluster.sizing import lay_out, live_nodes

Block = TypeVar("Block")
Result = TypeVar("Result")


class _Worker:
    def __init__(self, start: Callable[[], Callable[[Any], Any]]) -> None:
        self._work = start()

    def __call__(self, block: pa.Table) -> pa.Table:
        return pack(number_of(block), self._work(contents_of(block)))


def map_blocks(start: Callable[[], Callable[[Block], Result]], blocks: Sequence[Block], cluster: str) -> list[Result]:
    """`start` runs once in each worker, and gives the function. Results are in the order of the blocks."""
    if cluster == NONE or not blocks:
        return list(map(start(), blocks)) if blocks else []
    import ray.data

    pool = lay_out(live_nodes(), "cpu").models
    actors = ray.data.ActorPoolStrategy(min_size=1, max_size=min(len(blocks), pool.most * pool.cores))
    dataset = ray.data.from_blocks([pack(*numbered) for numbered in enumerate(blocks)])  # pyright: ignore[reportArgumentType]
    done = dataset.map_batches(
        _Worker,  # pyright: ignore[reportArgumentType]
        fn_constructor_args=[start],
        compute=actors,
        batch_size=1,
        batch_format="pyarrow",
        num_cpus=1,
        max_restarts=0,
    )
    finished: list[Any] = list(done.iter_batches(batch_size=1, batch_format="pyarrow"))
    return list(map(contents_of, sorted(finished, key=number_of)))
