"""Large archives and tables: idle runs, first rows, relabelling, planning, commits and lookups."""

import argparse
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from corpora import SCRATCH, corpus
from measure import machine, photoray, timed, verdict

from photoray import Finder, Scorer
from photoray.archive.sources.listing import Listed, Source
from photoray.archive.sources.shards import ShardIndex
from photoray.archive.threads import batched
from photoray.catalog.runs.run import Run
from photoray.catalog.table.history import compact
from photoray.catalog.table.table import Table
from photoray.catalog.table.vector_index import refresh_index
from photoray.catalog.updates.commit import Committer
from photoray.catalog.updates.row_index import RowIndex
from photoray.models.model import Model, shipped
from photoray.pipelines.score.plan import Planner
from photoray.stages import presets
from photoray.stages.blocks import RECORD
from photoray.stages.config import Config
from photoray.stages.schema import FIXED
from photoray.stages.stored_models import save_model
from photoray.stages.task import Task

PIPELINE = presets.scoring(Config())
FRAGMENT_ROWS = 65_536  # as compaction leaves them


def fresh(name: str) -> Path:
    shutil.rmtree(SCRATCH / name, ignore_errors=True)
    return SCRATCH / name


def real_results(count: int = 256) -> pa.Table:
    with Scorer() as scorer:
        return pa.concat_tables(scorer.run(map(Task, Source(str(corpus("web", count))).photos()))).combine_chunks()


def synthetic_table(
    path: Path, photos: Iterable[Listed], with_vectors: bool, edit: Callable[[dict[str, pa.Array]], None] | None = None
) -> Table:
    """Rows for `photos` that repeat the results of a few real ones."""
    table, real = Table(str(path)), real_results()
    schema = pa.schema(field for field in PIPELINE.schema if with_vectors or not pa.types.is_nested(field.type))
    table.create(schema)
    schema = table.latest().schema
    real = pa.table(
        {f.name: real[f.name] if f.name in real.column_names else pa.nulls(len(real), f.type) for f in schema}
    )

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in batched(photos, 16_384):
            names, sizes, versions, *_ = zip(*batch, strict=True)
            copied = real.take(np.arange(len(batch)) % len(real))
            own = {
                "uri": names,
                "file_size": sizes,
                "source_version": versions,
                "added_at": np.zeros(len(batch), "M8[us]"),
            }
            columns = {
                f.name: pa.array(own[f.name], f.type) if f.name in own else copied[f.name].combine_chunks()
                for f in schema
            }
            if edit:
                edit(columns)
            yield pa.record_batch(columns, schema=schema)

    lance.write_dataset(batches(), path, schema, mode="append", max_rows_per_file=FRAGMENT_ROWS)
    return table


def million_photos(count: int) -> Path:
    """Hard links to a few hundred photos, in folders of a thousand."""
    folder, originals = SCRATCH / f"links-{count}", sorted(corpus("web", 256).iterdir())
    if not (folder / "done.txt").exists():
        shutil.rmtree(folder, ignore_errors=True)
        for number in range(count):
            if number % 1000 == 0:
                (folder / f"{number // 1000:04}").mkdir(parents=True)
            (folder / f"{number // 1000:04}/{number:07}.jpg").hardlink_to(originals[number % len(originals)])
        (folder / "done.txt").touch()
    return folder


def archive(count: int) -> None:
    folder, path = million_photos(count), fresh("archive.lance")
    started, job = (
        time.perf_counter(),
        subprocess.Popen(list(map(str, photoray("score", folder, "--table", path))), stderr=subprocess.DEVNULL),
    )
    while not (Table(str(path)).exists() and Table(str(path)).latest().count_rows()):
        time.sleep(0.5)
    verdict(f"First rows of {count:,} photos", time.perf_counter() - started, 45, " s", at_most=True)
    job.terminate()
    job.wait()

    table = synthetic_table(fresh("archive.lance"), Source(str(folder)).photos(), with_vectors=True)
    refresh_index(table)  # as the run that scored them would have
    idle = timed(photoray("score", folder, "--table", path))
    assert "Nothing to do" in idle.output
    verdict("A run with nothing to do", idle.seconds, 15, " s", at_most=True)
    verdict("Its memory", idle.peak_mb, 1000, " MB", at_most=True)

    head = shipped("aesthetics")
    save_model(Model(head.card, head.weights | {"mean.bias": head.weights["mean.bias"] + 0.1}), str(fresh("head")))
    relabeled = timed(photoray("relabel", "--table", path, "--model", SCRATCH / "head", "--json"))
    assert json.loads(relabeled.output)["relabeled"] == count
    verdict(f"Relabelling ({relabeled.peak_mb:.0f} MB)", relabeled.seconds, 30, " s", at_most=True)
    for command in (["status"], ["top"], ["export", SCRATCH / "export.csv"]):
        print(f"{command[0]}: {timed(photoray(*command, '--table', path)).seconds:.1f} s")

    run, real, rows = Run(table, "score"), real_results(), 131_072
    committer, started = Committer(run, RowIndex(None, PIPELINE), PIPELINE), time.perf_counter()
    with committer:
        for start in range(0, rows, len(real)):
            committer.add(real.set_column(0, "uri", pa.array([f"/new/{start + n}.jpg" for n in range(len(real))])))
    print(f"One driver commits {rows / (time.perf_counter() - started):,.0f} rows/s to this table")
    shutil.rmtree(path)


