"""Where a training job runs: in this process, or on Ray Train."""

import contextlib
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch

from ...cluster.session import NONE, connected, hush
from ...cluster.sizing import live_nodes
from ...errors import PhotorayError
from ...models.runtime.choice import Device, gpu_count
from ...scoring.cores import usable_cores
from .checkpoint import Checkpoints, History, State
from .loop import Job, fit

_RESTARTS = 3
Watcher = Callable[[History, int], None]  # the finished epochs, and how many are planned


@dataclass(frozen=True)
class Runner:
    cluster: str = NONE
    workers: int | None = None  # by default one per GPU, or else one per node
    device: Device = "auto"
    watch: Watcher | None = None

    @property
    def on_ray(self) -> bool:
        return self.cluster != NONE

    def session(self) -> contextlib.AbstractContextManager[None]:
        cores = max(usable_cores(), self.workers or 1)
        return connected(self.cluster, cores) if self.on_ray else contextlib.nullcontext()

    def run(self, job: Job) -> State:
        watch = self.watch or (lambda history, epochs: None)
        if not self.on_ray:
            device = torch.device("cuda" if gpu_count(self.device) and torch.cuda.is_available() else "cpu")
            return fit(job, device, lambda state: watch(state.history, job.schedule.epochs))
        with self.session(), tempfile.TemporaryDirectory() as scratch:
            checkpoints = job.checkpoints or Checkpoints(scratch)
            with _polling(lambda: watch(checkpoints.history(), job.schedule.epochs)):
                self._run_on_ray(replace(job, checkpoints=checkpoints), scratch)
            if not checkpoints.exists():
                raise PhotorayError(
                    f"The workers' {checkpoints.folder} is not this machine's. Use S3 or a shared disk."
                )
            return checkpoints.load()

    def _scaling(self, examples: int) -> tuple[int, int, bool]:
        """Workers, the cores of each, and whether they use GPUs."""
        nodes = [node for node in live_nodes() if node.cores >= 1]
        gpus = int(sum(node.gpus for node in nodes))
        use_gpu = self.device == "cuda" or (self.device == "auto" and gpus > 0)
        workers = min(examples, self.workers or max(1, gpus if use_gpu else len(nodes)))
        # Photos are decoded before training starts, so workers may take every core without starving Ray Data.
        fitting = (c for c in range(64, 0, -1) if sum(node.cores // c for node in nodes) >= workers)
        return workers, 1 if use_gpu else next(fitting, 1), use_gpu

    def _run_on_ray(self, job: Job, scratch: str) -> None:
        import ray
        from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
        from ray.train.torch import TorchTrainer

        workers, cores, use_gpu = self._scaling(len(job.train))
        validation = job.validation.split(workers) if job.validation is not None else [None] * workers
        shares = [
            replace(job, train=t, validation=v) for t, v in zip(job.train.split(workers), validation, strict=True)
        ]
        trainer = TorchTrainer(
            _work,
            train_loop_config={"shares": [ray.put(share) for share in shares], "cores": cores},
            scaling_config=ScalingConfig(num_workers=workers, use_gpu=use_gpu, resources_per_worker={"CPU": cores}),
            # Ray would continue any earlier run of the same name. Our checkpoints decide that instead.
            run_config=RunConfig(
                name=uuid.uuid4().hex, storage_path=scratch, failure_config=FailureConfig(max_failures=_RESTARTS)
            ),
        )
        try:
            trainer.fit()
        except TrainingFailedError as error:
            raise PhotorayError(f"Training failed: {str(error).strip().splitlines()[-1]}") from error


def _work(config: dict[str, Any]) -> None:
    import ray
    import ray.train.torch

    hush()
    torch.set_num_threads(min(config["cores"], usable_cores()))
    job: Job = ray.get(config["shares"][ray.train.get_context().get_world_rank()])
    # Reported once, since each report makes the workers wait for Ray's controller.
    ray.train.report(fit(job, ray.train.torch.get_device()).history[-1])


@contextlib.contextmanager
def _polling(look: Callable[[], None]) -> Iterator[None]:
    done = threading.Event()

    def poll() -> None:
        while not done.wait(1):
            with contextlib.suppress(PhotorayError):
                look()

    threading.Thread(target=poll, daemon=True).start()
    try:
        yield
        look()
    finally:
        done.set()
