"""`photoray dataset`: choose and split the photos, ask about them, adjust the questions, and write them out."""

import contextlib
import functools
import random
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...archive.sheets import sheet_bytes
from ...archive.storage import canonical, store_for
from ...catalog.asking.topics import decided, labels_in, stepped
from ...catalog.config import load_config
from ...catalog.queries.matching import PhotoFinder
from ...catalog.search.snapshot import Snapshot
from ...catalog.table.table import Table
from ...cluster.cores import usable_cores
from ...cluster.session import LOCAL, NONE, chosen_cluster, connected
from ...errors import PhotorayError, UsageError
from ...models.hub import QUESTION_WRITER
from ...stages import presets
from ...stages.columns import Batch
from . import comments as commenting
from .adjusting import Sieve, adjust_confidence
from .choosing import Chosen, choose_photos
from .files import QUESTION, REPORT_FILE, SPLITS, QuestionSet
from .from_labels import LabelQuestions, confidences_in, question_row

REVIEW_FILE = "review.csv"
_PHOTOS_IN_A_BLOCK, _COMMENTS_IN_A_BLOCK, _PHOTOS_FOR_LEVELS = 512, 128, 50_000
_PAIR = pa.struct(dict.fromkeys(("photo", "sentence", "question", "answer"), pa.string()))


@dataclass(frozen=True)
class Switches:
    aoc: bool = False
    aoda: bool = False
    gate: bool = False
    balance: bool = True
    wordings: int = 1  # how many times each question is asked


@dataclass(frozen=True)
class Comments:
    file: str
    review: str | None = None  # an earlier run's pairs with people's verdicts, in place of writing new ones
    writer: str = QUESTION_WRITER


def build_questions(
    table: Table,
    out: str,
    switches: Switches,
    comments: Comments | None = None,
    where: str | None = None,
    cluster: str | None = None,
    overwrite: bool = False,
) -> QuestionSet:
    folder, cluster, config = canonical(out), chosen_cluster(cluster) or LOCAL, load_config(table)
    # A review file there may hold hours of someone's work.
    if not overwrite and any(store_for(folder).stat(f"{folder}/{name}") for name in (REPORT_FILE, REVIEW_FILE)):
        raise PhotorayError(f"{folder} holds a question set. Choose another --out, or pass --overwrite.")
    snapshot = Snapshot.of(table)
    if not config.has_detector:
        raise UsageError(f"{table.uri} has no objects or light to ask about. Run `photoray label` first.")
    pipeline = presets.stored(config)
    pipeline = pipeline.only(pipeline.steps.keys() - {stage.name for stage in config.stages})
    chosen = choose_photos(snapshot, pipeline, where)
    learning = chosen.embeddings[chosen.photos["split"].to_numpy() != "test"][:_PHOTOS_FOR_LEVELS].astype(np.float32)
    sample = Batch(pa.table({}))
    sample["embedding"] = learning
    adjustments = {
        label.name: adjust_confidence(label.odds(sample))
        for label in labels_in(pipeline)
        if switches.aoc and label.inputs == ("embedding",)
    }
    asking = LabelQuestions(table.uri, snapshot.version, pipeline, adjustments, switches.wordings)
    report: dict[str, Any] = {"table": table.uri, "switches": asdict(switches)}
    with contextlib.nullcontext() if cluster == NONE else connected(cluster, usable_cores()):
        from_comments = _ask_comments(table, chosen, comments, cluster, folder, report) if comments else []
        asked = _map_rows(lambda: functools.partial(_ask_labels, asking), chosen.photos, _PHOTOS_IN_A_BLOCK, cluster)
    from_labels = pa.Table.from_struct_array(pc.list_flatten(asked["questions"]))
    questions = pa.concat_tables([from_labels, pa.Table.from_pylist(from_comments, QUESTION)])

    sieve = Sieve(questions)
    if switches.aoda:
        sieve.adjust_distribution()
    if switches.gate:
        report["baseline_accuracy"] = sieve.gate(chosen.embeddings)
    if switches.balance:
        sieve.balance()
    kept = questions.filter(sieve.reasons == "").drop_columns("dropped")
    kept = kept.add_column(0, "question_id", pa.array(np.arange(len(kept))))
    report |= {
        "photos": {"kept": _count(chosen.photos["split"]), "dropped": chosen.dropped},
        "questions": {
            "kept": _count(kept["split"]),
            "dropped": _count(pa.array(sieve.reasons[sieve.reasons != ""], pa.string())),
        },
        "categories": _count(kept["category"]),
        "about_objects": len(kept) - kept["object"].null_count,
        "answers": {"before": _distribution(questions), "after": _distribution(kept)},
        "confidence": {topic: {name: asdict(one) for name, one in own.items()} for topic, own in adjustments.items()},
    }
    built = QuestionSet(asked.drop_columns("questions"), kept, report)
    built.write(folder)
    return built


