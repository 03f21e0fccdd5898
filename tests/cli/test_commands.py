import contextlib
import csv
import json
import os
import pty
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from photoray import score
from pictures import jpeg
from programs import photoray, rows, with_startup_code

FORBID = "import sys\nsys.modules.update(dict.fromkeys({}))"


def forbidding(tmp_path, *modules):
    return with_startup_code(tmp_path / "forbid", FORBID.format(modules))


def test_a_first_run_needs_no_photos_and_says_what_to_do_next(tmp_path):
    run = photoray("demo", cwd=tmp_path)
    assert all(part in run.stdout for part in ("12 scored", "Best:", "Worst:", "Next: photoray top"))
    assert len(photoray("top", "-n", 3, cwd=tmp_path).stdout.splitlines()) == 4
    assert "12 ok, 0 error, 0 missing" in photoray("status", cwd=tmp_path).stdout


@pytest.mark.slow
def test_commands_import_only_what_they_need(photos, table, tmp_path, scorer):
    assert "score" in photoray("--help", env=forbidding(tmp_path, "numpy", "pyarrow")).stdout
    photoray("score", photos, "--table", table, "--device", "cpu", env=forbidding(tmp_path, "torch", "ray"))
    no_model = forbidding(tmp_path, "torch", "ray", "openvino") | {"PHOTORAY_TABLE": str(table)}
    assert "Nothing to do" in photoray("score", photos, env=no_model).stdout
    assert json.loads(photoray("status", "--json", env=no_model).stdout)["ok"] == 4


@pytest.mark.slow
def test_a_terminal_gets_a_progress_bar(archive, table):
    terminal, child = pty.openpty()
    command = [sys.executable, "-m", "photoray", "score", archive[0] / "0[0-7]*", "--table", table]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=child, env=os.environ | {"TERM": "xterm"}):
        os.close(child)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux says that the other end has closed
            while more := os.read(terminal, 4096):
                shown += more
    assert all(part in shown for part in (b"of 80 photos", b"/s", b" left"))


def test_top_ranks_and_filters_ok_rows(archive):
    ranked = sorted(rows(archive[1]).values(), key=lambda row: (row["quality"], row["uri"]))
    options = ["--by", "quality", "--worst", "-n", 5, "--where", "width > 200 OR width < 0", "--json"]
    listed = json.loads(photoray("top", "--table", archive[1], *options).stdout)
    assert [row["uri"] for row in listed] == [row["uri"] for row in ranked if row["width"] > 200][:5]


@pytest.mark.slow
def test_exports_hold_errors_but_not_missing_rows_and_keep_text_as_text(photos, table, tmp_path):
    (photos / "junk.jpg").write_text("junk")
    (tmp_path / "list.csv").write_text("path,id\nphotos/000.jpg,=1+1\n")
    score([tmp_path / "list.csv", photos], table)
    (photos / "001.jpg").unlink()
    score(photos, table)
    for name in ("out.csv", "out.JSONL", "out.parquet"):
        photoray("export", tmp_path / name, "--table", table, "--where", "true OR true")
    sheet = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    lines = [json.loads(line) for line in (tmp_path / "out.JSONL").read_text().splitlines()]
    stored = pq.read_table(tmp_path / "out.parquet").to_pylist()
    for exported, own_id in ((sheet, "'=1+1"), (lines, "=1+1"), (stored, "=1+1")):
        assert sorted(row["status"] for row in exported) == ["error", "ok", "ok", "ok"]
        assert own_id in [row["id"] for row in exported]
    assert "embedding" not in lines[0]
    assert {len(row["embedding"] or []) for row in stored} == {0, 768}


def test_a_files_name_cannot_drive_the_terminal(tmp_path, table):
    (tmp_path / "\x1b[2J[bold].jpg").write_bytes(jpeg(0))
    assert "\\x1b[2J[bold].jpg" in photoray("score", tmp_path / "*.jpg", "--table", table).stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["score", "nowhere"], 1, "does not exist"),
        (["score", "."], 1, "No photos"),
        (["score", "odd://x"], 2, "Cannot read odd://"),
        (["score", "PHOTOS", "--model", "nowhere"], 1, "is not a model"),
        (["score", "PHOTOS", "--precision", "half"], 2, "'auto', 'full'"),
        (["status"], 1, "There is no table"),
        (["relabel"], 1, "There is no table"),
        (["top", "--table", "TABLE", "--where", "beauty > 1"], 2, "beauty"),
        (["top", "--table", "TABLE", "--where", "width > 1 height > 1"], 2, "--where"),
        (["top", "--table", "TABLE", "--by", "uri"], 2, "Cannot rank"),
        (["export", "out.xlsx", "--table", "TABLE"], 2, ".parquet"),
    ],
)
def test_mistakes_get_a_plain_message_and_leave_nothing_behind(archive, tmp_path, arguments, status, message):
    places = dict(zip(("PHOTOS", "TABLE"), archive, strict=True))
    run = photoray(*(places.get(argument, argument) for argument in arguments), status=status, cwd=tmp_path)
    assert message in run.stderr and not run.stdout
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_finding_and_handing_on_need_no_torch(photos, table, tmp_path):
    (photos / "twin.jpg").write_bytes(jpeg(2))
    score(photos, table)
    env = forbidding(tmp_path, "torch", "ray", "transformers") | {"PHOTORAY_TABLE": str(table)}

    def output(*arguments):
        return photoray(*arguments, env=env, cwd=photos).stdout

    assert output("search", "a", "cat", "--where", "width > 0").splitlines()[1].endswith(" 001.jpg")
    assert json.loads(output("similar", "002.jpg", "--json"))[0]["uri"] == f"{photos}/twin.jpg"
    assert len(output("top", "--diverse", "--per", "folder").splitlines()) == 1 + 4
    [group] = json.loads(output("duplicates", "--json"))
    assert (group["keep"], group["others"]) == (f"{photos}/002.jpg", [f"{photos}/twin.jpg"])
    assert all(part in output("status") for part in ("This or better", "█", "100.0%", "99"))
    assert "Wrote sidecars for 5 photos" in output("xmp", "--stars")
    assert "Wrote r.html" in output("report", "r.html")
