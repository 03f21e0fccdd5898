"""Running photoray as its own process, and looking at what it left."""

import contextlib
import os
import subprocess
import sys
import time
import uuid

import psutil

from photoray.catalog.table.table import Table

# Refuses, and records, any attempt by any Python process to reach beyond loopback.
WATCH_NETWORK = """
import os, sys
def watch(event, arguments):
    address = {"socket.connect": 1, "socket.sendto": 1, "socket.getaddrinfo": 0}.get(event)
    if address is None or (address and not isinstance(arguments[1], tuple)):
        return
    host = arguments[1][0] if address else arguments[0]
    if host not in (None, "", "localhost", "::1", "0.0.0.0") and not str(host).startswith("127."):
        print(event, host, sys.orig_argv, file=open(os.environ["NETWORK_LOG"], "a"))
        raise OSError("beyond loopback")
sys.addaudithook(watch)
"""


def start(*arguments, env=None, cwd=None):
    """The process, with a `mark` that everything it starts inherits."""
    mark = uuid.uuid4().hex
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "photoray", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TEST_MARK": mark} | (env or {}),
        cwd=cwd,
        start_new_session=True,
    )
    process.mark = mark
    return process


def finish(process, status=0):
    out, err = process.communicate(timeout=400)
    assert process.returncode == status, err
    assert "Traceback" not in err
    return subprocess.CompletedProcess(process.args, status, out, err)


def photoray(*arguments, status=0, **options):
    return finish(start(*arguments, **options), status)


def descendants(process):
    """Whatever it started that still runs, orphans included."""
    found = []
    for other in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if other.pid != process.pid and other.environ().get("TEST_MARK") == process.mark:
                found.append(other)
    return found


def children(pid, matching=lambda process: True):
    """At any depth. Ray's idle workers come and go, so any of them may end while it is looked at."""
    found = []
    for child in psutil.Process(pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            found += [child] * bool(matching(child))
    return found


def titled(text):
    return lambda process: text in " ".join(process.cmdline())


def is_running(process):
    with contextlib.suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.1)
    return value


def wait_for_rows(job, table):
    wait_for(lambda: job.poll() is not None or row_count(table))
    assert job.poll() is None, job.communicate()


def with_startup_code(folder, code):
    """An environment in which every Python process runs `code` first."""
    folder.mkdir(exist_ok=True)
    (folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}


def row_count(table):
    table = Table(str(table))
    return table.latest().count_rows() if table.exists() else 0


def rows(table):
    """By file name. No URI may occur twice. When a row was written is left out."""
    stored = Table(str(table)).latest().to_table().drop_columns("changed_at").to_pylist()
    by_name = {row["uri"].rpartition("/")[2]: row for row in stored}
    assert len(by_name) == len(stored)
    return by_name


def results(table):
    """What must not depend on where, when or how the photos were scored."""
    incidental = ("uri", "source", "added_at", "source_version")
    return {name: {k: v for k, v in row.items() if k not in incidental} for name, row in rows(table).items()}
