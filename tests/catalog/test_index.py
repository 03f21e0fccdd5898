import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest

import photoray
from photoray.catalog.maintenance import forget, rollback
from photoray.catalog.photos.thumbnails import Thumbnails
from photoray.catalog.table.history import compact
from photoray.catalog.table.table import Table
from photoray.catalog.table.vector_index import UNINDEXED_ROWS, refresh_index
from photoray.models.encoder.text import embed_texts
from photoray.stages.columns import matrix
from pictures import fill
from tables import made_up_rows

pytestmark = pytest.mark.slow
MADE_UP = 2 * UNINDEXED_ROWS


def covered(table):
    return sum(index.num_rows_indexed for index in table.latest().describe_indices())


@pytest.fixture(scope="module")
def indexed(archive, tmp_path_factory):
    path = shutil.copytree(archive[1], tmp_path_factory.mktemp("indexed") / "table.lance")
    Table(str(path)).upsert(made_up_rows(archive[1], MADE_UP))
    photoray.score(archive[0], path)
    return path


@pytest.fixture
def large(indexed, table):
    return Table(str(shutil.copytree(indexed, table)))


def recall(table, where=None):
    rows = table.latest().to_table(["uri", "embedding"], f"status = 'ok' AND {where or 'true'}")
    vectors, finder, hits = matrix(rows["embedding"]), photoray.Finder(table), []
    for query in [*embed_texts(["a cat", "a rocket at night", "breakfast"]), *vectors[:3]]:
        exact = rows["uri"].take(np.argsort(-(vectors @ query))[:10]).to_pylist()
        hits.append(len(set(exact) & set(finder.similar(query, 10, where)["uri"].to_pylist())))
    return np.mean(hits) / 10


def test_only_a_large_table_gets_an_index_and_a_quiet_night_leaves_it_alone(archive, large):
    version = large.latest().version
    photoray.score(archive[0], large.uri)
    assert (covered(Table(str(archive[1]))), covered(large), large.latest().version) == (0, MADE_UP + 120, version)


@pytest.mark.parametrize("where", [None, "aesthetic > 3", "uri LIKE '%77%'", "uri LIKE '%7.jpg'"])
def test_the_index_finds_what_an_exact_search_does(indexed, where):
    assert recall(Table(str(indexed)), where) >= 0.95


def test_rows_that_crowd_the_shortlist_but_do_not_qualify_are_passed_over(large):
    """The rows below the best 3,000 are nearly tied, so ten of the best 1,000 stay, to be found among the rest."""
    ranked = photoray.Finder(large).search("a cat", 3000).select(["uri"])
    crowd = ranked.take(np.setdiff1d(np.arange(3000), np.arange(50, 1000, 100)))
    large.update(crowd.append_column("status", pa.repeat("missing", len(crowd))))
    assert recall(large) >= 0.95


def test_the_index_outlives_compaction(large):
    large.delete(large.latest().to_table(["uri"], "uri LIKE '/made-up/%1%'")["uri"])
    compact(large, grace=timedelta(0))
    assert covered(large) == large.latest().count_rows() < 0.7 * MADE_UP
    assert recall(large) >= 0.95


def test_new_rows_are_found_at_once_and_indexed_when_there_are_enough(archive, large, tmp_path):
    finder, new = photoray.Finder(large), fill(tmp_path / "new", 1, start=500) / "500.jpg"
    photoray.score(new, large.uri)
    embedding = matrix(finder.lookup(str(new))["embedding"])[0]
    assert (finder.similar(embedding, 1)["uri"].to_pylist(), covered(large)) == ([str(new)], MADE_UP + 120)

    large.upsert(made_up_rows(archive[1], UNINDEXED_ROWS, start=MADE_UP))
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(refresh_index, Table(large.uri)) for _ in range(2)]
        for start in range(50_000, 50_050, 10):
            large.upsert(made_up_rows(archive[1], 10, start))
        for job in jobs:
            job.result()
    compact(large, grace=timedelta(0))
    assert covered(large) > MADE_UP + UNINDEXED_ROWS
    assert large.latest().count_rows() == MADE_UP + UNINDEXED_ROWS + 171
    assert recall(large) >= 0.95

    rollback(large)
    assert str(new) not in finder.similar(embedding)["uri"].to_pylist()
    assert recall(large) >= 0.95


def test_forgetting_erases_thumbnails_and_leaves_search_working(archive, large, table):
    finder, uri = photoray.Finder(large), str(archive[0] / "001.jpg")
    row = finder.lookup(uri)
    thumbnail = Thumbnails(large).thumbnail(row.to_pylist()[0])
    assert [path.read_bytes() for path in table.rglob("*.jpg")] == [thumbnail]
    forget(large, [uri])
    assert (list(table.rglob("*.jpg")), covered(large)) == ([], MADE_UP + 119)
    assert uri not in finder.similar(matrix(row["embedding"])[0])["uri"].to_pylist()
    assert recall(large) >= 0.95
