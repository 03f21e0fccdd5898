"""Search, listings, the gallery and duplicates on a table of a million rows."""

import argparse
import json
import random
import shutil
import time
from collections.abc import Iterable
from itertools import product
from pathlib import Path

import httpx2
import numpy as np
import pyarrow as pa
import yaml
from copies import EDITS, originals, with_copies
from corpora import SCRATCH, corpus
from measure import machine, photoray, timed, verdict
from scale import SyntheticSource, fresh, synthetic_table
from serving import memory_mb, server

from photoray import Finder, score
from photoray.archive.samples import sample_photos
from photoray.catalog.table.table import Table
from photoray.catalog.table.vector_index import refresh_index
from photoray.models.encoder.checkpoint import WIDTH
from photoray.models.encoder.text import embed_texts
from photoray.stages.columns import matrix
from photoray.stages.scores.encoder import VECTORS

TABLE = SCRATCH / "finding.lance"
CONDITIONS = ("", "aesthetic > 6", "subject = 'animal' AND quality > 8")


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
        count, chance = len(columns["uri"]), self._random
        shoot = np.cumsum(chance.random(count) < 1 / 12)
        shoots = shoot[-1] + 1
        scenes = 0.75 * chance.choice(self._topics, shoots) + 0.66 * self._noise(shoots)
        own = chance.uniform(0.25, 0.7, (shoots, 1)).astype(np.float32)[shoot]
        made = self._mean + (np.sqrt(1 - own) * scenes[shoot] + np.sqrt(own) * self._noise(count)) @ self._colouring
        for field, vectors in zip(VECTORS, np.hsplit(made, len(VECTORS)), strict=True):
            if field.name == "embedding":
                vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
            columns[field.name] = pa.FixedSizeListArray.from_arrays(vectors.astype(np.float16).ravel(), type=field.type)
        columns["content_hash"] = pa.array(f"{self._made + n:032x}" for n in range(count))
        for name in ("aesthetic", "quality"):
            columns[name] = pa.array((columns[name].to_numpy() + chance.normal(0, 0.3, count)).clip(1, 10).round(4))
        self._made += count


def build(count: int) -> None:
    """Made-up rows, and among them the real public photos with their copies."""
    real = Table(str(with_copies("train")[0])).latest().to_table()
    public = real.filter(pa.array(["copies-" not in uri for uri in real["uri"].to_pylist()]))
    photos = SyntheticSource(count - len(real)).photos()
    synthetic_table(fresh(TABLE.name), photos, True, Shoots(public)).upsert(real)


def index(_: int) -> None:
    table = Table(str(TABLE))
    for existing in table.latest().describe_indices():
        table.latest().drop_index(existing.name)
    started = time.perf_counter()
    refresh_index(table)
    size = table.latest().describe_indices()[0].total_size_bytes
    print(f"Indexing: {time.perf_counter() - started:.0f} s, {size / 1e6:.0f} MB")


def texts() -> list[str]:
    classes = yaml.safe_load((Path(__file__).parents[1] / "models/vocabulary.yaml").read_text())
    names = [name for labels in classes.values() for name in labels["classes"]]
    return ["foggy harbour at dawn", "ein Hund im Schnee", "夕暮れの海", "niños jugando al fútbol", *names[:46]]


def exact_answers(queries: np.ndarray, where: str) -> list[list[str]]:
    """Eleven for each query, since a photo's closest is itself."""
    rows = Table(str(TABLE)).latest().to_table(["uri", "embedding"], where or None)
    scores = np.concatenate([queries @ matrix(batch["embedding"]).T for batch in rows.to_batches()], axis=1)
    uris = rows["uri"].combine_chunks()
    return [uris.take(np.argpartition(-row, range(11))[:11]).to_pylist() for row in scores]


def timed_calls(
    client: httpx2.Client, path: str, calls: Iterable[dict], method: str = "GET"
) -> tuple[list, str, float]:
    """The responses, their times in words, and the 95th percentile in milliseconds."""
    sent = "params" if method == "GET" else "json"
    responses = [client.request(method, path, **{sent: call}).raise_for_status() for call in calls]
    times = [1000 * response.elapsed.total_seconds() for response in responses]
    return responses, f"median {np.median(times):.0f} ms", np.percentile(times, 95)