def _map_rows(
    start: Callable[[], Callable[[pa.Table], pa.Table]], rows: pa.Table, block_rows: int, cluster: str
) -> pa.Table:
    """`start` runs once in each worker, and gives a function that returns a row for each row of a block."""
    if cluster == NONE:
        blocks = (rows.slice(first, block_rows) for first in range(0, len(rows), block_rows))
        return pa.concat_tables(map(start(), blocks))
    from .on_ray import map_on_ray

    return map_on_ray(start, rows, block_rows)


def _ask_labels(asking: LabelQuestions, chosen: pa.Table) -> pa.Table:
    """Each photo's record, with a list of its questions. They come photo by photo."""
    photos, questions = asking(chosen)
    counts = Counter(questions["image_id"].to_pylist())
    offsets = np.cumsum([0, *(counts[image_id] for image_id in photos["image_id"].to_pylist())])
    lists = pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), questions.to_struct_array().combine_chunks())
    return photos.append_column("questions", lists)


def _comment_reader(writer: str | None) -> Callable[[pa.Table], pa.Table]:
    models = commenting.CommentModels(writer)

    def read(comments: pa.Table) -> pa.Table:
        """Each comment's `praise`, and its `pair` if it gave one."""
        # The models name each pair's photo, so each comment goes in under its position.
        praise, pairs = models([(str(row), text) for row, text in enumerate(comments["text"].to_pylist())])
        by_row = {int(pair.photo): asdict(pair) for pair in pairs}
        photos = comments["photo"].to_pylist()
        found = [by_row[row] | {"photo": photo} if row in by_row else None for row, photo in enumerate(photos)]
        return pa.table({"praise": pa.array(praise, pa.float64()), "pair": pa.array(found, _PAIR)})

    return read


def _count(values: pa.Array | pa.ChunkedArray) -> dict[str, int]:
    counts = {entry["values"]: entry["counts"] for entry in values.value_counts().to_pylist()}
    return {name: counts[name] for name in sorted(counts, key=lambda n: SPLITS.index(n) if n in SPLITS else -counts[n])}


def _distribution(questions: pa.Table) -> dict[str, dict[str, int]]:
    topics = set(questions["topic"].unique().to_pylist()) - {"comments"}
    return {topic: _count(questions.filter(pc.field("topic") == topic)["answer"]) for topic in sorted(topics)}


def _ask_comments(
    table: Table, chosen: Chosen, source: Comments, cluster: str, folder: str, report: dict[str, Any]
) -> list[dict[str, Any]]:
    """The questions of the comments that join a chosen photo. Every pair, joined or not, goes to the review file."""
    comments, pairs = (
        commenting.read_comments(source.file),
        commenting.read_review(source.review) if source.review else [],
    )
    texts, praises = [text for _, text in comments], []
    if comments:
        start = functools.partial(_comment_reader, None if source.review else source.writer)
        unread = pa.table({"photo": [name for name, _ in comments], "text": texts})
        read = _map_rows(start, unread, _COMMENTS_IN_A_BLOCK, cluster)
        pairs += [commenting.Pair(**pair) for pair in read["pair"].drop_null().to_pylist()]
        praises = read["praise"].to_pylist()
    pairs = commenting.with_relevance(pairs, texts)
    threshold = commenting.relevance_threshold(pairs)
    rows = (pair.cells() for pair in sorted(pairs, key=lambda pair: -pair.relevance))
    store_for(folder).write(f"{folder}/{REVIEW_FILE}", sheet_bytes(commenting.REVIEW_COLUMNS, rows))

    found, _ = PhotoFinder.in_table(table).find_all([*(name for name, _ in comments), *(pair.photo for pair in pairs)])
    by_uri = {photo["uri"]: photo for photo in chosen.photos.to_pylist()}
    joined = {name: by_uri[photo.uri] for name, photo in found.items() if photo.uri in by_uri}
    questions, dropped = [], Counter[str]()
    for pair in pairs:
        if reason := commenting.why_dropped(pair, threshold) or (
            pair.photo not in joined and "no such photo in the set"
        ):
            dropped[reason] += 1
            continue
        answer = {"label": pair.answer, "answer": pair.answer}
        about = {name: joined[pair.photo][name] for name in ("image_id", "split")}
        kind = {"topic": "comments", "category": "comments", "question": pair.question}
        questions.append(about | kind | answer | {"answers": [answer | {"confidence": 1.0}]})
    report["comments"] = {
        "read": len(comments),
        "pairs": len(pairs),
        "relevance_threshold": round(threshold, 3),
        "kept": len(questions),
        "dropped": dict(dropped.most_common()),
    }

    praise = defaultdict(list)
    for (name, _), value in zip(comments, praises, strict=True):
        if name in joined:
            praise[joined[name]["uri"]].append(value)
    odds = stepped("reception", np.array([np.mean(values) for values in praise.values()]), doubt=0.08)
    for at, (uri, label) in enumerate(zip(praise, decided(odds), strict=True)):
        questions.append(question_row(by_uri[uri], "reception", confidences_in(odds, at), label, random.Random(uri)))
    return questions