class SyntheticSource(Source):
    def __init__(self, count: int, first: int = 0) -> None:
        super().__init__(str(SCRATCH))
        self.numbers = range(first, first + count)

    def photos(self, *_: object) -> Iterator[Listed]:
        for n in self.numbers:
            yield Listed(f"{self.name}/{n // 1000}/IMG_{n}.jpg", 2_000_000 + n % 3_000_000, f"{n}-1700000000000000000")


def plan_once(count: int) -> None:
    """A thousand photos have left and a thousand have come."""
    table = Table(str(SCRATCH / "plan.lance"))
    planner = Planner([SyntheticSource(count, 1000)], ShardIndex(), Run(table, "score").summary)
    row_index = RowIndex(table, PIPELINE)
    assert (sum(map(len, planner.tasks(row_index))), len(planner.gone(row_index))) == (1000, 1000)


def planning(count: int) -> None:
    for rows in (count // 10, count):
        synthetic_table(fresh("plan.lance"), SyntheticSource(rows).photos(), with_vectors=False)
        usage = timed([sys.executable, __file__, "plan_once", "--count", rows])
        verdict(f"Planning {rows:,} rows in {usage.seconds:.0f} s", usage.peak_mb, 4000, " MB", at_most=True)
    fresh("plan.lance")


def uris(numbers: np.ndarray) -> pa.Array:
    """In folders of a thousand, and in the order of their numbers."""
    folders, names = (pc.utf8_lpad(pa.array(n).cast(pa.string()), 9, "0") for n in (numbers // 1000, numbers))
    return pc.binary_join_element_wise("/archive/", folders, "/IMG_", names, ".jpg", "")


def bare_table(count: int) -> Table:
    """Keys alone, with the fragments and index that runs leave. The other columns are null, and so cost no time."""
    table = Table(str(fresh(f"keys-{count}.lance")))
    table.create(pa.schema([FIXED.field("uri")]))
    schema = table.schema()
    parts = (np.arange(first, min(first + FRAGMENT_ROWS, count)) for first in range(0, count, FRAGMENT_ROWS))
    batches = (pa.record_batch([uris(numbers)], schema=schema) for numbers in parts)
    lance.write_dataset(batches, table.uri, schema, mode="append", max_rows_per_file=FRAGMENT_ROWS)
    table.add_columns(pa.schema(field for field in PIPELINE.schema if not pa.types.is_nested(field.type)))
    compact(table)
    return table


def median_ms(action: Callable[[int], object], repeats: int) -> float:
    seconds = []
    for repeat in range(repeats):
        started = time.perf_counter()
        action(repeat)
        seconds.append(time.perf_counter() - started)
    return 1000 * float(np.median(seconds))


def key_timings(count: int) -> dict[str, float]:
    table, chance = bare_table(count), np.random.default_rng(0)
    finder, wanted = Finder(table), uris(chance.integers(count, size=100)).to_pylist()
    committer = Committer(Run(table, "score"), RowIndex(None, PIPELINE), PIPELINE)

    def commit(numbers: np.ndarray) -> None:
        known = {"uri": uris(numbers), "status": pa.repeat("ok", len(numbers))}
        with committer:
            committer.add(pa.table({f.name: known.get(f.name, pa.nulls(len(numbers), f.type)) for f in RECORD}))

    folder = np.arange(1000)
    timings = {
        "Looking up one row": median_ms(lambda n: finder.lookup(wanted[n]), len(wanted)),
        "Committing 1,000 new rows": median_ms(lambda n: commit(count + 1000 * n + folder), 9),
        "Replacing a folder's 1,000 rows": median_ms(lambda n: commit(chance.integers(count - 1000) + folder), 9),
        "Replacing 1,000 scattered rows": median_ms(lambda n: commit(chance.choice(count, 1000, replace=False)), 5),
    }
    shutil.rmtree(table.uri)
    return timings


def keys(small: int, large: int) -> None:
    before, after = key_timings(small), key_timings(large)
    for name in before:
        times = f"{name}, {before[name]:.1f} ms at {small:,} rows and {after[name]:.1f} ms at {large:,}"
        verdict(times, after[name] / before[name], 2, "x", at_most=True)


def main() -> None:
    parts = {"archive": (archive, 1_000_000), "planning": (planning, 50_000_000), "plan_once": (plan_once, 0)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*parts, "keys"])
    parser.add_argument("--count", type=int, help="of photos or rows; for `keys`, in the large table")
    parser.add_argument("--small", type=int, default=1_000_000, help="for `keys`, the rows in the small table")
    options = parser.parse_args()
    print(machine())
    if options.part == "keys":
        keys(options.small, options.count or 50_000_000)
    else:
        part, default_count = parts[options.part]
        part(options.count or default_count)


if __name__ == "__main__":
    main()
