"""Eye fixations, from a CSV of points or from CAT2000's folders."""

import io
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.io import loadmat

from ...archive.sheets import PHOTO_COLUMNS, read_sheet
from ...archive.sources.listing import Listed, Source
from ...archive.storage import canonical, store_for
from ...catalog.queries.matching import LeftOut, PhotoFinder, report_left_out
from ...errors import PhotoError, PhotorayError, UsageError
from ...models.encoder.checkpoint import SALIENCY_SIDE
from .votes import number, split_name

# One degree of visual angle as a share of the longer side: 24 of 800 pixels.
_BLUR = 0.03


@dataclass(frozen=True)
class Gaze:
    photo: Listed
    points: np.ndarray  # fixations × (x, y), in pixels of the upright photo
    split: str = ""
    density_uri: str | None = None  # a blurred map that came with the data

    def maps(self, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        """The gaze density and the count of fixations, each height × width."""
        x, y = self.points.T
        counts = np.histogram2d(y, x, (height, width), ((0, height), (0, width)))[0].astype(np.float32)
        if not counts.any():
            raise PhotorayError(f"No fixation lies inside {self.photo.uri}. Give x and y in the photo's pixels.")
        if self.density_uri:
            density = Image.open(io.BytesIO(store_for(self.density_uri).read(self.density_uri))).convert("F")
            return np.asarray(density.resize((width, height), Image.Resampling.BILINEAR)), counts
        return ndimage.gaussian_filter(counts, _BLUR * max(width, height), mode="constant", truncate=3), counts

    def targets(self, width: int, height: int) -> dict[str, np.ndarray]:
        """Both maps at the models' size, flat, each summing to 1."""
        size = (SALIENCY_SIDE, SALIENCY_SIDE)
        small = (np.asarray(Image.fromarray(m).resize(size, Image.Resampling.BOX)) for m in self.maps(width, height))
        return {name: m.ravel() / m.sum() for name, m in zip(("density", "fixations"), small, strict=True)}


@dataclass(frozen=True)
class Fixations:
    gazes: list[Gaze]
    left_out: LeftOut

    def part(self, split: str) -> list[Gaze]:
        return [gaze for gaze in self.gazes if gaze.split == split]

    def splits(self) -> list[tuple[Listed, str]]:
        return [(gaze.photo, gaze.split) for gaze in self.gazes]


def read_fixations(location: str, photos: str | None) -> Fixations:
    uri = canonical(location)
    if store_for(uri).is_folder(uri):
        fixations = _cat2000(uri)
    elif photos:
        fixations = _sheet(uri, photos)
    else:
        raise UsageError("A file of fixations needs --photos, the folder that holds them.")
    report_left_out(fixations.left_out)
    return fixations


def _sheet(uri: str, photos: str) -> Fixations:
    sheet = read_sheet(uri)
    name, split = sheet.require(*PHOTO_COLUMNS), sheet.find(["split"])
    axes = sheet.require("x", "fix_x", "x_px"), sheet.require("y", "fix_y", "y_px")
    points, splits = defaultdict(list), {}
    for line, cells in sheet.rows:
        place = f"{uri}, line {line}"
        point = [number(cells[axis], place) for axis in axes]
        if all(map(math.isfinite, point)):
            points[cells[name]].append(point)
            splits[cells[name]] = "" if split is None else split_name(cells[split], place)
    found, left_out = PhotoFinder.of(photos).find_all(list(points))
    if not found:
        raise PhotorayError(f"None of the photos named in {uri} is in {photos}.")
    if max(max(point) for name in found for point in points[name]) <= 2:
        raise PhotorayError(f"The x and y in {uri} look like fractions. Give them in the photos' pixels.")
    names_of = defaultdict(list)
    for spelling, photo in found.items():
        names_of[photo].append(spelling)
    gazes = [
        Gaze(photo, np.vstack([points[n] for n in names]), splits[names[0]])
        for photo, names in sorted(names_of.items())
    ]
    return Fixations(gazes, left_out)


def _cat2000(root: str) -> Fixations:
    store, stimuli = store_for(root), f"{root}/Stimuli"
    if not store.is_folder(stimuli):
        raise PhotorayError(f"{root} has no Stimuli folder. Give CAT2000's trainSet folder, or a CSV of fixations.")
    gazes, left_out = [], {}
    for photo in sorted(Source(stimuli).photos()):
        name = photo.uri.removeprefix(f"{stimuli}/")
        if name.count("/") != 1:  # each category's Output folder holds other models' maps
            continue
        try:
            fixated = loadmat(io.BytesIO(store.read(f"{root}/FIXATIONLOCS/{name.rpartition('.')[0]}.mat")))["fixLocs"]
        except (PhotoError, KeyError, ValueError):
            left_out[name] = "has no readable file in FIXATIONLOCS"
            continue
        blurred = f"{root}/FIXATIONMAPS/{name}"
        gazes.append(Gaze(photo, np.argwhere(fixated)[:, ::-1] + 0.5, "", blurred if store.stat(blurred) else None))
    if not gazes:
        raise PhotorayError(f"No photo in {stimuli} has fixations in FIXATIONLOCS.")
    return Fixations(gazes, left_out)
