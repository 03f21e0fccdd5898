"""The manifests' entry points and Serve config, on three Ray nodes with MinIO, driven as KubeRay drives them.

As in the image, every process has only the folder of `photoray fetch`: its caches are empty, and it has no network.
The tests tell one story, in order, since each step needs the one before.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import boto3
import httpx2
import pytest
import yaml

from kube import K8S, cluster_of, rendered
from photoray.archive.storage import store_for
from photoray.models.runtime.cpu import cache_folder
from photoray.training.networks.recipes import named_recipes
from pictures import jpeg
from programs import WATCH_NETWORK, photoray, wait_for, with_startup_code
from s3_servers import CREDENTIALS, free_port
from servers import FULL, SCORING, bearer, refusal, traffic

pytestmark = pytest.mark.slow
RATED = 24


def resource(kind, name):
    return rendered("cpu")[kind, name]


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The Dockerfile's environment, with its folders moved under a temporary one."""
    root, dockerfile = tmp_path_factory.mktemp("image"), (K8S / "Dockerfile").read_text()
    declared = re.findall(r"(\w+)=(\S+)", re.search(r"^ENV (.*\\\n)*.*", dockerfile, re.M)[0])
    env = {name: f"{root}{value}" if value.startswith("/") else value for name, value in declared}
    folder = re.search(r"photoray fetch (\S+)", dockerfile)[1]
    assert "HF_HUB_CACHE" in photoray("fetch", f"{root}{folder}").stdout
    env |= {"HF_HOME": str(root / "empty"), "NETWORK_LOG": str(root / "network.log")}
    yield env | with_startup_code(root / "watch", WATCH_NETWORK)
    # Compiling is most of this module's time, and later tests need the same graphs.
    for graph in Path(env["PHOTORAY_CACHE"]).glob("*.blob"):
        with store_for(str(graph)).drafting(str(cache_folder() / graph.name)) as draft:
            shutil.move(graph, draft)
    shutil.rmtree(f"{root}{folder}")
    assert not (root / "network.log").exists(), (root / "network.log").read_text()


@pytest.fixture(scope="module")
def pods(image, minio):
    """Gives the environment of a pod, with the secrets that the deployment page has one make."""
    secrets = {
        "photoray-s3": CREDENTIALS | {"AWS_ENDPOINT_URL": minio.url},
        "photoray-tokens": {"PHOTORAY_TOKEN": FULL, "PHOTORAY_SCORING_TOKEN": SCORING},
    }

    def environment(template):
        (container,) = template["spec"]["containers"]
        env = image | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        for source in container["envFrom"]:
            ((kind, reference),) = source.items()
            name = reference["name"]
            env |= secrets[name] if kind == "secretRef" else resource("ConfigMap", name)["data"]
        return env

    return environment


@pytest.fixture(scope="module")
def cluster(pods):
    """The service's cluster, which is a job's with the tokens added."""
    from ray.cluster_utils import Cluster

    spec, nodes, port = cluster_of(resource("RayService", "photoray")), Cluster(), free_port()
    head, (workers,) = spec["headGroupSpec"], spec["workerGroupSpecs"]
    agents = []
    try:
        for group, options in (
            (head, {"include_dashboard": True, "dashboard_port": port}),
            (workers, {}),
            (workers, {}),
        ):
            given, limits = group["rayStartParams"], group["template"]["spec"]["containers"][0]["resources"]["limits"]
            agents.append(free_port())
            with mock.patch.dict(os.environ, pods(group["template"])):
                nodes.add_node(
                    num_cpus=int(given.get("num-cpus", limits["cpu"])),
                    object_store_memory=int(given["object-store-memory"]),
                    dashboard_agent_listen_port=agents[-1],
                    **options,
                )
        token = bearer(os.environ["RAY_AUTH_TOKEN"])
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", headers=token, timeout=120) as dashboard:
            yield SimpleNamespace(
                dashboard=dashboard, agents=agents, head=nodes.head_node.node_id, env=pods(head["template"])
            )
    finally:
        nodes.shutdown()


@pytest.fixture(scope="module")
def upload(cluster, minio):
    """Puts bytes at an s3:// URL. The source starts with the rated photos."""
    keys = dict(zip(("aws_access_key_id", "aws_secret_access_key", "region_name"), CREDENTIALS.values(), strict=True))
    s3 = boto3.client("s3", endpoint_url=minio.url, **keys)
    s3.create_bucket(Bucket=cluster.env["PHOTORAY_SOURCE"].split("/")[2])

    def put(url, data):
        s3.put_object(Bucket=url.split("/")[2], Key=url.split("/", 3)[3], Body=data)

    for number in range(RATED):
        put(f"{cluster.env['PHOTORAY_SOURCE']}/{number}.jpg", jpeg(number))
    return put


