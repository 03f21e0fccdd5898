"""An evaluation as one self-contained HTML file."""

from pathlib import Path

import numpy as np
from PIL import Image

from ...archive.decoding.decode import decode
from ...archive.decoding.photo import View
from ...archive.sources.listing import Listed
from ...catalog.export.pages import write_page
from ...catalog.photos.thumbnails import encode
from .findings import Findings

_VIEW = View(320)


def thumbnail(photo: Listed, gaze: np.ndarray | None = None) -> bytes:
    """A JPEG, dimmed wherever `gaze` is low."""
    decoded = decode(photo.read(), [_VIEW])
    width, height = decoded.facts.width, decoded.facts.height
    size = (max(1, _VIEW.side * width // max(width, height)), max(1, _VIEW.side * height // max(width, height)))
    image = Image.frombytes("RGB", (_VIEW.side, _VIEW.side), decoded.pixels[_VIEW]).resize(size)
    if gaze is not None:
        light = Image.fromarray((40 + 215 * np.sqrt(gaze / gaze.max())).astype(np.uint8)).resize(size)
        image = Image.composite(image, Image.new("RGB", size), light)
    return encode(image)


def write_report(findings: Findings, out: str) -> None:
    write_page(Path(__file__).with_name("report.html"), out, findings=findings)
