"""Reading a ratings file: a mean per photo, vote counts, a row or a column per vote, or AVA's own layout."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

from ...archive.sheets import PHOTO_COLUMNS, Sheet, read_lines, read_sheet
from ...errors import PhotorayError

NAME_COLUMNS = (*PHOTO_COLUMNS, "image_id", "photo_id", "id")
_MEAN_COLUMNS = ("mean", "mos", "mean_rating", "mean_score", "average_rating", "avg_rating", "average", "avg")
_RATING_COLUMNS = ("rating", "score", "stars", "vote", "my_rating", "aesthetic", "aesthetics", "quality", "grade")
_RATER_COLUMN = re.compile(r"(?:rater|judge|annotator|reviewer|user|worker)_?\d+")
_SPREAD_COLUMNS = ("sd", "std", "stdev", "stddev", "std_dev", "standard_deviation")
_GROUP_COLUMNS = ("group", "theme", "shoot", "series")
_COUNT_COLUMN = re.compile(r"(?:(?:votes?|counts?|n|c|stars?)_?)?(\d{1,3})(?:_?(?:stars?|votes?))?")
_NUMBER = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*(?:%|stars?|/\s*(\d+))?")
_WEIGHT_COLUMNS = ("count", "votes", "n", "frequency", "n_votes", "num_votes", "vote_count")
_UNRATED = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test", "": ""}
_SPLITS |= dict.fromkeys(("validation", "val", "valid", "dev"), "validation")
_AVA_LINE = re.compile(r"\d+( \d+){14}\s*")


@dataclass(frozen=True, slots=True)
class Entry:
    """One row. It has either `counts`, votes by level, or a `value` that may come with a `spread`."""

    name: str
    value: float = math.nan
    spread: float = math.nan
    counts: dict[int, float] | None = None
    weight: float = 1  # how many people gave this value
    out_of: float | None = None  # if it was written as 4/5
    group: str = ""
    split: str = ""


def number(cell: str, place: str) -> float:
    """NaN for a cell that says there is none. A comma is a decimal mark: ratings do not run to thousands."""
    text = cell.lower().replace("−", "-")
    if text in _UNRATED:
        return math.nan
    if set(text) <= set("★☆⭐*\ufe0f "):
        return float(sum(map(text.count, "★⭐*")))
    if found := _NUMBER.fullmatch(text):
        return float(found[1].replace(",", "."))
    raise PhotorayError(f"{place}: {cell!r} is not a number.")


def _count(cell: str, place: str) -> float:
    grouped = re.fullmatch(r"[1-9]\d{0,2}([,\s']\d{3})+", cell)
    value = number(re.sub(r"\D", "", cell) if grouped else cell, place)
    if value < 0:
        raise PhotorayError(f"{place}: {cell!r} cannot be a number of votes.")
    return 0 if math.isnan(value) else value


def split_name(cell: str, place: str) -> str:
    if cell.lower() not in _SPLITS:
        raise PhotorayError(f"{place}: the split {cell!r} must be train, validation or test.")
    return _SPLITS[cell.lower()]


def read_entries(uri: str, column: str | None = None, group: str | None = None) -> Iterator[Entry]:
    if uri.lower().endswith(".txt"):
        lines = (line for line in read_lines(uri) if line.strip())
        if _AVA_LINE.fullmatch(first := next(lines, "")):
            return _ava(uri, chain([first], lines))
    return _sheet(read_sheet(uri, NAME_COLUMNS, headerless=["file", "rating"]), column, group)


def _ava(uri: str, lines: Iterator[str]) -> Iterator[Entry]:
    for row, line in enumerate(lines, 1):
        if not _AVA_LINE.fullmatch(line):
            raise PhotorayError(f"{uri}, row {row}, does not have AVA's 15 numbers.")
        cells = line.split()
        yield Entry(f"{cells[1]}.jpg", counts={level: float(n) for level, n in enumerate(cells[2:12], 1)})


def _value_columns(sheet: Sheet, column: str | None) -> list[int]:
    """The one column of ratings, or a column for each rater."""
    if column:
        return [sheet.require(column)]
    if (mean := sheet.find(_MEAN_COLUMNS)) is not None:
        return [mean]
    raters = [at for at, title in enumerate(sheet.columns) if _RATER_COLUMN.fullmatch(title)]
    named = [at for at, title in enumerate(sheet.columns) if title in _RATING_COLUMNS]
    if not raters and len(named) != 1:
        raise PhotorayError(
            f"It is not clear which column of {sheet.uri} holds the ratings: {', '.join(sheet.columns)}. "
            "Name it with --rating-column."
        )
    return raters or named


def _sheet(sheet: Sheet, column: str | None, group: str | None) -> Iterator[Entry]:
    name, split, spread = sheet.require(*NAME_COLUMNS), sheet.find(["split"]), sheet.find(_SPREAD_COLUMNS)
    together = sheet.require(group) if group else sheet.find(_GROUP_COLUMNS)
    levels = {int(found[1]): at for at, title in enumerate(sheet.columns) if (found := _COUNT_COLUMN.fullmatch(title))}
    counted = not column and len(levels) >= 3 and len(levels) == max(levels) - min(levels) + 1
    weight = sheet.find(_WEIGHT_COLUMNS)
    values = [] if counted else _value_columns(sheet, column)
    for line, cells in sheet.rows:
        place = f"{sheet.uri}, line {line}"
        if not cells[name]:
            raise PhotorayError(f"{place}, names no photo.")
        entry = partial(
            Entry,
            cells[name],
            group="" if together is None else cells[together].casefold(),
            split="" if split is None else split_name(cells[split], place),
        )
        if counted:
            yield entry(counts={level: _count(cells[at], place) for level, at in levels.items()})
        for at in values:
            fraction = _NUMBER.fullmatch(cells[at])
            yield entry(
                number(cells[at], place),
                math.nan if spread is None else number(cells[spread], place),
                weight=1 if weight is None or not cells[weight] else _count(cells[weight], place),
                out_of=float(fraction[2]) if fraction and fraction[2] else None,
            )
