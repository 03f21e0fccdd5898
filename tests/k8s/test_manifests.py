"""The manifests against a real API server that knows KubeRay's schemas. The tests stand in for its operator."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from kube import K8S, OVERLAYS, ApiServer, cluster_of, pod_templates, rendered
from photoray.serve.settings import NODE_ENVIRONMENT
from pictures import DATA, needs_data
from programs import wait_for

pytestmark = pytest.mark.slow
RUN = "photoray-nightly-run"


def as_list(items):
    return {"apiVersion": "v1", "kind": "List", "items": list(items)}


def apply(api, overlay):
    api.kubectl("apply", "--server-side", "--validate=strict", "-f-", send=as_list(rendered(overlay).values()))


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    server = ApiServer(tmp_path_factory.mktemp("kubernetes"))
    try:
        server.wait()
        schemas = [f"--filename={DATA}/kuberay/ray.io_{name}.yaml" for name in ("rayjobs", "rayservices")]
        server.run("create", "--validate=false", *schemas).check_returncode()
        # `kubectl wait` fails on a definition so new that it has no conditions yet.
        wait_for(lambda: server.run("get", "rayjobs,rayservices").returncode == 0)
        server.kubectl("create", "namespace", "photoray")
        server.kubectl("label", "namespace", "photoray", "pod-security.kubernetes.io/enforce=restricted")
        server.kubectl("create", "serviceaccount", "default")
        apply(server, "cpu")
        yield server
    finally:
        server.stop()


@needs_data
@pytest.mark.parametrize("overlay", OVERLAYS)
def test_an_overlay_is_accepted_and_so_is_each_of_its_pods_as_restricted(api, overlay):
    apply(api, overlay)
    pods = [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "pod-"}, "spec": template["spec"]}
        for template in pod_templates(rendered(overlay))
    ]
    assert api.kubectl("create", "--dry-run=server", "-f-", send=as_list(pods)).count("created") == len(pods) >= 12


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_every_cluster_keeps_to_the_rules(overlay):
    resources = rendered(overlay)
    for (kind, _), item in resources.items():
        if kind not in ("RayJob", "RayService"):
            continue
        cluster = cluster_of(item)
        head, workers = cluster["headGroupSpec"], cluster["workerGroupSpecs"]
        assert cluster["authOptions"]["mode"] == "token" and cluster["enableInTreeAutoscaling"]
        assert head["rayStartParams"]["num-cpus"] == "0" and "tolerations" not in head["template"]["spec"]
        groups = {overlay} if kind == "RayService" else {"cpu", overlay}  # only a job has separate decoders
        assert {group["groupName"] for group in workers} == groups
        assert all(group["minReplicas"] < group["maxReplicas"] for group in workers)
    selected = resources["NetworkPolicy", "photoray"]["spec"]["podSelector"]["matchLabels"]
    for template in pod_templates(resources):
        (container,) = template["spec"]["containers"]
        assert selected.items() <= template["metadata"]["labels"].items()
        assert container["image"].endswith(f":{version('photoray')}-{'cpu' if overlay == 'cpu' else 'cu130'}")
        assert {"cpu", "memory"} <= container["resources"]["requests"].keys() & container["resources"]["limits"].keys()
        for source in container.get("envFrom", []):
            assert "secretRef" in source or ("ConfigMap", source["configMapRef"]["name"]) in resources
    assert NODE_ENVIRONMENT in [item.get("data") for item in resources.values()]
    assert [kind for (kind, _), item in resources.items() if "photoray-tokens" in str(item)] == ["RayService"]


def test_the_image_pins_every_dependency_and_fits_the_manifests():
    lines = (K8S.parent / "constraints.txt").read_text().splitlines()
    pins = dict(line.partition(" ")[0].split("==") for line in lines if not line.startswith("#"))
    project = tomllib.loads((K8S.parent / "pyproject.toml").read_text())["project"]
    for needed in map(Requirement, project["dependencies"]):
        assert pins[canonicalize_name(needed.name)] in needed.specifier
    cluster = cluster_of(rendered("cpu")["RayService", "photoray"])
    user = cluster["headGroupSpec"]["template"]["spec"]["securityContext"]["runAsUser"]
    assert cluster["rayVersion"] == pins["ray"] and f"\nUSER {user}\n" in (K8S / "Dockerfile").read_text()


def test_the_gpu_image_finds_gkes_driver_and_can_compile():
    dockerfile = (K8S / "Dockerfile").read_text()
    assert " LD_LIBRARY_PATH=/usr/local/nvidia/lib64 " in dockerfile and " TRITON_HOME=/tmp/" in dockerfile
    assert re.search(r'"\$TORCH" != cpu .*\n.* install .* g\+\+ ', dockerfile)


@needs_data
@pytest.mark.parametrize(
    ("account", "action"),
    [
        ("photoray", "get secrets"),
        ("photoray", "create rayjobs"),
        ("photoray-nightly", "get secrets"),
        ("photoray-nightly", "create pods"),
        ("photoray-nightly", "delete rayjobs/photoray-score"),
    ],
)
def test_an_account_may_do_no_more_than_it_must(api, account, action):
    assert api.run("auth", "can-i", *action.split(), f"--as=system:serviceaccount:photoray:{account}").stdout == "no\n"


@needs_data
def test_the_nightly_job_never_overlaps_itself_and_reports_failure(api, tmp_path):
    schedule = rendered("cpu")["CronJob", "photoray-nightly"]["spec"]
    job = schedule["jobTemplate"]["spec"]
    pod = job["template"]["spec"]
    (container,) = pod["containers"]
    _, script, pattern, _ = container["command"]
    mounted = rendered("cpu")["ConfigMap", pod["volumes"][0]["configMap"]["name"]]["data"]
    (tmp_path / "script.py").write_text(mounted[script.removeprefix(container["volumeMounts"][0]["mountPath"] + "/")])
    (tmp_path / "token").write_text(api.kubectl("create", "token", pod["serviceAccountName"]))
    (tmp_path / "namespace").write_text("photoray")
    shutil.copy(api.certificate, tmp_path / "ca.crt")

    def launch():
        env = os.environ | {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(api.port)}
        command = [sys.executable, tmp_path / "script.py", pattern, tmp_path]
        launcher = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)
        return launcher, launcher.stdout.readline(), json.loads(api.kubectl("get", "rayjob", RUN, "-ojson"))

    def end(launcher, **status):
        patch = json.dumps({"status": status})
        api.kubectl("patch", "rayjob", RUN, "--subresource=status", "--type=merge", "-p", patch)
        return launcher.wait(60), launcher.stdout.read()

    lost, said, run = launch()
    assert "Started" in said and not run["spec"]["suspend"] and "photoray label" in run["spec"]["entrypoint"]
    lost.kill()
    second, said, same = launch()
    assert "still going" in said and same["metadata"]["uid"] == run["metadata"]["uid"]
    code, said = end(second, jobDeploymentStatus="Failed", jobStatus="FAILED", message="Most photos failed.")
    assert [code] == job["podFailurePolicy"]["rules"][0]["onExitCodes"]["values"] and "Most photos failed." in said

    next_night, _, fresh = launch()
    assert fresh["metadata"]["uid"] != run["metadata"]["uid"] and schedule["concurrencyPolicy"] == "Forbid"
    assert end(next_night, jobDeploymentStatus="Complete", jobStatus="SUCCEEDED")[0] == 0
