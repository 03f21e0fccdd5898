"""Makes table.tar.gz: scikit-image's photos, and the format 1 table that commit 73102fa writes of them.

Check that commit out as OLD/photoray, and run `PYTHONPATH=OLD python make.py`.
"""

import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import skimage.data
from PIL import Image

ROOT = Path("/tmp/format-1")
SAMPLES = (
    *("astronaut.png", "brick.png", "camera.png", "chelsea.png", "clock_motion.png", "coffee.png", "coins.png"),
    *("grass.png", "hubble_deep_field.jpg", "motorcycle_left.png", "page.png", "rocket.jpg"),
)
CORRECTIONS = """file,column,value
chelsea-0.jpg,subject,floral
chelsea-0.jpg,season,winter
chelsea-0.jpg,aesthetic,9.5
coffee-0.jpg,subject,none
coffee-0.jpg,quality,2
rocket-0.jpg,aesthetic,3
rocket-1.jpg,aesthetic,8
"""


def photoray(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "photoray", *arguments, "--table", "table.lance"], cwd=ROOT, check=True)


def correct(sheet: str) -> None:
    (ROOT / "fixes.csv").write_text(sheet)
    photoray("correct", "fixes.csv")


def write_photos() -> list[str]:
    names = []
    for path in (Path(skimage.data.data_dir, name) for name in SAMPLES):
        image = Image.open(path).convert("RGB")
        image.thumbnail((280, 280))
        for half in (0, 1):
            names.append(f"{path.stem}-{half}.jpg")
            box = (half * image.width // 2, 0, (half + 1) * image.width // 2, image.height)
            image.crop(box).save(ROOT / "photos" / names[-1], quality=70)
    (ROOT / "photos" / "broken.jpg").write_bytes(b"not a photo")
    return names


def main() -> None:
    shutil.rmtree(ROOT, ignore_errors=True)
    (ROOT / "photos").mkdir(parents=True)
    ratings = [f"{name},{1 + index % 10}" for index, name in enumerate(write_photos())]
    (ROOT / "ratings.csv").write_text("\n".join(["file,rating", *ratings]))
    (ROOT / "seasons.yaml").write_text("season: [spring, summer, autumn, winter]\n")

    photoray("score", "photos", "--vocabulary", "seasons.yaml")
    correct(CORRECTIONS)
    correct("file,column,value\nrocket-1.jpg,aesthetic,model\n")
    photoray("export", "before-own-model.csv")
    photoray("train", "aesthetics", "--ratings", "ratings.csv", "--out", "mine")
    photoray("relabel", "--model", "mine")
    photoray("export", "export.csv")

    with tarfile.open(Path(__file__).with_name("table.tar.gz"), "w:gz") as archive:
        for name in ("photos", "table.lance", "export.csv", "before-own-model.csv"):
            archive.add(ROOT / name, name)


if __name__ == "__main__":
    main()
