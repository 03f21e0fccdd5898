"""Rendering the manifests, and a real Kubernetes API server on loopback."""

import functools
import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest
import yaml

from programs import wait_for
from s3_servers import free_port

K8S = Path(__file__).parents[2] / "k8s"
OVERLAYS = sorted(path.name for path in (K8S / "overlays").iterdir())


def need(*programs):
    if absent := [name for name in programs if not shutil.which(name)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{absent[0]} is not installed; ./run-tests installs it")


@functools.cache
def rendered(overlay):
    """By kind and name."""
    need("kustomize")
    text = subprocess.check_output(["kustomize", "build", K8S / "overlays" / overlay])
    return {(item["kind"], item["metadata"]["name"]): item for item in yaml.load_all(text, yaml.CSafeLoader)}


def cluster_of(resource):
    return resource["spec"].get("rayClusterSpec") or resource["spec"].get("rayClusterConfig")


def pod_templates(value):
    if isinstance(value, dict) and "containers" in value.get("spec", {}):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from pod_templates(part)


class ApiServer:
    """With RBAC and pod security, and no controllers: what is applied stays as it is."""

    def __init__(self, folder):
        need("etcd", "kube-apiserver", "kubectl", "openssl")
        self.folder, self.port, self._token = folder, free_port(), uuid.uuid4().hex
        self.certificate, key = folder / "apiserver.crt", folder / "accounts.key"
        (folder / "tokens.csv").write_text(f"{self._token},admin,1,system:masters")
        subprocess.run(["openssl", "genrsa", "-out", key], check=True, capture_output=True)
        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self._processes = [
            self._start(
                "etcd",
                data_dir=folder / "etcd",
                listen_client_urls=etcd,
                advertise_client_urls=etcd,
                listen_peer_urls=peer,
            ),
            self._start(
                "kube-apiserver",
                etcd_servers=etcd,
                bind_address="127.0.0.1",
                advertise_address="127.0.0.1",
                endpoint_reconciler_type="none",
                secure_port=self.port,
                cert_dir=folder,
                token_auth_file=folder / "tokens.csv",
                authorization_mode="RBAC",
                service_account_issuer="https://localhost",
                service_account_key_file=key,
                service_account_signing_key_file=key,
                enable_garbage_collector=False,  # with no controller to run it, a deletion would wait for ever
            ),
        ]

    def _start(self, program, **flags):
        with (self.folder / f"{program}.log").open("w") as log:
            options = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
            return subprocess.Popen([program, *options], stdout=log, stderr=log)

    def wait(self):
        wait_for(lambda: self.run("get", "--raw", "/readyz").returncode == 0)

    def run(self, *arguments, send=None):
        server = [f"--server=https://127.0.0.1:{self.port}", f"--certificate-authority={self.certificate}"]
        command = ["kubectl", *server, f"--token={self._token}", "--namespace=photoray", *map(str, arguments)]
        env = os.environ | {"KUBECONFIG": os.devnull}
        return subprocess.run(command, input=send and json.dumps(send), capture_output=True, text=True, env=env)

    def kubectl(self, *arguments, send=None):
        done = self.run(*arguments, "--warnings-as-errors", send=send)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def stop(self):
        for process in self._processes:
            process.kill()
            process.wait()
