"""How well `photoray duplicates` finds copies of the public photos, and how often it keeps the original."""

import argparse
import csv
import random
import shutil
from collections import Counter
from itertools import combinations
from pathlib import Path

import edits
import pillow_heif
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


def keeper_originals(split: str) -> list[Path]:
    """Web-size and camera photos. A third of the latter are for tuning."""
    large = [path for name in ("camera/*.jpg", "scenes/*.jpg", "phone/*.heic") for path in sorted(DATA.glob(name))]
    coco = sorted(DATA.glob("coco/images/*.jpg"))
    if split == "train":
        return [*originals(split)[:30], *coco[:10], *large[::3]]
    return [*originals(split)[:30], *coco[10:25], *(path for path in large if path not in large[::3])]


def with_edited_copies(split: str) -> tuple[Path, list[tuple[str, str, str]]]:
    """A table, and the kind, original and copy of each pair in it. Names and dates tell nothing."""
    pillow_heif.register_heif_opener()
    folder, pairs = (SCRATCH / f"keepers-{split}").resolve(), []
    folder.mkdir(parents=True, exist_ok=True)
    for number, source in enumerate(keeper_originals(split)):
        stems = [folder / f"{number:02}-{place:02}" for place in range(len(edits.KINDS) + 1)]
        random.Random(number).shuffle(stems)
        if not (original := stems.pop().with_suffix(source.suffix)).exists():
            shutil.copyfile(source, original)
        for kind, stem in zip(edits.KINDS, stems, strict=True):
            pairs.append((kind, str(original), str(edits.write_copy(source, kind, stem))))
    photoray.score(folder, folder.with_suffix(".lance"))
    return folder.with_suffix(".lance"), pairs


def keepers(split: str) -> None:
    """Each pair is judged alone, so that no third copy can link the two or speak for the original."""
    table, pairs = with_edited_copies(split)
    outcomes = {kind: Counter() for kind in edits.KINDS}
    for kind, original, copy in pairs:
        uris = ", ".join("'" + uri.replace("'", "''") + "'" for uri in (original, copy))
        kept = [group.keep for group in photoray.duplicates(table, where=f"uri IN ({uris})")]
        outcomes[kind]["original kept" if kept == [original] else "copy kept" if kept else "not grouped"] += 1
    for kind, counts in outcomes.items():
        print(f"{kind}: {dict(counts)}")
    verdict("Pairs whose original is kept", sum(one["original kept"] for one in outcomes.values()) / len(pairs), 0.95)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("train", "test"), default="test", help="Tune on 'train' only.")
    parser.add_argument("--only", choices=("accuracy", "keepers"))
    arguments = parser.parse_args()
    print(machine())
    for part in (accuracy, keepers):
        if arguments.only in (None, part.__name__):
            part(arguments.split)
