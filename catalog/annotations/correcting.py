"""Checking and recording corrections."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow.compute as pc

from ...archive.sheets import TRUTHS
from ...archive.sources.listing import Listed
from ...errors import UsageError
from ...models.heads import HIGHEST, LOWEST
from ...stages import presets
from ...stages.schema import ANNOTATED_AS, RATINGS
from ..config import load_config
from ..runs.lease import brief_lease
from ..table.table import Table
from .overlay import enforce
from .record import AnnotationLog, Entry, Value, picture_keys

SCORES = tuple(RATINGS)
SCORE_OF = {rating.name: score for score, rating in RATINGS.items()}  # a rating may go by either name
WITHDRAW = "model"
_CLASSES_LISTED = 100


@dataclass(frozen=True)
class Correction:
    """`value` is a class, None for none of them, a flag, a rating from 1 to 10, or "model" to withdraw."""

    uri: str
    column: str
    value: Value


def choices(table: Table) -> dict[str, list[str]]:
    """The labels that can be corrected, and their classes."""
    return presets.stored(load_config(table)).classes


def _plain(text: str) -> str:
    return re.sub(r"[\s_-]+", " ", text.casefold().replace("&", "and")).strip()


def understand(column: str, value: Value, classes: dict[str, list[str]]) -> Value:
    """The value as the table holds it, from the value as a person types it."""
    if column not in (*classes, *SCORES):
        raise UsageError(f"'{column}' cannot be corrected. Choose one of {', '.join([*classes, *SCORES])}.")
    text = _plain(str(value))
    named = {_plain(name): name for name in classes.get(column, ())}
    if text == WITHDRAW and text not in named:
        return WITHDRAW
    if column in SCORES:
        typed = str(value).strip().replace(",", ".")
        if not re.fullmatch(r"\d+(\.\d*)?", typed) or not LOWEST <= float(typed) <= HIGHEST:
            raise UsageError(f"A rating must be a number from 1 to 10, not {value!r}.")
        return float(typed)
    allowed = TRUTHS if sorted(named) == ["false", "true"] else {"none": None, "null": None} | named
    if text not in allowed:
        if len(named) <= _CLASSES_LISTED:
            raise UsageError(f"'{value}' is no class of {column}. Choose one of {', '.join(classes[column])}, or none.")
        alike = [name for name in named if text in name] or difflib.get_close_matches(text, named)
        hint = " or ".join(repr(named[name]) for name in alike[:5])
        raise UsageError(f"'{value}' is no class of {column}." + (f" Did you mean {hint}?" if hint else ""))
    return allowed[text]


def correct(table: Table, corrections: Sequence[Correction]) -> None:
    """Records all of them or none. They hold for every file of the same picture, now and later."""
    if not corrections:
        return
    table.require()
    with brief_lease(table, "correct"):
        table.upgrade()
        entries, log = _entries(table, corrections), AnnotationLog(table)
        log.append(entries)
        enforce(table, {entry.picture for entry in entries}, log)


def _entries(table: Table, corrections: Sequence[Correction]) -> list[Entry]:
    classes, named = choices(table), pc.field("uri").isin([correction.uri for correction in corrections])
    columns, scored = ["uri", "content_hash", ANNOTATED_AS.name], pc.field("fingerprint_encoder").is_valid()
    rows = table.read(lambda dataset: dataset.to_table(columns, filter=named & scored))
    pictures = dict(zip(rows["uri"].to_pylist(), picture_keys(rows).to_pylist(), strict=True))
    entries = []
    for correction in corrections:
        if correction.uri not in pictures:
            raise UsageError(f"{correction.uri} has no results in the table, so there is nothing to correct.")
        column = SCORE_OF.get(correction.column, correction.column)
        value = understand(column, correction.value, classes)
        withdrawn = value == WITHDRAW and WITHDRAW not in classes.get(column, ())
        entries.append(Entry(pictures[correction.uri], column, value, withdrawn))
    return entries


def rate(table: Table, uri: str, rating: float) -> None:
    correct(table, [Correction(uri, "aesthetic", rating)])


def own_ratings(table: Table, column: str = "aesthetic") -> dict[str, float]:
    """People's ratings, 1–10, by the content hash that each photo has now."""
    rating = RATINGS[column].name
    rows = table.read(lambda dataset: dataset.to_table(["content_hash", rating], filter=pc.field(rating).is_valid()))
    return dict(zip(rows["content_hash"].to_pylist(), rows[rating].to_pylist(), strict=True))


def rated_photos(table: Table, column: str) -> dict[Listed, float]:
    """People's ratings, with one file for each picture: an `ok` one if there is any."""
    rating = RATINGS[column].name
    columns = ["uri", "file_size", "source_version", "content_hash", ANNOTATED_AS.name, "status", rating]
    rated = pc.field(rating).is_valid() & pc.field("fingerprint_encoder").is_valid()
    rows = table.read(lambda dataset: dataset.to_table(columns, filter=rated)).sort_by("status")  # `ok` sorts last
    chosen = dict(zip(picture_keys(rows).to_pylist(), rows.to_pylist(), strict=True))
    return {Listed(row["uri"], row["file_size"], row["source_version"]): row[rating] for row in chosen.values()}
