"""Whether the service's replicas fit its pods, from the rendered manifests."""

import math

import pytest
import yaml

from kube import OVERLAYS, cluster_of, rendered
from photoray.serve.application import deployment_options
from photoray.serve.settings import Settings
from programs import wait_for

HEAVY = [(), ("label",), ("ask",), ("label", "ask")]
PEAK_GB = {"api": 2.7, "label": 3.0, "ask": 3.0}  # see the deployment page; `ask` holds a labelling scorer


@pytest.fixture
def service(monkeypatch):
    """Gives an overlay's one group of workers, and the deployments that its head would build."""

    def read(overlay, heavy):
        resources = rendered(overlay)
        service = resources["RayService", "photoray"]
        (head,) = cluster_of(service)["headGroupSpec"]["template"]["spec"]["containers"]
        for source in head["envFrom"]:
            if "configMapRef" in source:
                for name, value in resources["ConfigMap", source["configMapRef"]["name"]]["data"].items():
                    if name.startswith("PHOTORAY_"):
                        monkeypatch.setenv(name, value)
        args = yaml.safe_load(service["spec"]["serveConfigV2"])["applications"][0]["args"]
        (workers,) = cluster_of(service)["workerGroupSpecs"]
        return workers, deployment_options(Settings.from_environment(**args | dict.fromkeys(heavy, True)))

    return read


def size_of(workers):
    """What KubeRay tells Ray that a pod has."""
    limits = workers["template"]["spec"]["containers"][0]["resources"]["limits"]
    return {"num_cpus": int(limits["cpu"]), "num_gpus": int(limits.get("nvidia.com/gpu", 0))}


def packed(workers, deployments, replicas):
    """The names of the replicas on each pod, when a pod is added only for a replica that fits on no other."""
    size, pods = size_of(workers), []

    def fit(names):
        needs = [deployments[name]["ray_actor_options"] for name in names]
        has_room = all(sum(need[kind] for need in needs) <= size[kind] for kind in size)
        return has_room and all(names.count(name) <= deployments[name]["max_replicas_per_node"] for name in names)

    for name in deployments:
        assert fit([name])
        for _ in range(replicas):
            if pod := next((pod for pod in pods if fit([*pod, name])), None):
                pod.append(name)
            else:
                pods.append([name])
    return pods


@pytest.mark.parametrize("heavy", HEAVY, ids=str)
@pytest.mark.parametrize("overlay", OVERLAYS)
def test_every_replica_fits_and_every_pod_has_one(service, overlay, heavy):
    workers, deployments = service(overlay, heavy)
    names, api = ["api", *heavy], deployments["api"]
    pods = packed(workers, deployments, api["autoscaling_config"]["min_replicas"])
    if overlay == "gpu":
        assert pods == [names, names] and api["ray_actor_options"]["num_gpus"] > 0
    else:
        assert pods == [[name] for name in names for _ in range(2)]
    # A pod with no replica has no proxy, and so fails its readiness probe.
    assert max(workers["minReplicas"], workers["replicas"]) <= len(pods)

    memory = workers["template"]["spec"]["containers"][0]["resources"]["limits"]["memory"]
    free = int(memory.removesuffix("Gi")) * 2**30 - int(workers["rayStartParams"]["object-store-memory"])
    assert all(1e9 * sum(PEAK_GB[name] for name in pod) < free for pod in pods)

    in_an_update = math.ceil(api["autoscaling_config"]["max_replicas"] * (1 + api["max_surge_percent"] / 100))
    assert len(packed(workers, deployments, in_an_update)) <= workers["maxReplicas"]


@pytest.mark.slow
@pytest.mark.timeout(300)  # a replica that does not fit would be waited for without end
def test_ray_itself_puts_label_and_ask_on_two_gpu_pods(service):
    """The GPUs are logical, so the replicas are empty ones with the real options."""
    import ray
    from ray import serve
    from ray.cluster_utils import Cluster

    class Replica:
        def __init__(self, *others):
            pass

    workers, deployments = service("gpu", ("label", "ask"))
    nodes, small = Cluster(), {"object_store_memory": 100 << 20}
    try:
        nodes.add_node(num_cpus=0, include_dashboard=False, **small)
        for _ in range(2):
            nodes.add_node(**size_of(workers), **small)
        ray.init(nodes.address, log_to_driver=False)
        serve.start(proxy_location="Disabled")
        heavy = [serve.deployment(Replica, **deployments[name]).bind() for name in ("label", "ask")]
        serve.run(serve.deployment(Replica, **deployments["api"]).bind(*heavy))
        statuses = serve.status().applications["default"].deployments
        assert {name: status.replica_states for name, status in statuses.items()} == {
            name: {"RUNNING": 2} for name in deployments
        }
        assert ray.cluster_resources()["GPU"] == 2
        wait_for(lambda: ray.available_resources().get("GPU", 0) < 0.1)
    finally:
        serve.shutdown()
        ray.shutdown()
        nodes.shutdown()
