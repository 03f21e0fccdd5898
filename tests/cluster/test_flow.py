"""Streams of blocks through Ray Data's actor pools."""

import os
import threading
import time
from functools import partial

import pyarrow as pa
import pytest
import ray
from PIL import Image

import photoray
import toy_workers
from photoray.cluster import feed
from photoray.cluster.flow import Flow
from photoray.cluster.sizing import Pool
from photoray.errors import PhotorayError
from programs import results, wait_for
from toy_workers import Stamp, numbers, route

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("local_ray")]
ray.cloudpickle.register_pickle_by_value(toy_workers)
EVERY_CORE = Pool(2, cores=1)


def test_a_stream_that_crosses_every_window_starts_before_it_ends_and_loads_each_worker_once(monkeypatch):
    monkeypatch.setattr(feed, "SHORT_READS", 2)
    monkeypatch.setattr(feed, "BLOCKS_IN_A_PAGE", 4)
    monkeypatch.setattr(feed, "_MOST_BLOCKS_IN_A_SPLIT", 40)
    count, first_result = 2000, threading.Event()

    def stream():
        """Heavy enough for the last read task to fill Ray's buffer several times, and for the feed to hold back."""
        for position, block in enumerate(numbers(count, 8)):
            assert position != 6 or first_result.wait(120)
            yield block.append_column("ballast", pa.repeat(bytes(20_000), len(block)))

    results = []
    for block in Flow().run(stream(), route(EVERY_CORE, 8)):
        first_result.set()
        results.append(block.drop_columns("ballast"))
    done = pa.concat_tables(results)
    assert sorted(done["number"].to_pylist()) == list(range(count))
    assert len(done["pid"].unique()) <= 2
    assert len(results) <= count / 8 + 1


def test_rows_that_always_kill_their_actor_cost_only_themselves():
    results = Flow().run(numbers(40, 8), route(Pool(1, cores=2), 8, partial(Stamp, deadly=(9, 12))))
    done = pa.concat_tables(results).sort_by("number")
    assert done["number"].to_pylist() == list(range(40))
    assert done.filter(done["pid"].is_null())["number"].to_pylist() == [9, 12]


@pytest.mark.parametrize(
    ("make_worker", "message"),
    [(lambda: os._exit(1), "actors keep dying"), (lambda: 1 / 0, "ZeroDivisionError")],
    ids=["crash", "exception"],
)
def test_a_worker_that_cannot_start_ends_the_job(make_worker, message):
    with pytest.raises(PhotorayError, match=message):
        list(Flow().run(numbers(8, 8), route(EVERY_CORE, 8, make_worker)))


def test_closing_ends_a_job_that_waits_for_a_node_and_withdraws_its_actors():
    flow, errors = Flow(), []

    def read():
        try:
            list(flow.run(numbers(16, 8), route(Pool(2, cores=0, gpus=1), 8)))
        except PhotorayError as error:
            errors.append(str(error))

    def waiting_actors():
        return [actor for actor in ray._private.state.actors().values() if actor["State"] == "PENDING_CREATION"]

    reader = threading.Thread(target=read)
    reader.start()
    wait_for(lambda: sum("Stamp" in actor["ActorClassName"] for actor in waiting_actors()) == 2)
    started = time.monotonic()
    flow.close()
    reader.join(10)
    assert errors == ["The job was stopped."] and time.monotonic() - started < 15
    wait_for(lambda: not waiting_actors(), 30)


def test_a_photo_that_kills_its_actor_becomes_an_error_row_and_its_block_is_scored(photos, table, archive):
    class Deadly(photoray.Stage):
        columns = {"survived": pa.bool_()}
        view = photoray.View(16)

        def __call__(self, batch):
            if not batch["pixels"].any(axis=(1, 2, 3)).all():
                os._exit(1)
            return {"survived": [True] * len(batch["pixels"])}

    Image.new("RGB", (64, 64)).save(photos / "001-black.png")
    summary = photoray.score(photos, table, cluster="local", stages=[Deadly])
    found, expected = results(table), results(archive[1])
    assert (summary.scored, summary.failed) == (4, 1)
    assert "killed the Ray actor" in found.pop("001-black.png")["error"]
    assert all(row["survived"] and row["aesthetic"] == expected[name]["aesthetic"] for name, row in found.items())
