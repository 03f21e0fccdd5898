"""Runs a copy of a suspended RayJob and waits for it: `nightly.py NAME SERVICE_ACCOUNT_FOLDER`.

The copy always has the same name, so the API server itself rules out two at once.
"""

import os
import ssl
import sys
import time
from pathlib import Path
from typing import Any

import httpx2

RUN_FAILED = 3  # the CronJob retries any other exit code
POLL_SECONDS = 1
Job = dict[str, Any]


class RayJobs:
    def __init__(self, account: Path) -> None:
        self._account = account
        host, port = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
        path = f"/apis/ray.io/v1/namespaces/{(account / 'namespace').read_text()}"
        self._client = httpx2.Client(
            base_url=httpx2.URL(scheme="https", host=host, port=port, path=path),
            verify=ssl.create_default_context(cafile=account / "ca.crt"),
            timeout=60,
        )

    def call(self, method: str, name: str = "", body: Job | None = None) -> Job | None:
        token = (self._account / "token").read_text()  # Kubernetes replaces it within the hour
        url, headers = f"rayjobs/{name}".rstrip("/"), {"Authorization": f"Bearer {token}"}
        response = self._client.request(method, url, json=body, headers=headers)
        return None if name and response.status_code == 404 else response.raise_for_status().json()


def has_ended(job: Job) -> bool:
    return job.get("status", {}).get("jobDeploymentStatus") in ("Complete", "Failed", "ValidationFailed")


def start(jobs: RayJobs, pattern: str, run: str) -> None:
    original = jobs.call("GET", pattern) or sys.exit(f"There is no RayJob {pattern}.")
    jobs.call("DELETE", run, {"propagationPolicy": "Foreground"})
    while jobs.call("GET", run):
        time.sleep(POLL_SECONDS)
    jobs.call("POST", body=original | {"metadata": {"name": run}, "spec": original["spec"] | {"suspend": False}})


def main(pattern: str, account: str) -> int:
    jobs, run = RayJobs(Path(account)), f"{pattern}-run"
    if (earlier := jobs.call("GET", run)) and not has_ended(earlier):
        print(f"Following {run}, which is still going.", flush=True)
    else:
        start(jobs, pattern, run)
        print(f"Started {run}.", flush=True)
    while (job := jobs.call("GET", run)) and not has_ended(job):
        time.sleep(POLL_SECONDS)
    status = job["status"] if job else {"message": "It was deleted."}
    succeeded = status.get("jobStatus") == "SUCCEEDED"
    print(f"{run} {'succeeded' if succeeded else 'failed'}. {status.get('message', '')}")
    return 0 if succeeded else RUN_FAILED


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
