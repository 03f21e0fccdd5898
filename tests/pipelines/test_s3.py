import itertools
import json
import tarfile
import time

import pytest

from photoray import PhotorayError, score
from photoray.catalog.maintenance import forget
from photoray.catalog.table.table import Table
from pictures import jpeg
from programs import finish, photoray, results, row_count, rows, start, wait_for_rows


def upload(bucket, count):
    for number in range(count):
        bucket.put_object(Key=f"photos/{number:03}.jpg", Body=jpeg(number))
    return f"{bucket.url}/photos"


@pytest.mark.parametrize("cluster", ["none", "local"])
@pytest.mark.slow
def test_photos_table_and_model_can_all_live_on_s3(bucket, archive, cluster, other_head, tmp_path):
    source, table = upload(bucket, 4), f"{bucket.url}/table.lance"
    photoray("score", source, "--table", table, "--cluster", cluster)
    assert results(table).items() <= results(archive[1]).items()
    bucket.put_object(Key="photos/000.jpg", Body=jpeg(9))
    bucket.Object("photos/001.jpg").delete()
    summary = score(f"{source}/", table, model=other_head)
    assert (summary.scored, summary.missing, summary.relabeled) == (1, 1, 4)
    assert score(source, table).relabeled == 0
    photoray("export", f"{bucket.url}/out.jsonl", "--table", table)
    assert bucket.Object("out.jsonl").get()["Body"].read().count(b"\n") == 3
    forget(Table(table), [f"{source}/001.jpg"])
    assert not any(b"001.jpg" in stored.get()["Body"].read() for stored in bucket.objects.filter(Prefix="table"))


@pytest.mark.slow
def test_shards_and_manifests_are_read_from_s3(bucket, photos, table, tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.add(photos / "003.jpg", "003.jpg")
    bucket.upload_file(tmp_path / "a.tar", "a.tar")
    upload(bucket, 2)
    bucket.put_object(Key="list.csv", Body=b"key,id\nphotos/000.jpg,zero\na.tar,\n")
    score(f"{bucket.url}/list.csv", table)
    assert {name: (row["status"], row["id"]) for name, row in rows(table).items()} == {
        "000.jpg": ("ok", "zero"),
        "003.jpg": ("ok", None),
    }


@pytest.mark.slow
def test_throttling_is_waited_out_and_cold_objects_are_retried_next_run(bucket, proxy, table):
    source, calls = upload(bucket, 4), itertools.count()

    def fault(method, path):
        if path.endswith("000.jpg"):
            return 403, "InvalidObjectState"
        return (503, "SlowDown") if path.endswith("001.jpg") and next(calls) < 2 else None

    proxy.fault = fault
    assert score(source, table).errors == {"cannot be read: it is in cold storage; restore it": 1}
    proxy.fault = lambda method, path: None
    proxy.requests.clear()
    assert score(source, table).planned == {"retry": 1}
    assert [path[-7:] for _, path in proxy.requests if path.endswith(".jpg")] == ["000.jpg"]
    assert {row["status"] for row in rows(table).values()} == {"ok"}


@pytest.mark.slow
def test_a_failed_refresh_keeps_the_good_result(bucket, proxy, table):
    source = upload(bucket, 3)
    score(source, table)
    before = rows(table)
    bucket.put_object(Key="photos/000.jpg", Body=jpeg(9))
    proxy.fault = lambda method, path: (403, "AccessDenied") if path.endswith("000.jpg") else None
    assert (score(source, table).failed, rows(table)) == (
        1,
        before | {"000.jpg": before["000.jpg"] | {"transient": True}},
    )
    proxy.fault = lambda method, path: None
    assert score(source, table).planned == {"retry": 1}
    assert rows(table)["000.jpg"]["embedding"] != before["000.jpg"]["embedding"]


def test_a_listing_that_breaks_off_marks_nothing(bucket, proxy, table, monkeypatch):
    source = upload(bucket, 3)
    score(source, table)
    monkeypatch.setattr("photoray.archive.storage.s3._PAGE_SIZE", 1)
    monkeypatch.setattr("photoray.archive.sources.listing._BATCH", 1)
    proxy.fault = lambda method, path: (403, "AccessDenied") if "continuation-token" in path else None
    with pytest.raises(PhotorayError, match="Cannot list"):
        score(source, table)
    assert {row["status"] for row in rows(table).values()} == {"ok"}


@pytest.mark.slow
@pytest.mark.parametrize("cluster", ["none", "local"])
def test_expired_credentials_fail_the_run_and_blame_no_photo(bucket, proxy, table, cluster):
    source = upload(bucket, 4)
    proxy.fault = lambda method, path: (400, "ExpiredToken") if path.endswith(".jpg") else None
    assert "credentials" in photoray("score", source, "--table", table, "--cluster", cluster, status=1).stderr
    assert row_count(table) == 0


@pytest.mark.slow
def test_an_outage_of_photos_and_table_is_waited_out(bucket, minio, archive):
    source, table = upload(bucket, 120), f"{bucket.url}/table.lance"
    job = start(
        "score", source, "--table", table, "--json", env={"PHOTORAY_COMMIT_SECONDS": "0.5", "AWS_MAX_ATTEMPTS": "1"}
    )
    wait_for_rows(job, table)
    minio.stop()
    time.sleep(6)
    assert job.poll() is None
    minio.start()
    assert json.loads(finish(job).stdout)["failed"] == 0
    assert results(table) == results(archive[1])
