"""Ray's real autoscaler, whose nodes are processes on this machine.

Ray's own `AutoscalingCluster` needs a file that its wheel lacks, and ends by killing every Ray on the machine.
"""

import contextlib
import json
import os
import socket
import subprocess
import sys
import threading
import uuid

import psutil

_HEAD_ID = "f" * 51 + "00000"  # what Ray's provider of local nodes expects
QUICK_TO_NOTICE_A_DEATH = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 1000}

# Start-up code with which Ray's logical GPUs pass for usable ones. Their actors compute on the CPU.
PRETEND_GPUS = """
import sys
if any(argument.endswith("default_worker.py") for argument in sys.orig_argv):
    from photoray.models.runtime import choice, machine
    machine.usable_gpus = lambda device="auto": 1
    really_choose = choice.choose_runtime
    choice.choose_runtime = lambda precision="auto", device="auto": really_choose(precision, "cpu")
"""


class AutoscaledCluster:
    """`groups` gives each group's resources and most nodes."""

    def __init__(self, folder, groups, env=None):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.address, self._mark = f"127.0.0.1:{port}", uuid.uuid4().hex
        config = folder / "cluster.json"
        config.write_text(json.dumps(_config(self.address, groups)))
        options = {
            "port": port,
            "autoscaling-config": config,
            "num-cpus": 0,
            "include-dashboard": "false",
            "dashboard-agent-listen-port": 0,
            "min-worker-port": 0,
            "max-worker-port": 0,
            "object-store-memory": 200_000_000,
            "system-config": json.dumps(QUICK_TO_NOTICE_A_DEATH),
        }
        variables = {
            "CLUSTER_MARK": self._mark,
            "RAY_FAKE_CLUSTER": "1",
            "RAY_enable_autoscaler_v2": "1",
            "RAY_CLOUD_INSTANCE_ID": _HEAD_ID,
            "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        }
        command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--head"]
        command += [f"--{name}={value}" for name, value in options.items()]
        self.started, self._closed = {}, threading.Event()
        with (folder / "ray.log").open("w") as log:
            subprocess.run(command, env=os.environ | variables | (env or {}), stdout=log, stderr=log, check=True)
        threading.Thread(target=self._watch, daemon=True).start()

    def nodes(self, group=None):
        """The raylets of the live workers."""
        found = []
        for process in psutil.process_iter(["name"]):
            with contextlib.suppress(psutil.Error):
                variables = process.environ() if process.info["name"] == "raylet" else {}
                if variables.get("CLUSTER_MARK") == self._mark and (own := variables.get("RAY_NODE_TYPE_NAME")):
                    self.started[process.pid] = own
                    found += [process] if group in (None, own) else []
        return found

    def ever_started(self, group):
        return list(self.started.values()).count(group)

    def _watch(self):
        while not self._closed.wait(0.5):
            self.nodes()

    def close(self):
        self._closed.set()
        for _ in range(2):  # the autoscaler may have been starting a node
            for process in psutil.process_iter():
                with contextlib.suppress(psutil.Error):
                    if process.environ().get("CLUSTER_MARK") == self._mark:
                        for doomed in (*process.children(recursive=True), process):
                            with contextlib.suppress(psutil.Error):
                                doomed.kill()


def _config(address, groups):
    store = {"object_store_memory": 500_000_000}
    types = {
        name: {"resources": resources | store, "node_config": {}, "min_workers": 0, "max_workers": most}
        for name, (resources, most) in groups.items()
    }
    commands = ("initialization", "setup", "head_setup", "worker_setup", "head_start_ray", "worker_start_ray")
    return {
        "cluster_name": "test",
        "max_workers": sum(most for _, most in groups.values()),
        "idle_timeout_minutes": 0.4,
        "upscaling_speed": 10,
        "provider": {
            "type": "external",
            "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
            "gcs_address": address,
            "head_node_id": _HEAD_ID,
            "launch_multiple": True,
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
        },
        "available_node_types": types | {"ray.head.default": {"resources": {}, "node_config": {}, "max_workers": 0}},
        "head_node_type": "ray.head.default",
        "auth": {},
        "file_mounts": {},
        "cluster_synced_files": [],
        **{f"{name}_commands": [] for name in commands},
    }
