"""A record of the work that actors have begun, which outlives them and so shows what killed them."""

from collections import Counter, defaultdict
from collections.abc import Hashable

import ray
from ray.actor import ActorHandle


def on_this_node() -> dict[str, str]:
    """A label selector. The driver's node is the one that a job cannot outlive anyway."""
    return {"ray.io/node-id": ray.get_runtime_context().get_node_id()}


class Journal:
    """Runs as an actor. `pool` names the actor pool, and `work` stays the same when Ray runs it again."""

    def __init__(self) -> None:
        self._attempts: Counter[Hashable] = Counter()
        self._given_up: defaultdict[str, set[Hashable]] = defaultdict(set)
        self._working_pools: set[str] = set()

    def begin(self, work: Hashable) -> int:
        """How many earlier attempts never ended."""
        self._attempts[work] += 1
        return self._attempts[work] - 1

    def end(self, work: Hashable, working_pool: str | None) -> None:
        del self._attempts[work]
        if working_pool:
            self._working_pools.add(working_pool)

    def give_up(self, work: Hashable, pool: str) -> int:
        """How many rows have killed this pool's actors, or 0 if it has ever finished one."""
        self._given_up[pool].add(work)
        return 0 if pool in self._working_pools else len(self._given_up[pool])


def start_journal() -> ActorHandle:
    actor = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(Journal)
    return actor.options(label_selector=on_this_node()).remote()  # pyright: ignore[reportReturnType]
