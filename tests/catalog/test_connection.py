"""When a table's connection tries again, and when it gives up. The clock is the test's own."""

from types import SimpleNamespace

import lance
import pyarrow as pa
import pytest

from photoray import PhotorayError, score
from photoray.catalog.queries import rows
from photoray.catalog.table.connection import Connection
from photoray.catalog.table.table import Table
from tables import made_up_rows


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr("photoray.catalog.table.connection.time", clock)
    return clock


@pytest.mark.parametrize("failure", ["Retryable commit conflict", "error sending request"])
def test_a_long_action_outlasts_any_number_of_failures_while_it_commits(table, clock, monkeypatch, failure):
    monkeypatch.setattr("photoray.catalog.table.connection.is_local", lambda uri: False)
    lance.write_dataset(pa.table({"n": [0]}), table)
    connection = Connection(str(table))

    def work_for_an_hour():
        dataset = connection.open()
        if dataset.count_rows() == 6:
            return "done"
        dataset.insert(pa.table({"n": [0]}))
        clock.sleep(3600)
        raise OSError(failure)

    assert connection.retrying(work_for_an_hour) == "done"


@pytest.mark.parametrize("failure", ["Retryable commit conflict", "error sending request"])
def test_failures_in_a_row_end_after_the_outage_limit(clock, failure):
    def fail():
        raise OSError(failure)

    with pytest.raises(PhotorayError, match=failure):
        Connection("memory://table").retrying(fail)
    assert 120 < clock.now < 122


@pytest.mark.slow
def test_a_scan_that_breaks_off_goes_on_from_the_same_row(photos, table, monkeypatch):
    score(photos, table)
    stored = Table(str(table))
    stored.upsert(made_up_rows(table, 100))
    where, plain_scanner = "uri NOT LIKE '%1.jpg'", rows.scanner

    def expiring(*arguments, **options):
        def batches():
            for number, batch in enumerate(plain_scanner(*arguments, **options, batch_size=16).to_batches()):
                if number == 2:
                    raise OSError("ExpiredToken")
                yield batch

        return SimpleNamespace(to_batches=batches)

    monkeypatch.setattr(rows, "scanner", expiring)
    found = pa.Table.from_batches(rows.matching(stored, ["uri", "status"], ["ok"], where))
    assert found["uri"].to_pylist() == stored.latest().to_table(["uri"], filter=where)["uri"].to_pylist()
