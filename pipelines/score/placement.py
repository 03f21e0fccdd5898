"""The user's wishes about where and how the models run."""

from dataclasses import dataclass, field

from ...cluster.session import NONE
from ...cluster.sizing import Pools
from ...errors import UsageError
from ...models.runtime.runtime import Device, Precision
from ...stages.pipeline import Pipeline
from ...stages.schema import ENCODER


@dataclass(frozen=True)
class Placement:
    precision: Precision = "auto"
    device: Device = "auto"
    cluster: str | None = None
    workers: int | None = None
    actors_per_gpu: int = 1
    pools: Pools = field(default_factory=dict)

    def checked(self, pipeline: Pipeline) -> Pipeline:
        poolable = {step.name: step.stage for step in pipeline.pixel_steps if step.name != ENCODER}
        for name, (actors, gpus) in self.pools.items():
            if name not in poolable:
                raise UsageError(
                    f"No stage '{name}' of this run can have a pool. Choose from: {', '.join(poolable) or 'none'}."
                )
            if actors < 1 or not 0 <= gpus <= 1 or (gpus and not poolable[name].uses_gpu):
                raise UsageError(f"The pool for {name} needs an actor, each with at most one GPU; text takes none.")
        if self.pools and self.cluster == NONE:
            raise UsageError("Pools need Ray. Leave out --cluster none.")
        return pipeline