@pytest.fixture
def submit(cluster, pods):
    def run(name):
        spec = resource("RayJob", name)["spec"]
        command = f"ray job submit --address {cluster.dashboard.base_url} -- {spec['entrypoint']}"
        env = os.environ | pods(spec["submitterPodTemplate"])
        done = subprocess.run(["bash", "-c", command], env=env, capture_output=True, text=True, timeout=500)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_the_first_scoring(cluster, upload, submit):
    assert httpx2.get(cluster.dashboard.base_url.join("/api/jobs/")).status_code == 401
    assert f"{RATED} scored" in submit("photoray-score")


def test_training(cluster, upload, submit):
    ratings = "photo,rating\n" + "".join(f"{number}.jpg,{1 + number % 8}\n" for number in range(RATED))
    upload(cluster.env["PHOTORAY_RATINGS"], ratings.encode())
    assert f"Saved in {cluster.env['PHOTORAY_OUT']}" in submit("photoray-train")


@pytest.mark.exhaustive
def test_the_nightly_job_labels_new_uploads_and_old_rows(cluster, upload, submit):
    upload(f"{cluster.env['PHOTORAY_SOURCE']}/new.jpg", jpeg(RATED))
    submit("photoray-nightly")
    rows = json.loads(photoray("top", "-n", 100, "--json", env=cluster.env).stdout)
    assert len(rows) == RATED + 1 and all(row["tone"] for row in rows)


@pytest.mark.exhaustive
def test_the_service_answers_off_the_head_and_takes_a_new_model_without_dropping_a_request(cluster):
    spec, port = resource("RayService", "photoray")["spec"], free_port()
    config = yaml.safe_load(spec["serveConfigV2"]) | {"http_options": {"host": "127.0.0.1", "port": port}}

    def deploy(**changes):
        config["applications"][0]["args"] |= changes
        cluster.dashboard.put("/api/serve/applications/", json=config).raise_for_status()

    def running():
        application = cluster.dashboard.get("/api/serve/applications/").json()["applications"]["photoray"]
        assert application["status"] != "DEPLOY_FAILED", application
        return application["status"] == "RUNNING" and application

    deploy(min_replicas=1)  # which leaves a node for the update, as the autoscaler would add one
    deployments = wait_for(running, 300)["deployments"]
    assert set(deployments) == {"api"}
    assert cluster.head not in {replica["node_id"] for each in deployments.values() for replica in each["replicas"]}

    (container,) = cluster_of(resource("RayService", "photoray"))["workerGroupSpecs"][0]["template"]["spec"][
        "containers"
    ]
    for probe, here in (("livenessProbe", cluster.agents[1]), ("readinessProbe", port)):
        assert httpx2.get(f"http://127.0.0.1:{here}{container[probe]['httpGet']['path']}").status_code == 200

    with httpx2.Client(base_url=f"http://127.0.0.1:{port}", headers=bearer(FULL), timeout=120) as client:
        named = {"uri": f"{cluster.env['PHOTORAY_SOURCE']}/0.jpg"}
        stored = client.get("/v1/photo", params=named).json()
        assert client.post("/v1/score", json=named).json()["aesthetic"] == stored["aesthetic"]
        assert len(client.get("/v1/search?text=a+cat").json()["photos"]) == 10
        refusal(client.get("/v1/top", headers=bearer(SCORING)), 403)
        with traffic(client) as responses:
            deploy(model=[cluster.env["PHOTORAY_OUT"]])
            wait_for(lambda: responses[-1].headers["x-model-version"] != stored["model_version"] and running(), 300)
        assert {response.status_code for response in responses} == {200}


@pytest.mark.exhaustive
def test_every_other_command_that_needs_weights_finds_them(cluster, tmp_path):
    """In one process, which spares importing torch for each."""
    photo, env = (
        f"{cluster.env['PHOTORAY_SOURCE']}/1.jpg",
        cluster.env | {"PHOTORAY_WORKERS": "", "PHOTORAY_CLUSTER": "none"},
    )
    (tmp_path / "labels.yaml").write_text("season: [summer, winter]")
    (tmp_path / "comments.csv").write_text("photo,comment\n1.jpg,I love the warm window light on the cat's face.")
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(named_recipes()["small-omori"] | {"side": 64}))
    commands = [
        ["search", "a cat"],
        ["similar", photo],
        ["duplicates"],
        ["report", "report.html"],
        ["ask", photo, "How is the light?"],
        ["dataset", "--out", "questions", "--comments", "comments.csv"],
        ["train", "vqa", "--questions", "questions", "--out", "answerer", "--width", "32", "--epochs", "1"],
        ["train", "aesthetics", "--recipe", "tiny.yaml", "--out", "network", "--epochs", "1"],
        ["evaluate", "shipped"],
        ["relabel", "--vocabulary", "labels.yaml"],
    ]
    code = f"from photoray.cli.app import app\nfor words in {commands}: assert not app(words, standalone_mode=False)"
    subprocess.run([sys.executable, "-P", "-c", code], env=os.environ | env, cwd=tmp_path, check=True)
    assert "season" in json.loads(photoray("top", "--json", env=cluster.env).stdout)[0]
