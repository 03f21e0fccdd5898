"""Folders of photos to time, built from the public data or from a folder of one's own."""

import io
import os
import struct
import tempfile
from itertools import cycle, islice
from pathlib import Path

from PIL import Image

DATA = Path(os.environ.get("PHOTORAY_DATA") or Path(__file__).parents[2] / "shared" / "data")
SCRATCH = Path(os.environ.get("PHOTORAY_SCRATCH") or Path(tempfile.gettempdir()) / "photoray-benchmarks")
KINDS = ("camera", "web", "phone")


def _originals(kind: str) -> list[Path]:
    if kind == "camera":
        return sorted(DATA.glob("camera/*.jpg"))
    if kind == "web":
        sets = [sorted(DATA.glob(f"{name}/images/*.jpg")) for name in ("osie", "oasis", "clive")]
        return [photo for trio in zip(*sets, strict=False) for photo in trio]
    if kind == "phone":
        heic, jpegs = DATA / "formats/heic_iphone8_rotated.heic", ("apple_iphone_4s", "samsung_gt_i9100_galaxy_sii")
        return [photo for name in jpegs for photo in (heic, DATA / f"camera/{name}.jpg")]
    suffixes = (".jpg", ".jpeg", ".heic", ".png", ".webp")
    return sorted(path for path in Path(kind).rglob("[!.]*") if path.suffix.lower() in suffixes)


def distinct(data: bytes, number: int) -> bytes:
    """The same picture in other bytes: an empty MP4 box, which every format here allows at its end."""
    return data + struct.pack(">I4sQ", 16, b"free", number)


def corpus(kind: str, count: int) -> Path:
    """`kind` is one of KINDS or a folder. Built once, then reused."""
    folder = SCRATCH / f"{Path(kind).resolve().name}-{count}"
    if len(list(folder.glob("*"))) != count:
        originals = _originals(kind)
        if not originals:
            raise SystemExit(f"No photos for {kind}. Set PHOTORAY_DATA, or give a folder of photos.")
        folder.mkdir(parents=True, exist_ok=True)
        for number, photo in enumerate(islice(cycle(originals), count)):
            (folder / f"{number:05}{photo.suffix.lower()}").write_bytes(distinct(photo.read_bytes(), number))
    return folder


def camera_crops(per_photo: int) -> list[bytes]:
    """Camera-size JPEGs that differ in content: corners of the camera photos, some mirrored."""
    crops = []
    for path in _originals("camera"):
        photo = Image.open(path)
        for index in range(per_photo):
            width, height = (int(side * (0.95 - 0.03 * index)) for side in photo.size)
            left, top = (photo.width - width) * (index % 2), (photo.height - height) * (index // 2 % 2)
            crop, buffer = photo.crop((left, top, left + width, top + height)), io.BytesIO()
            crop = crop.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if index % 2 else crop
            crop.save(buffer, "JPEG", quality=92, exif=photo.getexif())
            crops.append(buffer.getvalue())
    return crops
