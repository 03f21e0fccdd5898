"""The few EXIF fields that photoray keeps. Location is never read."""

import io
import re
from dataclasses import dataclass
from datetime import datetime

from PIL import ExifTags, Image

_Tag = ExifTags.Base
_TIME = re.compile(r"(\d{4})\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)")


@dataclass(frozen=True)
class Exif:
    orientation: int = 1
    taken_at: datetime | None = None
    taken_offset: str | None = None
    camera: str | None = None
    adobe_rgb: bool = False


def _text(value: object) -> str:
    return " ".join(value.split("\0")[0].split()) if isinstance(value, str) else ""


def _time(stamp: str, fraction: str) -> datetime | None:
    found = _TIME.match(stamp)
    if not found:
        return None
    year, month, day, hour, minute, second = map(int, found.groups())
    try:
        micro = int(fraction[:6].ljust(6, "0")) if fraction.isdecimal() else 0
        return datetime(year, month, day, hour, minute, second, micro)
    except ValueError:  # a camera whose clock was never set writes zeros
        return None


def _camera(make: str, model: str) -> str | None:
    repeats_make = make and model.lower().startswith(make.split()[0].lower())
    return (model if repeats_make else f"{make} {model}".strip()) or None


def read_exif(image: Image.Image) -> Exif:
    try:
        return _fields(image.getexif())
    except Exception:  # damaged metadata is no reason to refuse good pixels
        return Exif()


def parse_exif(tiff: bytes) -> Exif:
    """From a TIFF file, or from an EXIF block, which is laid out as one."""
    tags = Image.Exif()
    try:
        tags.load_from_fp(io.BytesIO(tiff))
        return _fields(tags)
    except Exception:
        return Exif()


def _fields(main: Image.Exif) -> Exif:
    orientation = main.get(_Tag.Orientation, 1)
    shot = main.get_ifd(ExifTags.IFD.Exif)
    interop = main.get_ifd(ExifTags.IFD.Interop) if ExifTags.IFD.Interop in shot else {}
    timed = shot if _Tag.DateTimeOriginal in shot else main  # where TIFF/EP, and so older RAW, keeps the time
    offset = _text(timed.get(_Tag.OffsetTimeOriginal))
    return Exif(
        orientation=orientation if orientation in range(1, 9) else 1,
        taken_at=_time(_text(timed.get(_Tag.DateTimeOriginal)), _text(timed.get(_Tag.SubsecTimeOriginal))),
        taken_offset=offset if re.fullmatch(r"[+-]\d\d:\d\d", offset) else None,
        camera=_camera(_text(main.get(_Tag.Make)), _text(main.get(_Tag.Model))),
        # Cameras set to Adobe RGB embed no profile and say so only here.
        adobe_rgb=interop.get(ExifTags.Interop.InteropIndex) == "R03",
    )
