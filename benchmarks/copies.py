"""How well `photoray duplicates` finds copies of the public photos, among all those photos."""

import argparse
import csv
import random
import shutil
from itertools import combinations
from pathlib import Path

from corpora import DATA, SCRATCH
from measure import machine, verdict
from PIL import Image

import photoray

_SHEETS = {"oasis": "ratings.csv", "clive": "ratings.csv", "osie": "fixations.csv"}
_ORIGINALS = 250
EDITS = ("resized", "recompressed", "cropped", "all three")


def shared_table() -> Path:
    """Every public photo, scored once."""
    photoray.score([DATA / name / "images" for name in (*_SHEETS, "coco")], SCRATCH / "shared.lance")
    return SCRATCH / "shared.lance"


def originals(split: str) -> list[Path]:
    photos = {
        DATA / name / "images" / row["file"]
        for name, sheet in _SHEETS.items()
        for row in csv.DictReader((DATA / name / sheet).read_text().splitlines())
        if row["split"] == split
    }
    return random.Random(0).sample(sorted(photos), min(_ORIGINALS, len(photos)))


def write_copy(original: Path, edit: str, path: Path) -> None:
    image, chance = Image.open(original).convert("RGB"), random.Random(path.name)
    if edit in ("cropped", "all three"):
        width, height = (side * chance.uniform(0.85, 0.98) for side in image.size)
        left, top = chance.uniform(0, image.width - width), chance.uniform(0, image.height - height)
        image = image.crop((left, top, left + width, top + height))
    if edit in ("resized", "all three"):
        scale = chance.uniform(0.35, 0.85)
        image = image.resize((round(image.width * scale), round(image.height * scale)), Image.Resampling.LANCZOS)
    qualities = {"recompressed": (20, 70), "all three": (50, 85)}.get(edit, (85, 95))
    image.save(path, quality=chance.randint(*qualities))


def with_copies(split: str) -> tuple[Path, dict[str, Path]]:
    """A table of the public photos and of copies of some, and each copy's original."""
    folder, table, original_of = SCRATCH / f"copies-{split}", SCRATCH / f"copies-{split}.lance", {}
    folder.mkdir(parents=True, exist_ok=True)
    for number, original in enumerate(originals(split)):
        for edit in EDITS:
            path = folder / f"{number:03} {edit}.jpg"
            original_of[str(path.resolve())] = original.resolve()
            if not path.exists():
                write_copy(original, edit, path)
    if not table.exists():
        shutil.copytree(shared_table(), table)
    photoray.score(folder, table)
    return table, original_of


def accuracy(split: str) -> None:
    """Counts pairs of photos. Two public photos in one group count as a mistake, though a few are real copies."""
    table, original_of = with_copies(split)
    groups = photoray.duplicates(table)
    found = [pair for group in groups for pair in combinations([group.keep, *group.others], 2)]
    right = sum(len({str(original_of.get(uri, uri)) for uri in pair}) == 1 for pair in found)
    families = {str(original) for original in original_of.values()}
    verdict("Precision", right / len(found), 0.98)
    verdict("Recall", right / (len(families) * (len(EDITS) + 1) * len(EDITS) / 2), 0.98)
    print(f"The original is the keeper for {sum(group.keep in families for group in groups)} of {len(families)} photos")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("train", "test"), default="test", help="Tune on 'train' only.")
    print(machine())
    accuracy(parser.parse_args().split)
