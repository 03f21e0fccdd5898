"""Bringing the table's rows, and the sightings, in line with the log of annotations."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import lance
import pyarrow as pa
import pyarrow.compute as pc

from ...archive.threads import batched
from ...stages.schema import ANNOTATED_AS, HAS_RESULTS
from ..table.table import Table
from .columns import annotation_fields, overlaid_columns, with_annotations
from .recognition import Recogniser
from .record import AnnotationLog, Annotations, picture_keys, showing
from .sightings import ENCODING, Sighting, Sightings, appearance_columns, sighting_key

_IDENTITY = ["uri", "content_hash", ANNOTATED_AS.name]
_SCORED = pc.field("fingerprint_encoder").is_valid()
_AT_ONCE = 10_000


def enforce(table: Table, only: Collection[str] | None = None, log: AnnotationLog | None = None) -> None:
    """For all pictures, or those with the given keys. It writes only what differs, and needs a lease on the table."""
    log = log or AnnotationLog(table)
    log.repair()
    annotations = log.latest(only)
    if annotations:
        _track(table, annotations, only)
    while annotations:
        _show(table, annotations)
        # What has just been written may have replaced what someone else recorded and wrote meanwhile.
        now = log.latest(annotations)
        annotations = {picture: about for picture, about in now.items() if about != annotations[picture]}


def _with_hashes(content_hashes: Iterable[str]) -> str:
    return f"{HAS_RESULTS} AND content_hash IN ({', '.join(map(repr, content_hashes))})"


def _show(table: Table, annotations: Annotations) -> None:
    table.add_columns(pa.schema(annotation_fields(annotations, table.latest().schema)))
    written = overlaid_columns(table.latest().schema)
    columns, annotated = [*_IDENTITY, *written], showing(annotations) & _SCORED
    before = table.read(lambda dataset: dataset.to_table(columns, filter=annotated))
    pairs = zip(before.to_pylist(), with_annotations(before, annotations).to_pylist(), strict=True)

    def overlaid(rows: pa.RecordBatch) -> pa.Table:
        return with_annotations(pa.table(rows), annotations).select(written)

    for hashes in batched({old["content_hash"] for old, new in pairs if old != new}, _AT_ONCE):
        table.recompute(_with_hashes(hashes), columns, overlaid)


def _track(table: Table, annotations: Annotations, only: Collection[str] | None) -> None:
    """Records each annotated picture's present files, and whichever files have taken its place."""
    sightings = Sightings(table)
    known = sightings.all(only)
    followed: dict[str, set[str]] = defaultdict(set)  # pictures, by URI and by content hash
    for picture, photo, content_hash in known.values():
        followed[photo].add(picture)
        followed[content_hash].add(picture)
    traces = pa.array(followed, pa.string())
    related = (showing(annotations) | pc.field("uri").isin(traces) | pc.field("content_hash").isin(traces)) & _SCORED
    rows = table.read(lambda dataset: dataset.to_table([*_IDENTITY, *ENCODING], filter=related))
    shown = picture_keys(rows).to_pylist()
    new: list[tuple[str, Sighting]] = []
    for row, own in zip(rows.to_pylist(), shown, strict=True):
        for picture in ({own} | followed[row["uri"]] | followed[row["content_hash"]]) & annotations.keys():
            sighting = Sighting(picture, row["uri"], row["content_hash"])
            if (key := sighting_key(sighting, map(row.get, ENCODING))) not in known:
                new.append((key, sighting))
    for part in map(dict, batched(new, _AT_ONCE)):
        _record(table, sightings, part, unshown=annotations.keys() - shown, annotated=annotations.keys())


def _record(
    table: Table, sightings: Sightings, new: dict[str, Sighting], unshown: Collection[str], annotated: Collection[str]
) -> None:
    def read(dataset: lance.LanceDataset) -> pa.Table:
        named = pc.field("uri").isin([sighting.photo for sighting in new.values()])
        return dataset.to_table([*_IDENTITY, *appearance_columns(dataset.schema)], filter=named & _SCORED)

    rows = table.read(read)
    photos, hashes, shown = rows["uri"].to_pylist(), rows["content_hash"].to_pylist(), picture_keys(rows).to_pylist()
    if any(sighting.picture in unshown for sighting in new.values()):
        # A commit recognises an edited file, but not one that a rollback brings back or that was rated just then.
        found = zip(hashes, shown, Recogniser(table).pictures_in(rows), strict=True)
        links: dict[str, str] = {}
        for content_hash, key, picture in found:
            is_unclaimed = key == content_hash and content_hash not in annotated
            if is_unclaimed and picture is not None and picture in unshown:
                links[content_hash] = picture
        _link(table, links)
        shown = [links.get(content_hash) or key for content_hash, key in zip(hashes, shown, strict=True)]
    row_of = {sighting: row for row, sighting in enumerate(map(Sighting, shown, photos, hashes))}
    positions = pa.array([row_of.get(sighting) for sighting in new.values()], pa.int64())
    sightings.add(new, rows.drop_columns(_IDENTITY).take(positions))


def _link(table: Table, pictures: dict[str, str]) -> None:
    """`pictures` is by content hash."""

    def keys(rows: pa.RecordBatch) -> pa.Table:
        return pa.table({ANNOTATED_AS.name: [pictures[own] for own in rows["content_hash"].to_pylist()]})

    if pictures:
        table.recompute(_with_hashes(pictures), ["content_hash"], keys)
