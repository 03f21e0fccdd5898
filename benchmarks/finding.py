"""Search, listings, the gallery and duplicates on a table of a million rows."""

import argparse
import json
import statistics
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import yaml
from copies import with_copies
from corpora import SCRATCH
from measure import machine, photoray, timed, verdict
from scale import SyntheticSource, fresh, synthetic_table

from photoray import Finder
from photoray.archive.table.index import refresh_index
from photoray.archive.table.table import Table
from photoray.models.encoder.checkpoint import WIDTH
from photoray.models.encoder.text import embed_texts
from photoray.scoring.score_stages import VECTORS
from photoray.scoring.stages import matrix

TABLE = SCRATCH / "finding.lance"


class Shoots:
    """Vectors with the mean, covariance and clumps of real ones.

    Each shoot of about a dozen photos varies on one real photo, and each of its photos varies on the shoot.
    """

    def __init__(self, real: pa.Table) -> None:
        vectors = np.hstack([matrix(real[field.name]) for field in VECTORS])
        self._random, self._mean, self._made = np.random.default_rng(0), vectors.mean(0), 0
        _, spreads, axes = np.linalg.svd(vectors - self._mean, full_matrices=False)
        spreads, axes = spreads[:WIDTH] / np.float32(len(real) ** 0.5), axes[:WIDTH]
        self._topics, self._colouring = (vectors - self._mean) @ axes.T / spreads, spreads[:, None] * axes

    def _noise(self, count: int) -> np.ndarray:
        return self._random.standard_normal((count, WIDTH), np.float32)

    def __call__(self, columns: dict[str, pa.Array]) -> None:
        count, random = len(columns["uri"]), self._random
        shoot = np.cumsum(random.random(count) < 1 / 12)
        shoots = shoot[-1] + 1
        scenes = 0.75 * random.choice(self._topics, shoots) + 0.66 * self._noise(shoots)
        own = random.uniform(0.25, 0.7, (shoots, 1)).astype(np.float32)[shoot]
        made = self._mean + (np.sqrt(1 - own) * scenes[shoot] + np.sqrt(own) * self._noise(count)) @ self._colouring
        for field, vectors in zip(VECTORS, np.hsplit(made, len(VECTORS)), strict=True):
            if field.name == "embedding":
                vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
            columns[field.name] = pa.FixedSizeListArray.from_arrays(vectors.astype(np.float16).ravel(), type=field.type)
        columns["content_hash"] = pa.array(f"{self._made + n:032x}" for n in range(count))
        for name in ("aesthetic", "quality"):
            columns[name] = pa.array((columns[name].to_numpy() + random.normal(0, 0.3, count)).clip(1, 10).round(4))
        self._made += count


def build(count: int) -> None:
    """Made-up rows, and among them the real public photos with their copies."""
    real = Table(str(with_copies("train")[0])).latest().to_table()
    originals = real.filter(pa.array(["copies-" not in uri for uri in real["uri"].to_pylist()]))
    photos = SyntheticSource(count - len(real)).photos()
    synthetic_table(fresh(TABLE.name), photos, True, Shoots(originals)).upsert(real)


def index(_: int) -> None:
    started = time.perf_counter()
    refresh_index(Table(str(TABLE)))
    size = sum(path.stat().st_size for path in TABLE.glob("_indices/*/*"))
    print(f"Indexing: {time.perf_counter() - started:.0f} s, {size / 1e6:.0f} MB")


def milliseconds(call: Callable[[str], object], arguments: Iterable[str]) -> list[float]:
    times = []
    for argument in arguments:
        started = time.perf_counter()
        call(argument)
        times.append(1000 * (time.perf_counter() - started))
    return times


def exact_answers(queries: np.ndarray, where: str | None, count: int) -> list[list[str]]:
    rows = Table(str(TABLE)).latest().to_table(["uri", "embedding"], where)
    scores = np.concatenate([queries @ matrix(batch["embedding"]).T for batch in rows.to_batches()], axis=1)
    tops = (np.argpartition(-row, count)[:count] for row in scores)
    return [rows["uri"].take(top[np.argsort(-row[top])]).to_pylist() for row, top in zip(scores, tops, strict=True)]


def texts() -> list[str]:
    classes = yaml.safe_load((Path(__file__).parents[1] / "models/vocabulary.yaml").read_text())
    names = [name for labels in classes.values() for name in labels["classes"]]
    return ["foggy harbour at dawn", "ein Hund im Schnee", "夕暮れの海", "niños jugando al fútbol", *names]


def search(_: int) -> None:
    finder = Finder(TABLE)
    finder.warm()
    uris = finder.table.latest().sample(50, ["uri"])["uri"].to_pylist()
    embeddings = np.concatenate([matrix(finder.lookup(uri)["embedding"]) for uri in uris])
    for name, find, queries, vectors in (
        ("search", finder.search, texts(), embed_texts(texts())),
        ("similar", finder.similar, uris, embeddings),
    ):
        for where in (None, "aesthetic > 6", "subject = 'animal' AND quality > 8"):
            times = milliseconds(lambda query: find(query, 10, where), queries)  # noqa: B023
            hits = [
                len(set(find(query, 10, where)["uri"].to_pylist()) & set([u for u in exact if u != query][:10]))
                for query, exact in zip(queries, exact_answers(vectors, where, 11), strict=True)
            ]
            title = f"{name}, where {where}: median {statistics.median(times):.0f} ms; 95th percentile"
            verdict(title, np.percentile(times, 95), 100, " ms", at_most=True)
            verdict("  recall@10", np.mean(hits) / 10, 0.95)


def commands(_: int) -> None:
    for table in (with_copies("train")[0], TABLE):
        uri = Finder(table).top(1)["uri"][0].as_py()
        listings = [["search", "a dog"], ["similar", uri], ["top"], ["top", "--diverse"], ["top", "--per", "folder"]]
        for command in [*listings, ["status"], ["report", SCRATCH / "report.html"]]:
            usage = timed(photoray(*command, "--table", table))
            print(f"{table.name}, {' '.join(map(str, command))}: {usage.seconds:.1f} s, {usage.peak_mb:.0f} MB")


def duplicates(_: int) -> None:
    usage = timed(photoray("duplicates", "--table", TABLE, "--json"))
    groups = json.loads(usage.output)
    title = f"{len(groups):,} groups of {sum(1 + len(g['others']) for g in groups):,} photos ({usage.peak_mb:.0f} MB)"
    verdict(title, usage.seconds, 600, " s", at_most=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (build, index, search, commands, duplicates)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts, help="The others need 'build' and 'index' first.")
    parser.add_argument("--count", type=int, default=1_000_000)
    options = parser.parse_args()
    print(machine())
    for name in options.parts:
        parts[name](options.count)
