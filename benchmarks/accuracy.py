"""The shipped model against its targets, on photos that it was not trained on."""

import argparse
import csv
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import yaml
from corpora import DATA, camera_crops
from measure import verdict
from PIL import Image

from photoray import Result, Scorer
from photoray.models import metrics
from photoray.models.damage import FAULTS, blank_frame, damage
from photoray.models.model import shipped
from photoray.training.evaluation.predictions import candidates
from photoray.training.evaluation.saliency import evaluate_saliency
from photoray.training.ratings.fixations import read_fixations

SCORES = ("aesthetic", "quality")


def rows_of(name: str, split: str | None = "test") -> list[dict[str, str]]:
    rows = csv.DictReader((DATA / name / "ratings.csv").read_text().splitlines())
    return [row | {"path": str(DATA / name / "images" / row["file"])} for row in rows if split in (None, row["split"])]


def photos_of(split: str) -> list[str]:
    return [row["path"] for name in ("oasis", "clive") for row in rows_of(name, split)] + sorted(
        map(str, DATA.glob("coco/images/*"))
    )


def column(results: Iterable[Result], name: str) -> np.ndarray:
    return np.array([result[name] for result in results])


def ratings(scorer: Scorer) -> None:
    folds = shipped("aesthetics").card.provenance
    verdict("OASIS folds, SRCC of the mean (recorded at training)", folds["mean_srcc"], 0.88)
    verdict("OASIS folds, SRCC of the spread (recorded at training)", folds["spread_srcc"], 0.55)
    oasis = rows_of("oasis")
    results = scorer.score(row["path"] for row in oasis)
    for ours, theirs in (("aesthetic", "mean"), ("aesthetic_sd", "sd")):
        agreement = metrics.srcc(column(results, ours), column(oasis, theirs).astype(float))
        print(f"OASIS test, SRCC of {ours}: {agreement:.3f}")
    for name, rows, target in (("CLIVE", rows_of("clive"), 0.86), ("BIQ2021", rows_of("biq"), 0.8)):
        quality = column(scorer.score(row["path"] for row in rows), "quality")
        verdict(f"{name} test, SRCC of quality", metrics.srcc(quality, column(rows, "mean").astype(float)), target)


def saliency(_: Scorer) -> None:
    gazes = read_fixations(f"{DATA}/osie/fixations.csv", f"{DATA}/osie/images").gazes
    figures = evaluate_saliency(candidates(["shipped"]), gazes, "OSIE", "auto").comparisons[0].figures["shipped"]
    print("OSIE test:", *(f"{name} {figure}" for name, figure in figures.items()))
    verdict("NSS", figures["NSS"].value, 3.1)
    verdict("CC", figures["CC"].value, 0.83)


def faults(scorer: Scorer) -> None:
    random, images = np.random.default_rng(1), [Image.open(path).convert("RGB") for path in photos_of("test")]
    real = scorer.score(images)
    for fault in FAULTS:
        copies = scorer.score(damage(image, fault, 0.5, random) for image in images)
        for name in SCORES:
            verdict(
                f"{name} prefers the photo to its {fault} copy",
                (column(real, name) > column(copies, name)).mean(),
                0.97,
            )
    blanks = scorer.score(blank_frame(random) for _ in range(60))
    for name in SCORES:
        verdict(
            f"Photos above the best blank frame in {name}",
            (column(real, name) > column(blanks, name).max()).mean(),
            0.95,
        )


def _coco_subjects() -> dict[str, set[str]]:
    """Photos in which one kind of thing, by COCO's boxes, fills a tenth of the frame and outweighs all else."""
    coco = json.loads((DATA / "coco/instances.json").read_text())
    kinds = {category["id"]: category["supercategory"] for category in coco["categories"]}
    subjects, truth = {"animal": "animal", "food": "food and drink", "person": "portrait"}, {}
    for image in coco["images"]:
        areas = dict.fromkeys(kinds.values(), 0.0)
        for box in coco["annotations"]:
            areas[kinds[box["category_id"]]] += box["area"] * (box["image_id"] == image["id"])
        areas.pop("furniture")  # a table outweighs the meal on it
        kind = max(areas, key=areas.__getitem__)
        if kind in subjects and areas[kind] >= 0.1 * image["width"] * image["height"]:
            truth[str(DATA / "coco/images" / image["file_name"])] = {subjects[kind]}
    return truth


def subjects(scorer: Scorer) -> None:
    themes = yaml.safe_load(Path(__file__).with_name("subjects.yaml").read_text())
    oasis = {row["path"]: {name for name in themes if row["theme"] in themes[name]} for row in rows_of("oasis", None)}
    oasis = {path: allowed for path, allowed in oasis.items() if allowed}
    for name, truth in (("OASIS", oasis), ("COCO", _coco_subjects())):
        given = [
            (r.subject, allowed)
            for r, allowed in zip(scorer.score(list(truth)), truth.values(), strict=True)
            if r.subject
        ]
        verdict(f"{name} subject, precision", sum(subject in allowed for subject, allowed in given) / len(given), 0.85)
        verdict(f"{name} subject, coverage of {len(truth)}", len(given) / len(truth), 0.7)


def fidelity(scorer: Scorer) -> None:
    camera = [*sorted(DATA.glob("camera/*.jpg")), *camera_crops(6)]
    photos = [*camera, *photos_of("validation")]
    with Scorer(precision="full") as full:
        default, exact = scorer.score(photos), full.score(photos)
    cosines = (column(default, "embedding") * column(exact, "embedding")).sum(1)
    print(f"{default[0].runtime} against {exact[0].runtime} on {len(photos)} photos, {len(camera)} of camera size")
    verdict("Mean cosine", cosines.mean(), 0.99)
    print(f"Camera-size alone: {cosines[: len(camera)].mean():.4f}; lowest: {cosines.min():.4f}")
    for name in SCORES:
        verdict(f"SRCC of {name}", metrics.srcc(column(default, name), column(exact, name)), 0.99)
        verdict(
            f"Mean difference in {name}", metrics.mae(column(default, name), column(exact, name)), 0.1, at_most=True
        )
        differences = np.abs(column(default, name) - column(exact, name))
        verdict(f"Mean difference in {name}, camera-size alone", differences[: len(camera)].mean(), 0.1, at_most=True)
        print(f"The bounds are means: the largest difference for one photo is {differences.max():.2f}")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (ratings, saliency, faults, subjects, fidelity)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=checks, default=list(checks))
    with Scorer() as default_scorer:
        for chosen in parser.parse_args().only:
            checks[chosen](default_scorer)
