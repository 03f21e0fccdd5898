"""Ratings per photo, on photoray's 1–10 scale."""

import logging
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field, fields, replace

import numpy as np

from ...archive.sheets import read_sheet
from ...archive.sources.listing import Listed
from ...archive.storage import canonical
from ...catalog.queries.matching import LeftOut, PhotoFinder
from ...catalog.table.table import Table
from ...errors import PhotorayError
from ...models.heads import HIGHEST, LOWEST
from .votes import NAME_COLUMNS, Entry, read_entries, split_name

log = logging.getLogger(__name__)
Scale = tuple[float, float]
_USUAL_SCALES = ((0, 1), (1, 5), (0, 5), (1, 7), (1, 10), (0, 10), (0, 100))


@dataclass(frozen=True)
class RatingsFile:
    """Where the ratings and photos are, and what to override in reading them."""

    path: str
    photos: str | Table  # a source, or the table that has their rows
    scale: Scale | None = None
    column: str | None = None
    group: str | None = None
    splits: str | None = None


@dataclass(frozen=True)
class Ratings:
    """Arrays with one entry per photo."""

    photos: np.ndarray  # of Listed
    mean: np.ndarray
    spread: np.ndarray  # the population SD; NaN where unknown
    votes: np.ndarray  # photos × levels, shares; no levels where only means were given
    group: np.ndarray
    split: np.ndarray  # train, validation, test, or empty
    scale: Scale
    left_out: LeftOut

    def __len__(self) -> int:
        return len(self.mean)

    def splits(self) -> list[tuple[Listed, str]]:
        return list(zip(self.photos, self.split, strict=True))

    def take(self, rows: np.ndarray) -> "Ratings":
        values = {f.name: getattr(self, f.name) for f in fields(self)}
        return replace(self, **{name: v[rows] for name, v in values.items() if isinstance(v, np.ndarray)})


@dataclass(slots=True)
class _Tally:
    """All the rows about one photo."""

    votes: dict[float, float] = field(default_factory=dict)
    within: float = 0  # the rows' own variances, weighted and summed
    has_spread: bool = False
    group: str = ""
    split: str = ""

    def add(self, entry: Entry, uri: str) -> None:
        if self.split and entry.split and entry.split != self.split:
            raise PhotorayError(f"{uri} puts {entry.name} in both {self.split} and {entry.split}.")
        self.group, self.split = self.group or entry.group, self.split or entry.split
        self.has_spread |= bool(self.votes or entry.counts) or math.isfinite(entry.spread)
        self.within += entry.weight * entry.spread**2 if math.isfinite(entry.spread) else 0
        for value, count in (entry.counts or {entry.value: entry.weight}).items():
            self.votes[value] = self.votes.get(value, 0) + count

    def mean_and_spread(self) -> tuple[float, float]:
        total = sum(self.votes.values())
        mean = sum(value * count for value, count in self.votes.items()) / total
        between = sum((value - mean) ** 2 * count for value, count in self.votes.items())
        return mean, math.sqrt((between + self.within) / total) if self.has_spread else math.nan


def read_ratings(file: RatingsFile, likely_scale: Scale | None = None) -> Ratings:
    uri, place = canonical(file.path), file.photos
    finder, place = (
        (PhotoFinder.of(place), place) if isinstance(place, str) else (PhotoFinder.in_table(place), place.uri)
    )
    found, left_out = finder.find_all(entry.name for entry in read_entries(uri, file.column, file.group))
    tallies: dict[Listed, _Tally] = defaultdict(_Tally)
    values, tops, counted = Counter[float](), set[float](), False
    for entry in read_entries(uri, file.column, file.group):
        rated = sum(entry.counts.values()) if entry.counts else math.isfinite(entry.value) and entry.weight
        if rated and entry.name in found:
            tallies[found[entry.name]].add(entry, uri)
            values.update(entry.counts.keys() if entry.counts else [entry.value])
            tops.update([entry.out_of] if entry.out_of else [])
            counted = entry.counts is not None
    if not tallies:
        example = f", such as {next(iter(left_out))}," if left_out else ""
        raise PhotorayError(f"None of the rated photos in {uri}{example} is in {place}.")
    if len(tops) > 1:
        raise PhotorayError(f"{uri} mixes ratings out of {min(tops):g} and out of {max(tops):g}. Use one scale.")
    left_out |= {name: "has no rating" for name, photo in found.items() if photo not in tallies}
    if file.splits:
        _apply_splits(canonical(file.splits), finder, tallies)

    stated = [(bottom, top) for top in tops for bottom in (1, 0)] + ([likely_scale] if likely_scale else [])
    low, high = _scale(uri, min(values), max(values), file.scale, [(min(values), max(values))] if counted else stated)
    stretch = (HIGHEST - LOWEST) / (high - low)
    photos = sorted(tallies)
    ordered = [tallies[photo] for photo in photos]
    mean, spread = np.array([tally.mean_and_spread() for tally in ordered]).T
    distributed = counted or (all(float(v).is_integer() for v in values) and values.total() > 2 * len(tallies))
    levels = range(int(low), int(high) + 1) if distributed and high - low <= 100 else ()
    votes = np.array([[tally.votes.get(level, 0) for level in levels] for tally in ordered], np.float32)
    return Ratings(
        np.fromiter(photos, object),
        LOWEST + (mean - low) * stretch,
        spread * stretch,
        votes / votes.sum(1, keepdims=True).clip(1e-9),
        np.array([tally.group for tally in ordered], object),
        np.array([tally.split for tally in ordered], object),
        (low, high),
        left_out,
    )


def _scale(uri: str, lowest: float, highest: float, given: Scale | None, likely: list[Scale]) -> Scale:
    if given:
        if lowest < given[0] or highest > given[1]:
            raise PhotorayError(f"{uri} has ratings from {lowest:g} to {highest:g}, outside the --scale given.")
        return given
    if lowest == highest and not likely:
        raise PhotorayError(f"Every rating in {uri} is {lowest:g}, so there is nothing to learn from them.")
    usual = [(low, high) for low, high in _USUAL_SCALES if highest - lowest >= (high - low) / 5]
    low, high = next(
        ((low, high) for low, high in likely + usual if low <= lowest and highest <= high), (lowest, highest)
    )
    log.info("Reading the ratings as a scale from %g to %g; --scale changes that.", low, high)
    return float(low), float(high)


def _apply_splits(uri: str, finder: PhotoFinder, tallies: dict[Listed, _Tally]) -> None:
    sheet = read_sheet(uri, NAME_COLUMNS, headerless=["file", "split"])
    name, split = sheet.require(*NAME_COLUMNS), sheet.require("split")
    matched = False
    for line, cells in sheet.rows:
        photo = finder.find(cells[name])
        if isinstance(photo, Listed) and photo in tallies:
            tallies[photo].split, matched = split_name(cells[split], f"{uri}, line {line}"), True
    if not matched:
        raise PhotorayError(f"{uri} names none of the rated photos.")
