"""A MinIO of its own, in a region of its own, whose temporary keys really expire."""

import time

import boto3
import lance
import pyarrow as pa
import pytest

import photoray
from photoray.archive import storage
from photoray.catalog.table.table import Table
from s3_servers import CREDENTIALS, KEY_SECONDS, KeyVendor, Minio

pytestmark = pytest.mark.slow
REGION = "eu-north-1"


@pytest.fixture(scope="module")
def strict_minio(minio, tmp_path_factory):
    server = Minio(tmp_path_factory.mktemp("strict"), MINIO_SITE_REGION=REGION)
    server.start()
    yield server
    server.stop()


@pytest.fixture
def vendor(strict_minio, monkeypatch):
    with KeyVendor(strict_minio, REGION) as server:
        for name, value in (server.environment | {"AWS_ENDPOINT_URL": strict_minio.url, "AWS_REGION": REGION}).items():
            monkeypatch.setenv(name, value)
        storage._store.cache_clear()
        yield server
        server.shutdown()
    storage._store.cache_clear()


def test_readers_and_writers_outlive_their_keys_in_the_region_that_aws_region_names(vendor, photos):
    user, password, _ = CREDENTIALS.values()
    boto3.Session(user, password, region_name=REGION).client("s3").create_bucket(Bucket="keys")
    location = "s3://keys/table.lance"
    photoray.score(photos, location)
    table, finder = Table(location), photoray.Finder(location)
    first_keys = table.store.lance_options()
    assert len(finder.top(1)) == 1

    time.sleep(KEY_SECONDS + 1)
    with pytest.raises((OSError, ValueError), match=r"40[03]"):
        lance.dataset(location, storage_options=first_keys)
    assert len(finder.similar(str(photos / "001.jpg"), 2)) == 2  # the server's reads

    pauses = [KEY_SECONDS + 1]

    def slowly(batch):  # a relabel's step, between reading a fragment and writing it
        time.sleep(pauses.pop() if pauses else 0)
        return pa.table({"camera": ["slow"] * len(batch)})

    assert table.recompute("status = 'ok'", ["camera"], slowly) == 4
