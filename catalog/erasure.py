"""Erasing photos for good. The steps are ordered so that a `forget` that was killed can simply be run again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import lance
import pyarrow as pa
import pyarrow.compute as pc

from ..archive.sources.shards import ShardIndex
from ..archive.storage import canonical
from ..stages.schema import ANNOTATED_AS
from .annotations.record import AnnotationLog, picture_keys, showing
from .annotations.sightings import Sightings
from .photos.thumbnails import erase_thumbnails
from .runs.run import running, scrub_summaries
from .table.history import check_erasable, erase_history
from .table.table import Table
from .table.vector_index import refresh_index

_COLUMNS = ["uri", "content_hash"]


@dataclass(frozen=True)
class Forgotten:
    erased: list[str]
    not_found: list[str]
    copies: list[str]  # other files of the same pictures, which remain


def _marker(table: Table) -> str:
    return f"{table.extras}/erasing"


def is_half_erased(table: Table) -> bool:
    return table.store.stat(_marker(table)) is not None


def _among(column: str, values: Collection[str]) -> pc.Expression:
    return pc.field(column).isin(pa.array(values, pa.string()))


def _values(rows: pa.Table, column: str) -> set[str]:
    return set(rows[column].drop_null().to_pylist())


class _Past:
    """Every row that the table's files hold, deleted or not, in any version."""

    def __init__(self, table: Table) -> None:
        self._stored = table.stored
        # Versions share most fragments, so each is read in only one of them.
        places: dict[tuple[str, ...], tuple[int, int]] = {}
        for entry in self._stored.attempt(lambda dataset: dataset.versions()):
            places |= self._stored.attempt(_fragment_places, entry["version"])
        self._fragments: dict[int, list[int]] = {}
        for version, fragment in places.values():
            self._fragments.setdefault(version, []).append(fragment)

    def rows(self, column: str, values: Collection[str]) -> pa.Table:
        options: dict[str, Any] = {"with_row_id": True, "include_deleted_rows": True}
        options |= {"use_scalar_index": False, "late_materialization": False}

        def scan(dataset: lance.LanceDataset) -> pa.Table:
            wanted = set(self._fragments[dataset.version])
            fragments = [fragment for fragment in dataset.get_fragments() if fragment.fragment_id in wanted]
            rows = dataset.scanner(_COLUMNS, _among(column, values), fragments=fragments, **options).to_table()
            return pa.table({name: rows[name] for name in _COLUMNS})

        none = pa.schema(dict.fromkeys(_COLUMNS, pa.string())).empty_table()
        return pa.concat_tables([none, *(self._stored.attempt(scan, version) for version in self._fragments if values)])


def _fragment_places(dataset: lance.LanceDataset) -> dict[tuple[str, ...], tuple[int, int]]:
    """Each fragment's version and number, by the files that hold its names and hashes."""
    fields = {field.id() for field in dataset.lance_schema.fields() if field.name() in _COLUMNS}
    places = {}
    for fragment in dataset.get_fragments():
        files = tuple(file.path for file in fragment.metadata.files if fields.intersection(file.fields))
        places[files] = dataset.version, fragment.fragment_id
    return places


def _rows(table: Table, condition: pc.Expression, *more: str) -> pa.Table:
    columns = [*_COLUMNS, ANNOTATED_AS.name, "status", *more]
    return table.attempt(lambda dataset: dataset.to_table(columns, filter=condition))


def _missing_lookalikes(table: Table, names: Collection[str]) -> set[str]:
    """The rows left behind by photos that were renamed and had their metadata edited between two runs."""
    named = _rows(table, _among("uri", names) & pc.field("width").is_valid(), "width", "embedding")
    if not len(named):
        return set()
    of_that_width = (pc.field("status") == "missing") & pc.field("width").isin(named["width"])
    embeddings = {vector.values.to_numpy().tobytes() for vector in named["embedding"]}

    def scan(dataset: lance.LanceDataset) -> set[str]:
        return {
            uri.as_py()
            for batch in dataset.to_batches(["uri", "embedding"], filter=of_that_width)
            for uri, vector in zip(*batch.columns, strict=True)
            if vector.values.to_numpy().tobytes() in embeddings
        }

    return table.attempt(scan)


@dataclass(frozen=True)
class _Traces:
    """What the table holds of some photos, through all their edits and renames."""

    rows: set[str]  # by URI, of any version
    copies: set[str]  # rows that remain
    names: set[str]  # every URI that they have had, unless a remaining row has it
    pictures: set[str]  # whose annotations go, since no remaining row shows them
    sightings: list[str]


def _traces(table: Table, names: set[str]) -> _Traces:
    past, sightings = _Past(table), Sightings(table).all()
    found = past.rows("uri", names)
    hashes = _values(found, "content_hash") | {s.content_hash for s in sightings.values() if s.photo in names}
    pictures = hashes | {s.picture for s in sightings.values() if s.content_hash in hashes}
    pictures |= _values(_rows(table, _among("uri", names)), ANNOTATED_AS.name)

    # A missing row of the same picture is the photo under an earlier name, with no file left that anyone could name.
    related = _rows(table, showing(pictures))
    missing = _values(related.filter(pc.field("status") == "missing"), "uri") | _missing_lookalikes(table, names)
    rows = _values(found, "uri") | {s.photo for s in sightings.values() if s.photo in names} | missing

    # Format 1 kept no sightings, so there only old versions lead to what was said before an edit and a rename.
    earlier_names = _values(past.rows("content_hash", hashes), "uri") | missing
    pictures |= _values(past.rows("uri", earlier_names - names), "content_hash")
    remaining = _rows(table, (showing(pictures) | _among("uri", earlier_names)) & ~_among("uri", rows))
    pictures -= set(picture_keys(remaining).to_pylist())
    names = (names | earlier_names) - _values(remaining, "uri")
    hashes -= _values(remaining, "content_hash")
    keys = [
        key for key, s in sightings.items() if s.picture in pictures or s.photo in names or s.content_hash in hashes
    ]
    return _Traces(rows, _values(related, "uri") - rows, names, pictures, keys)


def forget(table: Table, photos: Sequence[str]) -> Forgotten:
    """Erases the photos from every version, and with them every restore point. The index is built anew."""
    check_erasable(table)
    names = {canonical(photo) for photo in photos}
    with running(table, "forget") as run:
        run.begin(alone=True)
        traces = _traces(table, names)
        scrub_summaries(table, traces.names)
        # Once old versions start to go, a second attempt may find no row, and must still finish the job.
        if traces.rows or is_half_erased(table):
            table.store.write(_marker(table), b"")
            _erase(table, traces)
            table.store.delete(_marker(table))
            refresh_index(table)
    return Forgotten(sorted(traces.rows), sorted(names - traces.rows), sorted(traces.copies))


def _erase(table: Table, traces: _Traces) -> None:
    """What leads to a trace is erased after that trace."""
    erase_thumbnails(table)
    for uri in traces.names:
        ShardIndex(f"{table.extras}/shards").forget(uri)
    AnnotationLog(table).erase(traces.pictures)
    if traces.rows:
        table.delete(pa.array(traces.rows))
    Sightings(table).erase(traces.sightings)
    erase_history(table)
