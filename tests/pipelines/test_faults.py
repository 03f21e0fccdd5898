"""Real processes meet real faults, and must end with the table of an undisturbed run."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time

import lance
import pytest

from pictures import jpeg
from programs import (
    children,
    descendants,
    finish,
    is_running,
    photoray,
    results,
    row_count,
    rows,
    start,
    titled,
    wait_for,
    wait_for_rows,
    with_startup_code,
)

pytestmark = pytest.mark.slow
both_runners = pytest.mark.parametrize("cluster", ["none", "local"])
OFTEN = {"PHOTORAY_COMMIT_SECONDS": "0.3"}
# Makes Pillow crash or hang, inside C code, on files that say so.
POISON = """
import ctypes, sys
if any(argument.endswith("decoding.child") for argument in sys.orig_argv):
    from PIL import Image
    plain_open = Image.open
    def poisoned_open(file, *more, **options):
        if file.getvalue().startswith(b"crash"):
            ctypes.string_at(0)
        if file.getvalue().startswith(b"hang"):
            ctypes.PyDLL(None).sleep(999)
        return plain_open(file, *more, **options)
    Image.open = poisoned_open
"""


def underway(archive, table, cluster, env=OFTEN):
    job = start("score", archive[0], "--table", table, "--cluster", cluster, "--json", env=env)
    wait_for_rows(job, table)
    return job


def assert_resumes(archive, table):
    kept = row_count(table)
    assert 0 < kept < 120
    assert json.loads(photoray("score", archive[0], "--table", table, "--json").stdout)["scored"] == 120 - kept
    assert results(table) == results(archive[1])


@both_runners
def test_a_killed_driver_loses_only_uncommitted_work(archive, table, cluster):
    job = underway(archive, table, cluster)
    # Ray's two agents take a minute to notice.
    left = children(job.pid, lambda process: "Agent" not in process.name())
    job.kill()
    job.wait()
    assert_resumes(archive, table)
    wait_for(lambda: not any(map(is_running, left)), seconds=90)


def data_files(table):
    """Those in the folder, and those that some version of the table uses."""
    dataset = lance.dataset(table)
    versions = (dataset.checkout_version(entry["version"]) for entry in dataset.versions())
    used = {file.path for version in versions for part in version.get_fragments() for file in part.metadata.files}
    return set(os.listdir(table / "data")), used


def test_kills_at_many_moments_of_committing_lose_and_repeat_nothing(archive, table):
    photoray("score", archive[0] / "000.jpg", "--table", table)
    kept = [1]
    # A commit writes to these folders in turn, and each job is killed as soon as a file appears in one.
    for folder in ("data", "_transactions", "_versions", "data"):
        before = set(os.listdir(table / folder))
        job = start("score", archive[0], "--table", table, env={"PHOTORAY_COMMIT_SECONDS": "0"})
        while job.poll() is None and set(os.listdir(table / folder)) <= before:
            time.sleep(0.0002)
        job.kill()
        assert job.wait() == -signal.SIGKILL, "the job had ended by itself"
        kept.append(row_count(table))
    written, committed = data_files(table)
    assert written - committed, "no kill fell between writing rows and committing them"
    assert kept == sorted(kept)
    assert_resumes(archive, table)


@both_runners
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_a_signal_commits_finished_work_and_leaves_no_process(archive, table, cluster, number):
    job = underway(archive, table, cluster)
    started = children(job.pid)
    (os.killpg if number == signal.SIGINT else os.kill)(job.pid, number)
    said = finish(job, 128 + number).stderr
    assert "Stopped" in said and "SIGTERM" not in said
    wait_for(lambda: not descendants(job) and not any(map(is_running, started)), seconds=30)
    summary = json.loads(next(table.glob("_photoray/runs/*.json")).read_text())
    assert (summary["outcome"], summary["scored"]) == ("interrupted", row_count(table))
    assert_resumes(archive, table)


@pytest.mark.parametrize("cluster", ["none", pytest.param("local", marks=pytest.mark.exhaustive)])
def test_a_photo_that_crashes_or_hangs_its_decoder_costs_only_its_own_row(photos, archive, table, tmp_path, cluster):
    for name in ("crash", "hang"):
        (photos / f"{name}.jpg").write_bytes(name.encode() + jpeg(0))
    env = with_startup_code(tmp_path / "poison", POISON) | {"PHOTORAY_DECODE_SECONDS": "5"}
    photoray("score", photos, "--table", table, "--cluster", cluster, env=env)
    found = results(table)
    assert "crashed on it (SIGSEGV)" in found.pop("crash.jpg")["error"]
    assert "hung" in found.pop("hang.jpg")["error"]
    assert len(found) == 4 and found.items() <= results(archive[1]).items()


def test_a_killed_actor_is_replaced(archive, table):
    job = underway(archive, table, "local")
    actors = children(job.pid, titled("ScorePhotos"))
    assert actors
    actors[0].kill()
    finish(job)
    assert results(table) == results(archive[1])


@pytest.mark.parametrize("indexed", [False, True])
def test_two_jobs_share_a_table(archive, table, indexed):
    if indexed:
        photoray("score", archive[0] / "0[0-5]*", "--table", table)
        lance.dataset(table).create_scalar_index("uri", "BTREE")
        lance.dataset(table).create_index("embedding", "IVF_FLAT", num_partitions=2)
    for job in [start("score", archive[0], "--table", table, env=OFTEN) for _ in range(2)]:
        finish(job)
    assert results(table) == results(archive[1])


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if (
        not shutil.which("mount")
        or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], capture_output=True).returncode
    ):
        pytest.skip("mounting a small disk needs root on Linux")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_fails_plainly_and_the_next_run_goes_on(archive, small_disk):
    table = small_disk / "table.lance"
    job = underway(archive, table, "none")
    with contextlib.suppress(OSError):
        (small_disk / "ballast").write_bytes(bytes(9 << 20))
    assert "is full" in finish(job, 1).stderr
    assert {row["status"] for row in rows(table).values()} == {"ok"}
    (small_disk / "ballast").unlink()
    assert_resumes(archive, table)