def served(_: int) -> None:
    """Through `photoray serve`, with one client."""
    sample = Table(str(TABLE)).latest().sample(50, ["uri", "embedding"])
    queries = ("search", "text", texts()), ("similar", "uri", sample["uri"].to_pylist())
    vectors = np.concatenate([embed_texts(texts()), matrix(sample["embedding"])])
    truths = {where: iter(exact_answers(vectors, where)) for where in CONDITIONS}
    with server(photoray("serve", "--table", TABLE, "--port"), [sample_photos()[0].read_bytes()]) as (_, process):
        client = httpx2.Client(base_url=f"http://127.0.0.1:{process.cmdline()[-1]}", timeout=60)
        for where, (route, name, asked) in product(CONDITIONS, queries):
            # Each condition is spelled a little differently, or the server would remember its rows.
            calls = [{name: one} | ({"where": where + " " * n} if where else {}) for n, one in enumerate(asked)]
            responses, median, slow = timed_calls(client, f"/v1/{route}", calls)
            hits = [
                len({row["uri"] for row in response.json()["photos"]} & {*[u for u in truth if u != one][:10]})
                for one, response, truth in zip(asked, responses, truths[where], strict=False)
            ]
            verdict(f"{route} {where}: {median}, 95th percentile", slow, 100, " ms", at_most=True)
            verdict("  recall@10", np.mean(hits) / 10, 0.95)
        gallery(client)
        print(f"The server's memory: {memory_mb(process):.0f} MB")


def gallery(client: httpx2.Client) -> None:
    real = [{"uri": str(photo.resolve())} for photo in originals("train")[:20]]
    shutil.rmtree(TABLE / "_photoray/thumbnails", ignore_errors=True)
    for title, path, calls in (
        ("opening", "archive", [{}]),
        ("a page", "photos", [{"skip": 600 * n} for n in range(20)]),
        ("a filtered page", "photos", [{"label": "subject:animal", "quality": 3 + n / 5} for n in range(20)]),
        ("a varied page", "photos", [{"varied": True, "skip": 60 * n} for n in range(5)]),
        ("a page of matches", "photos", [{"q": text} for text in texts()[:20]]),
        ("a photo", "photo", real),
        ("a new thumbnail", "image", real),
        ("a kept thumbnail", "image", real),
        ("a rating", "correct", [photo | {"column": "aesthetic", "value": random.randint(1, 10)} for photo in real]),
    ):
        _, median, slow = timed_calls(client, f"/gallery/api/{path}", calls, "POST" if path == "correct" else "GET")
        print(f"Gallery, {title}: {median}, 95th percentile {slow:.0f} ms")


def commands(_: int) -> None:
    """Every command that works from the table. The last few change it, and leave it one row short."""
    photos, sheet, vocabulary = originals("train"), SCRATCH / "sheet.csv", SCRATCH / "seasons.yaml"
    sheet.write_text("file,rating\n" + "".join(f"{photo.resolve()},{1 + n % 10}\n" for n, photo in enumerate(photos)))
    vocabulary.write_text("season: [spring, summer, autumn, winter]")
    for table in (shutil.copytree(with_copies("train")[0], fresh("small.lance")), TABLE):
        uri = Finder(table).top(1, where="uri LIKE '%/copies-train/%'")["uri"][0].as_py()
        for command in (
            ["search", "a dog"],
            ["similar", uri],
            ["top"],
            ["top", "--diverse"],
            ["top", "--per", "folder"],
            ["status"],
            ["report", SCRATCH / "report.html"],
            *(["export", SCRATCH / f"export.{kind}"] for kind in ("csv", "jsonl", "parquet")),
            ["xmp", "--dry-run"],
            ["ask", photos[0], "How is this lit?"],
            ["train", "aesthetics", "--ratings", sheet, "--out", fresh("taste")],
            ["correct", sheet],
            ["relabel", "--vocabulary", vocabulary],
            ["rollback"],
            ["forget", uri],
        ):
            usage = timed(photoray(*command, "--table", table))
            words = " ".join(Path(word).name for word in map(str, command[:3]))
            print(f"{table.name}, {words}: {usage.seconds:.1f} s, {usage.peak_mb:.0f} MB", flush=True)
        for export in SCRATCH.glob("export.*"):
            export.unlink()


def duplicates(_: int) -> None:
    usage = timed(photoray("duplicates", "--table", TABLE, "--json"))
    groups = json.loads(usage.output)
    title = f"{len(groups):,} groups of {sum(1 + len(g['others']) for g in groups):,} photos ({usage.peak_mb:.0f} MB)"
    verdict(title, usage.seconds, 600, " s", at_most=True)
    kept = {str(photo.resolve()) for photo in originals("train")}
    copies = sum("copies-train" in uri for group in groups if group["keep"] in kept for uri in group["others"])
    verdict("  copies grouped with their original", copies / (len(kept) * len(EDITS)), 0.98)


def rereading(_: int) -> None:
    """What each member of a group adds to that, if it is a camera JPEG."""
    folder = corpus("camera", 48)
    score(folder, fresh("rereading.lance"))
    usage = timed(photoray("duplicates", "--table", SCRATCH / "rereading.lance"))
    print(f"Rereading: {48 / usage.seconds:.1f} camera JPEGs a second")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (build, index, served, commands, duplicates, rereading)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts, help="The others need 'build' and 'index' first.")
    parser.add_argument("--count", type=int, default=1_000_000)
    options = parser.parse_args()
    print(machine())
    for name in options.parts:
        parts[name](options.count)
