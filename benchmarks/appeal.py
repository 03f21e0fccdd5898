"""The two appeal heads on photos that they were not trained on, with 95% bootstrap intervals."""

import argparse
import csv
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from corpora import DATA
from PIL import Image

from photoray import Scorer
from photoray.models import heads, metrics
from photoray.models.damage import FAULTS, blank_frame, damage
from photoray.models.model import shipped
from photoray.training.heads.priors import read_teacher
from photoray.training.ratings.encoded import VECTOR_NAMES

HEADS = {"shipped": shipped("aesthetics"), "open": shipped("open")}
Scores = dict[str, np.ndarray]  # by head


@dataclass(frozen=True)
class Scored:
    mean: Scores
    spread: np.ndarray
    teacher: np.ndarray
    subject: np.ndarray


def score(scorer: Scorer, photos: Iterable[str | Image.Image]) -> Scored:
    """Each photo is encoded once for both heads."""
    results = scorer.score(photos)
    vectors = {name: np.array([result[name] for result in results], np.float32) for name in VECTOR_NAMES}
    return Scored(
        {name: heads.mean_and_spread(model, vectors)[0] for name, model in HEADS.items()},
        np.array([result.aesthetic_sd for result in results]),
        np.hstack(list(vectors.values())) @ read_teacher(f"{DATA}/eva_teacher.json"),
        np.array([result.subject for result in results]),
    )


def sheet(collection: str, split: str | None, every: int) -> dict[str, np.ndarray]:
    """The columns of its ratings, and each photo's `path`."""
    rows = csv.DictReader((DATA / collection / "ratings.csv").read_text().splitlines())
    rows = [row for row in rows if split in (None, row["split"])][::every]
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return columns | {"path": np.array([str(DATA / collection / "images" / row["file"]) for row in rows])}


def report(title: str, measure: Callable[..., float], *columns: np.ndarray, groups: np.ndarray | None = None) -> None:
    """Photos of one group are resampled together."""
    units = np.arange(len(columns[0])) if groups is None else groups
    low, high = metrics.bootstrap(lambda rows: measure(*(column[rows] for column in columns)), units)
    print(f"{title}, {len(units)} photos: {measure(*columns):.3f} ({low:.3f} to {high:.3f})", flush=True)


def landscape_lead(scores: np.ndarray, subject: np.ndarray) -> float:
    """Over portraits, in SDs of all the scores."""
    return (scores[subject == "landscape"].mean() - scores[subject == "portrait"].mean()) / scores.std()


def ratings(scorer: Scorer, every: int) -> None:
    oasis = sheet("oasis", None, every)
    scored, true, theme = score(scorer, oasis["path"].tolist()), oasis["mean"].astype(float), oasis["theme"]
    test = oasis["split"] == "test"
    report("open, all of OASIS, SRCC", metrics.srcc, scored.mean["open"], true, groups=theme)
    for name, scores in scored.mean.items():
        report(f"{name}, OASIS test, SRCC", metrics.srcc, scores[test], true[test], groups=theme[test])
    spread = oasis["sd"].astype(float)
    report("shipped, OASIS test, SRCC of spread", metrics.srcc, scored.spread[test], spread[test], groups=theme[test])

    for collection, split in (("clive", "test"), ("biq", None)):
        rated = sheet(collection, split, every)
        for name, scores in score(scorer, rated["path"].tolist()).mean.items():
            title = f"{name}, {collection} {split or 'whole'}, SRCC with rated quality"
            report(title, metrics.srcc, scores, rated["mean"].astype(float))


def unseen_photos(every: int) -> dict[str, list[str]]:
    fixations = csv.DictReader((DATA / "osie/fixations.csv").read_text().splitlines())
    osie = sorted({str(DATA / "osie/images" / row["file"]) for row in fixations if row["split"] == "test"})
    photos = {f"{name} test": sheet(name, "test", every)["path"].tolist() for name in ("oasis", "clive", "biq")}
    return photos | {"osie test": osie[::every], "coco": sorted(map(str, DATA.glob("coco/images/*")))[::every]}


def teacher(scorer: Scorer, every: int) -> None:
    """What the teacher predicts, and the subjects, are model-labelled."""
    collections = unseen_photos(every)
    collection = np.repeat(list(collections), [len(photos) for photos in collections.values()])
    scored = score(scorer, [photo for photos in collections.values() for photo in photos])
    for name, scores in scored.mean.items():
        report(f"{name}, all unseen, SRCC with the teacher", metrics.srcc, scores, scored.teacher)
        for title in collections:
            own = collection == title
            report(f"{name}, {title}, SRCC with the teacher", metrics.srcc, scores[own], scored.teacher[own])
        report(f"{name}, all unseen, landscapes above portraits", landscape_lead, scores, scored.subject)


def faults(scorer: Scorer, every: int) -> None:
    paths = [photo for photos in unseen_photos(4 * every).values() for photo in photos]
    random, images = np.random.default_rng(1), [Image.open(path).convert("RGB") for path in paths]
    for image in images:
        image.thumbnail((512, 512))
    real = score(scorer, images).mean
    for fault in FAULTS:
        for name, copies in score(scorer, (damage(image, fault, 0.5, random) for image in images)).mean.items():
            report(f"{name}, beats its {fault} copy", np.mean, real[name] > copies)
    for name, blanks in score(scorer, (blank_frame(random) for _ in range(60 // every))).mean.items():
        report(f"{name}, beats the best blank frame", np.mean, real[name] > blanks.max())


def runtimes(scorer: Scorer, every: int) -> None:
    paths = [photo for photos in unseen_photos(4 * every).values() for photo in photos]
    with Scorer(precision="full") as full:
        default, exact = score(scorer, paths).mean, score(full, paths).mean
    for name in HEADS:
        report(f"{name}, against full precision, SRCC", metrics.srcc, default[name], exact[name])
        report(f"{name}, against full precision, mean difference", metrics.mae, default[name], exact[name])


if __name__ == "__main__":
    checks = {check.__name__: check for check in (ratings, teacher, faults, runtimes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=checks, default=list(checks))
    parser.add_argument("--every", type=int, default=1, help="take only every Nth photo")
    options = parser.parse_args()
    with Scorer() as default_scorer:
        for chosen in options.only:
            checks[chosen](default_scorer, options.every)
