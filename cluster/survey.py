"""Finding out what a cluster's nodes can really run. An empty cluster is first made to add one."""

import logging
from collections.abc import Callable
from dataclasses import replace

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ..errors import PhotorayError
from .sizing import Node, live_nodes

log = logging.getLogger(__name__)


def survey(device: str, usable_gpus: Callable[[], int]) -> list[Node]:
    """The nodes, once there is one with a core and, for the device `cuda`, one with a GPU.

    Ray counts Apple, AMD and Intel GPUs, and cards too old for torch, so `usable_gpus` is asked on each GPU node.
    """
    if device == "cuda" and not any(node.gpus for node in live_nodes()):
        _wait_for_node("GPU", num_cpus=0, num_gpus=1)
    if not any(node.cores >= 1 for node in live_nodes()):
        _wait_for_node("worker", num_cpus=1, num_gpus=0)
    nodes = live_nodes()
    if device == "cpu":
        return nodes
    # A task that reserves no GPU sees all of its node's, and waits for none. Its process then ends, which frees them.
    count = ray.remote(num_cpus=0, max_calls=1)(lambda: usable_gpus())
    answers = {
        node.id: count.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node.id, soft=False)).remote()
        for node in nodes
        if node.gpus
    }
    nodes = [replace(node, torch_can_use_gpus=_has_some(answers[node.id])) if node.gpus else node for node in nodes]
    if answers.keys() - {node.id for node in live_nodes()}:  # one was lost meanwhile
        return survey(device, usable_gpus)
    if device == "cuda" and not any(node.usable_gpus for node in nodes):
        raise PhotorayError(
            "The device cuda was asked for, but torch can use none of the GPUs that Ray counts. "
            "Check that the workers have a CUDA build of torch that supports their cards."
        )
    return nodes


def _wait_for_node(kind: str, num_cpus: int, num_gpus: int) -> None:
    """A waiting task makes an autoscaler add a node, whose shape then sizes the actors."""
    log.info("Waiting for the cluster to add a %s node.", kind)
    task = ray.remote(num_cpus=num_cpus, num_gpus=num_gpus)(lambda: None).remote()
    try:
        ray.get(task)
    except (KeyboardInterrupt, SystemExit):
        ray.cancel(task)  # the connection may be the caller's, and last
        raise


def _has_some(count: ray.ObjectRef) -> bool:
    try:
        return ray.get(count) > 0
    except RayTaskError as error:
        raise PhotorayError(f"A Ray worker could not look for GPUs: {error.cause!r}") from error
    except RayError:  # the node is gone, or its driver crashes whoever asks
        return False
