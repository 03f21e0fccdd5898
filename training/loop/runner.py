"""Where a training job runs: in this process, or on Ray Train."""

import contextlib
import importlib
import logging
import signal
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch

from ...cluster.cores import usable_cores
from ...cluster.session import LOCAL, NONE, connected, handler_kept
from ...cluster.sizing import Pool, unfit_nodes
from ...errors import PhotorayError
from ...models.runtime.choice import choose_runtime
from ...models.runtime.machine import cuda_cards
from ...models.runtime.runtime import Device
from .checkpoint import History, State
from .fit import CPU, Job, fit

log = logging.getLogger(__name__)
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
        if not self.on_ray:
            return contextlib.nullcontext()
        importlib.import_module("ray.train")  # which sets its logger's level, and so must come before the session
        return connected(self.cluster, max(usable_cores(), self.workers or 1))

    def run(self, job: Job) -> State:
        watch = self.watch or (lambda history, epochs: None)
        if not self.on_ray:
            runtime = choose_runtime(device=self.device)
            device = torch.device("cuda", runtime.card) if runtime.device == "cuda" else CPU
            return fit(job, device, lambda state: watch(state.history, job.schedule.epochs))
        with self.session():
            if not (checkpoints := job.checkpoints):
                return self._run_on_ray(job)
            with _polling(lambda: watch(checkpoints.history(), job.schedule.epochs)):
                return self._run_on_ray(job)

    def _scaling(self, examples: int) -> Pool:
        from ...cluster.survey import survey

        if self.cluster == LOCAL:
            choose_runtime(device=self.device)  # Ray would wait for a GPU that cannot come
        nodes = [node for node in survey(self.device, _count_cuda_cards) if node.cores >= 1]
        gpus = sum(node.usable_gpus for node in nodes)
        use_gpu = self.device == "cuda" or (self.device == "auto" and gpus > 0)
        workers = min(examples, self.workers or max(1, gpus if use_gpu else len(nodes)))
        if workers > (gpus if use_gpu else sum(node.cores for node in nodes)):
            if self.cluster == LOCAL:
                raise PhotorayError(f"This machine has too few {'GPUs' if use_gpu else 'cores'} for {workers} workers.")
            log.info("Waiting for the cluster to make room for %d workers.", workers)
        if use_gpu:
            return Pool(workers, cores=1, gpus=1, avoided_nodes=unfit_nodes(nodes))
        # Photos are decoded before training starts, so workers may take every core without starving Ray Data.
        fitting = (cores for cores in range(64, 0, -1) if sum(node.cores // cores for node in nodes) >= workers)
        return Pool(workers, cores=next(fitting, 1))

    def _run_on_ray(self, job: Job) -> State:
        import ray
        from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
        from ray.train.torch import TorchConfig, TorchTrainer
        from ray.util.queue import Queue

        pool = self._scaling(len(job.train))
        workers = pool.actors
        validation = job.validation.split(workers) if job.validation is not None else [None] * workers
        shares = [
            replace(job, train=t, validation=v) for t, v in zip(job.train.split(workers), validation, strict=True)
        ]
        outcome = Queue(actor_options={"num_cpus": 0})
        with tempfile.TemporaryDirectory() as scratch:
            # Ray would continue any earlier run of the same name. Our checkpoints decide that instead.
            fresh = RunConfig(uuid.uuid4().hex, scratch, failure_config=FailureConfig(max_failures=_RESTARTS))
            trainer = TorchTrainer(
                _work,
                train_loop_config={"shares": list(map(ray.put, shares)), "pool": pool, "outcome": outcome},
                scaling_config=ScalingConfig(
                    num_workers=workers,
                    use_gpu=bool(pool.gpus),
                    resources_per_worker={"CPU": pool.cores},
                    label_selector=pool.label_selector,
                ),
                torch_config=TorchConfig(backend="nccl" if pool.gpus else "gloo"),
                run_config=fresh,
            )
            try:
                with handler_kept(signal.SIGINT):  # after a shutdown, Ray's would start a new cluster
                    trainer.fit()
            except TrainingFailedError as error:
                raise PhotorayError(f"Training failed: {str(error).strip().splitlines()[-1]}") from error
        return outcome.get()


def _count_cuda_cards() -> int:
    """Training has no use for Apple's GPUs, which Ray counts too."""
    return len(cuda_cards())


def _work(config: dict[str, Any]) -> None:
    import ray
    import ray.train.torch

    pool: Pool = config["pool"]
    torch.set_num_threads(min(pool.cores, usable_cores()))
    rank = ray.train.get_context().get_world_rank()
    job: Job = ray.get(config["shares"][rank])
    if job.checkpoints and not job.checkpoints.is_visible():
        raise PhotorayError(f"A worker cannot see {job.checkpoints.folder}. Put --out on S3 or a shared disk.")
    state = fit(job, ray.train.torch.get_device() if pool.gpus else CPU)
    if rank == 0:
        config["outcome"].put(State(state.history, best=state.best))
    # Reported once, since each report makes the workers wait for Ray's controller.
    ray.train.report(state.history[-1])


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
