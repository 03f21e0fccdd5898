import os
import shutil
import signal
import tempfile
import uuid
from pathlib import Path

import pytest
from hypothesis import settings
from platformdirs import user_cache_path

# Tests keep the real model caches, and otherwise see none of the user's settings. The file in the new home stops
# the Ray clusters that tests start for themselves from asking cloud metadata addresses where they run.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
os.environ.setdefault("PHOTORAY_CACHE", str(user_cache_path("photoray")))
os.environ["REAL_HOME"] = str(Path.home())
os.environ["HOME"] = tempfile.mkdtemp(prefix="home-")
Path.home().joinpath("ray_bootstrap_config.yaml").write_text("{}")
for name in [name for name in os.environ if name.startswith("AWS_") or name == "RAY_ADDRESS"]:
    del os.environ[name]
os.environ |= {
    "AWS_EC2_METADATA_DISABLED": "true",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Test files run side by side, where niced workers would starve and waiting torch threads would spin.
    "RAY_worker_niceness": "0",
    "OMP_WAIT_POLICY": "PASSIVE",
    "RAY_raylet_start_wait_time_s": "120",
    # Ray notes its latest cluster there, and a job must not join that of another test file. Sockets need a short path.
    "RAY_TMPDIR": tempfile.mkdtemp(prefix="ray-", dir="/tmp"),
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": uuid.uuid4().hex,
}

# A shell that runs the tests in the background has them ignore Ctrl-C, which their children would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def scorer():
    from photoray import Scorer

    with Scorer() as scorer:
        yield scorer


@pytest.fixture
def photos(tmp_path):
    from pictures import fill

    return fill(tmp_path / "photos", 4)


@pytest.fixture
def table(tmp_path):
    return tmp_path / "table.lance"


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """120 photos and the table that an undisturbed run makes of them. Tests copy whichever they change."""
    import photoray
    from pictures import fill

    root = tmp_path_factory.mktemp("archive")
    photoray.score(fill(root / "photos", 120), root / "table.lance")
    return root / "photos", root / "table.lance"


@pytest.fixture
def other_head(tmp_path):
    from pictures import contrary_head

    return contrary_head(tmp_path / "contrary")


@pytest.fixture(scope="module")
def local_ray():
    from photoray.cluster.session import connected

    with connected("local", 2):
        yield


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    from s3_servers import Minio

    if not shutil.which("minio"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("MinIO is not installed; ./run-tests installs it")
    server = Minio(tmp_path_factory.mktemp("minio"))
    server.start()
    yield server
    server.stop()


@pytest.fixture
def bucket(minio, monkeypatch):
    """A new bucket, with `url`, that this process and its children can reach."""
    import boto3

    from photoray.archive import storage
    from s3_servers import CREDENTIALS

    for name, value in (CREDENTIALS | {"AWS_ENDPOINT_URL": minio.url}).items():
        monkeypatch.setenv(name, value)
    storage._store.cache_clear()
    bucket = boto3.Session().resource("s3").create_bucket(Bucket=uuid.uuid4().hex)
    bucket.url = f"s3://{bucket.name}"
    return bucket


@pytest.fixture
def proxy(minio, bucket, monkeypatch):
    from s3_servers import FaultyProxy

    server = FaultyProxy(minio)
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    yield server
    server.shutdown()


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """Two dozen photos and their table after `score` and then `label`, with the real models. Tests copy the table."""
    from PIL import Image, ImageDraw, ImageOps

    import photoray
    from pictures import SCENES, encoded, fill, sample

    root = tmp_path_factory.mktemp("labelled")
    folder, exif = fill(root / "photos", 10), Image.Exif()
    for name in SCENES:
        sample(name).save(folder / f"{name}.png")
    exif[0x0112] = 6
    (folder / "sideways.jpg").write_bytes(encoded(sample("chelsea").rotate(90, expand=True), exif=exif, quality=95))
    marked = sample("coffee").copy()
    ImageDraw.Draw(marked).text((330, 350), "Studio Lumen 2024", "white", font_size=26)
    marked.save(folder / "watermarked.jpg")
    ImageOps.expand(sample("rocket"), 24, "white").save(folder / "bordered.jpg")
    sample("rocket").crop((0, 150, 640, 420)).save(folder / "panorama.jpg")
    photoray.score(folder, root / "table.lance")
    photoray.score(folder, root / "table.lance", label=True)
    return folder, root / "table.lance"
