"""XMP sidecars, through which photo managers take labels as keywords and scores as stars."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
import xxhash

from ...archive.decoding.stored_file import StoredFile
from ...archive.decoding.tagging import is_rated_or_tagged
from ...archive.sources.names import is_raw
from ...archive.storage import store_for
from ...archive.threads import batched, map_ahead
from ...errors import PhotoError
from ...stages.schema import label_columns
from ..annotations import own_ratings
from ..queries.rows import matching
from ..search.snapshot import Snapshot
from ..table.table import Table

WRITTEN, CURRENT = "written", "up to date"
_OWN_SIDECAR, _OWN_METADATA = "with a sidecar of your own", "with your own rating or keywords inside"
_WITHDRAWN = "that you have since rated or tagged; photoray's sidecar would hide that, so it goes"
_NO_FILE = "gone, unreadable or inside a tar file"
_STARS_FROM = (20, 50, 80, 95)  # the percentiles of the archive at which two to five stars start
_AT_ONCE = 64
_SEAL = b"<!-- photoray "
_NOT_IN_KEYWORDS = re.compile(r"[\x00-\x1f\ufffe\uffff|/]")
_PACKET = """<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="photoray">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about=""
    xmlns:xmp="http://ns.adobe.com/xap/1.0/"
    xmlns:dc="http://purl.org/dc/elements/1.1/"
    xmlns:lr="http://ns.adobe.com/lightroom/1.0/"{rating}>
   <dc:subject><rdf:Bag>{keywords}</rdf:Bag></dc:subject>
   <lr:hierarchicalSubject><rdf:Bag>{paths}</rdf:Bag></lr:hierarchicalSubject>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
"""


def write_sidecars(table: Table, stars: bool = False, where: str | None = None, dry_run: bool = False) -> Iterator[str]:
    """Yields what became of each `ok` photo."""
    snapshot = Snapshot(table.latest())
    labels, scores = label_columns(snapshot.dataset.schema), snapshot.scores("aesthetic")
    steps = np.percentile(scores, _STARS_FROM) if len(scores) else []
    rated = own_ratings(table)

    def stars_of(row: Mapping[str, Any]) -> int:
        own = rated.get(row["content_hash"])
        return math.ceil(own / 2) if own else 1 + sum(step <= row["aesthetic"] for step in steps)

    def write(row: Mapping[str, Any]) -> str:
        keywords = [(name, row[name]) for name in labels if row[name]]
        keywords += [("objects", found["name"]) for found in row.get("objects") or []]

        def packet(has_stars: bool) -> bytes:
            return _packet(keywords, stars_of(row) if stars or has_stars else None)

        return _place(row["uri"], packet, dry_run)

    columns = ["uri", "status", "content_hash", "aesthetic", *labels]
    if "objects" in snapshot.columns:
        columns.append("objects")
    rows = (row for batch in matching(table, columns, ["ok"], where) for row in batch.to_pylist())
    return chain.from_iterable(map_ahead(lambda part: list(map(write, part)), batched(rows, _AT_ONCE), threads=8))


def _packet(labels: list[tuple[str, str]], stars: int | None) -> bytes:
    paths = {f"photoray|{column}|{_NOT_IN_KEYWORDS.sub(' ', label)}" for column, label in labels}
    xmp = _PACKET.format(
        rating=f'\n    xmp:Rating="{stars}"' if stars else "",
        keywords=_items({path.rpartition("|")[2] for path in paths}),
        paths=_items(paths),
    )
    return _sealed(xmp.encode())


def _items(texts: set[str]) -> str:
    return "".join(f"<rdf:li>{escape(text)}</rdf:li>" for text in sorted(texts))


def _sealed(xmp: bytes) -> bytes:
    """Any edit breaks the seal, and from then on the sidecar is the person's own."""
    return xmp + _SEAL + f"{xxhash.xxh3_64_hexdigest(xmp)} -->\n".encode()


def _is_ours(sidecar: bytes) -> bool:
    return sidecar == _sealed(sidecar.rpartition(_SEAL)[0])


def _place(uri: str, packet_for: Callable[[bool], bytes], dry_run: bool) -> str:
    """`packet_for` is told whether the sidecar has stars already, which it then keeps up."""
    store, stem = store_for(uri), re.sub(r"\.[^./]*$", "", uri)
    # darktable and digiKam look for PHOTO.CR3.xmp; Lightroom for PHOTO.xmp, and only beside a camera's own RAW format.
    wanted = [f"{uri}.xmp"]
    if is_raw(uri) and not uri.lower().endswith(".dng"):
        wanted.append(f"{stem}.xmp")
    # One of ours under another name would hide a person's own, so any of these rules the photo out.
    names = {f"{base}.{suffix}" for base in (uri, stem) for suffix in ("xmp", "XMP")}
    try:
        photo = store.stat(uri)
        if photo is None:
            return _NO_FILE
        present = {name: store.read(name) for name in names if store.stat(name)}
        has_own_sidecar = not all(map(_is_ours, present.values()))
        # The photo is checked on every run: tools that tag a file can keep its time and its size.
        has_own_metadata = has_own_sidecar or is_rated_or_tagged(StoredFile(photo))
    except PhotoError:
        return _NO_FILE

    if has_own_metadata:
        in_the_way = [name for name in wanted if name in present and _is_ours(present[name])]
        if not in_the_way:
            return _OWN_SIDECAR if has_own_sidecar else _OWN_METADATA
        if not dry_run:
            for name in in_the_way:
                store.delete(name)
        return _WITHDRAWN

    packet = packet_for(any(b"xmp:Rating" in sidecar for sidecar in present.values()))
    outdated = [name for name in wanted if present.get(name) != packet]
    if not dry_run:
        for name in outdated:
            store.write(name, packet)
    return WRITTEN if outdated else CURRENT
