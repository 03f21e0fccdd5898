"""The share of people's fixations that crops lose, on OSIE, against centre crops and the best possible ones."""

import argparse
import csv
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from corpora import DATA
from measure import verdict
from scipy.stats import bootstrap

from photoray import Result, Scorer
from photoray.models.crops import best_crop, parse_aspect
from photoray.models.labels.objects import main_subject
from photoray.stages import presets
from photoray.stages.config import Config

TARGETS = {"1:1": 4.2, "9:16": 28, "4:5": None, "16:9": None}  # percent of fixations lost, at most
Box = tuple[int, int, int, int]


def read_fixations(split: str) -> dict[str, np.ndarray]:
    """By file: fixations × (x, y), in pixels."""
    points = defaultdict(list)
    with open(DATA / "osie/fixations.csv") as sheet:
        for row in csv.DictReader(sheet):
            if row["split"] == split:
                points[row["file"]].append((float(row["x"]), float(row["y"])))
    return {file: np.array(own) for file, own in points.items()}


def lost(points: np.ndarray, box: Box) -> float:
    return 100 * (1 - ((points >= box[:2]) & (points <= box[2:])).all(1).mean())


def crop(photo: Result, aspect: float, with_boxes: bool = False) -> Box:
    return best_crop(
        photo["saliency"], (photo["width"], photo["height"]), aspect, photo["objects"] if with_boxes else None
    ).box


def placements(photo: Result, aspect: float) -> list[Box]:
    """Every crop of the same size, from the top left to the bottom right."""
    left, top, right, bottom = crop(photo, aspect)
    width, height = right - left, bottom - top
    return [
        (x, y, x + width, y + height)
        for x in range(photo["width"] - width + 1)
        for y in range(photo["height"] - height + 1)
    ]


def keeping_subject(photo: Result, boxes: list[Box]) -> list[Box]:
    """Those that hold the main object whole, or all of them if none does."""
    subject, _ = main_subject(photo["objects"], photo["saliency"], (photo["width"], photo["height"]))
    if not subject:
        return boxes
    left, top, right, bottom = subject["box"]
    return [box for box in boxes if box[0] <= left and box[1] <= top and box[2] >= right and box[3] >= bottom] or boxes


def report(photos: Sequence[Result], fixations: Sequence[np.ndarray], name: str) -> None:
    aspect = parse_aspect(name)
    methods: dict[str, Callable[[Result, np.ndarray], Box]] = {
        "centre": lambda photo, _: (every := placements(photo, aspect))[len(every) // 2],
        "gaze map": lambda photo, _: crop(photo, aspect),
        "gaze map and boxes": lambda photo, _: crop(photo, aspect, with_boxes=True),
        "knowing the fixations": lambda photo, own: min(placements(photo, aspect), key=lambda box: lost(own, box)),
        "knowing them, and never cutting": lambda photo, own: min(
            keeping_subject(photo, placements(photo, aspect)), key=lambda box: lost(own, box)
        ),
    }
    print(f"\n{name}, {len(photos)} photos")
    for method, choose in methods.items():
        boxes = list(map(choose, photos, fixations))
        losses = np.array(list(map(lost, fixations, boxes)))
        low, high = bootstrap([losses], np.mean, rng=0).confidence_interval
        cuts = sum(
            box not in keeping_subject(photo, placements(photo, aspect))
            for photo, box in zip(photos, boxes, strict=True)
        )
        print(
            f"{method}: loses {losses.mean():.1f}% (95% interval {low:.1f} to {high:.1f}), "
            f"and cuts {cuts} main objects that would fit"
        )
        if method.startswith("gaze") and (target := TARGETS[name]):
            verdict(f"  {name} by {method}", losses.mean(), target, "%", at_most=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test", choices=["train", "validation", "test"])
    parser.add_argument("--count", type=int, help="Use only so many photos")
    options = parser.parse_args()
    fixations = dict(list(read_fixations(options.split).items())[: options.count])
    with Scorer(presets.labelling(Config()).only(["encoder", "objects"])) as scorer:
        photos = scorer.score([DATA / "osie/images" / file for file in fixations])
    for name in TARGETS:
        report(photos, list(fixations.values()), name)


if __name__ == "__main__":
    main()
