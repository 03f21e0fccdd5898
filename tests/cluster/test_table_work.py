"""Workers read and write the table where they can reach it, and the results are those of one process."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest

import photoray
from photoray.archive.sources.listing import Source
from photoray.catalog.export import files
from photoray.catalog.queries import rows as row_queries
from photoray.catalog.table import dataset
from photoray.catalog.table.table import Table
from photoray.catalog.updates.commit import Committer
from photoray.catalog.updates.writer import RowWriter
from photoray.cluster.session import connected
from photoray.pipelines.distributed.export import export
from photoray.pipelines.score.encoding import encoding_on, run_pipeline
from photoray.stages import engine, presets
from photoray.stages.columns import matrix
from photoray.stages.config import Config
from programs import results
from s3_servers import CREDENTIALS
from tables import made_up_rows

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(minio):
    """One worker node, which has the wrong key to the S3 server."""
    from ray.cluster_utils import Cluster

    with pytest.MonkeyPatch.context() as patch:
        for name, value in (CREDENTIALS | {"AWS_ENDPOINT_URL": minio.url, "AWS_SECRET_ACCESS_KEY": "wrong"}).items():
            patch.setenv(name, value)
        nodes = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False})
        nodes.add_node(num_cpus=1)
    with connected(nodes.address, 1):
        yield nodes.address
    nodes.shutdown()


def forbid_here(monkeypatch, owner, name):
    """Workers import their own copy, which still works."""
    monkeypatch.setattr(owner, name, lambda *_, **__: pytest.fail(f"{name} ran in the driver"))


def test_no_vector_passes_through_the_driver(cluster, photos, table, tmp_path, monkeypatch, caplog):
    (photos / "broken.jpg").write_bytes(b"no photo")
    photoray.score(photos, tmp_path / "here.lance")
    photoray.score(photos / "000.jpg", table)
    shutil.copy(photos / "000.jpg", photos / "copy.jpg")
    photoray.score(photos, tmp_path / "here.lance")

    add, columns = Committer.add, set()
    monkeypatch.setattr(Committer, "add", lambda self, r: (columns.update(r.column_names if r else ()), add(self, r)))
    forbid_here(monkeypatch, RowWriter, "__init__")
    summary = photoray.score(photos, table, cluster=cluster)
    assert (summary.scored, summary.reused, summary.failed) == (3, 1, 1)
    assert "aesthetic" in columns and "embedding" not in columns
    assert results(table) == results(tmp_path / "here.lance")
    assert not list(table.glob("_photoray/staged/*")) and not caplog.text


def test_relabelling_and_exporting(cluster, photos, table, other_head, tmp_path, monkeypatch):
    photoray.score(photos, table)
    stored = Table(str(table))
    stored.upsert(made_up_rows(table, 20))
    here = shutil.copytree(table, tmp_path / "here.lance")
    photoray.relabel(here, model=other_head)
    with monkeypatch.context() as patch:
        forbid_here(patch, dataset, "stamped")
        assert photoray.relabel(table, model=other_head, cluster=cluster).relabeled == 24
    assert results(table) == results(here)

    monkeypatch.setattr(row_queries, "_ROWS_IN_A_PIECE", 8)
    for suffix, read in {
        "csv": Path.read_bytes,
        "jsonl": Path.read_bytes,
        "parquet": pyarrow.parquet.read_table,
    }.items():
        where, one, other = "uri NOT LIKE '%1.jpg'", tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}"
        assert files.export(stored, str(one), where) == 21
        with monkeypatch.context() as patch:
            forbid_here(patch, row_queries, "_with_status")
            assert export(stored, str(other), where, cluster) == 21
        assert read(one) == read(other)


def test_a_table_that_workers_cannot_reach_goes_through_the_driver(
    cluster, bucket, photos, table, other_head, tmp_path, caplog
):
    remote = f"{bucket.url}/table.lance"
    photoray.score(photos, table, model=other_head)
    steps = (
        lambda: photoray.score(photos, remote, cluster=cluster).scored,
        lambda: photoray.relabel(remote, model=other_head, cluster=cluster).relabeled,
        lambda: export(Table(remote), str(tmp_path / "out.csv"), cluster=cluster),
    )
    for step in steps:
        caplog.clear()
        assert step() == 4
        assert caplog.text.count("Workers cannot use") == 1
    assert results(remote) == results(table)


def test_encoding_for_training(cluster, photos, monkeypatch):
    def mirrored_embeddings():
        parts = run_pipeline(presets.encoding(Config()), list(Source(str(photos)).photos()), mirrored=True)
        return matrix(pyarrow.concat_tables(parts).sort_by("own_row")["embedding"])

    here = mirrored_embeddings()
    forbid_here(monkeypatch, engine.Engine, "__init__")
    with encoding_on(cluster):
        np.testing.assert_array_equal(mirrored_embeddings(), here)
