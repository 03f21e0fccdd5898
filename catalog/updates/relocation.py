"""What users declare about a source: that it has moved, or is gone for good. No photo is read."""

import os
from urllib.parse import quote

import lance
import pyarrow as pa
import pyarrow.compute as pc

from ... import defaults
from ...archive.sources.shards import ShardIndex, shard_of
from ...archive.storage import canonical, is_local, store_for
from ...archive.storage.local import path_of
from ...errors import PhotorayError, UsageError
from ...stages.stored_models import Location
from ..runs.run import Run, running
from ..runs.summary import Summary
from ..table.dataset import stamped
from ..table.history import compact
from ..table.table import Table
from .moves import COLUMNS, hand_over, rows_of

_AT_ONCE = 500_000


def move(old: Location, new: Location, table: Location = defaults.TABLE, *, dry_run: bool = False) -> Summary:
    """Gives the rows below `old` the same paths below `new`, with their results and ids.

    Where `new` has been scored already, its row stays and inherits the old one's id.
    """
    target, destination = Table(os.fspath(table)), _checked(new)
    origin = _as_stored(target, _spellings(old), ["uri"])
    if origin == destination:
        raise UsageError(f"The old and the new location are both {origin}.")
    if not (store_for(destination).is_folder(destination) or store_for(destination).stat(destination)):
        raise PhotorayError(f"{destination} does not exist. Move or copy the photos first, and check the path.")
    plan = _Move(origin, destination)
    if dry_run:
        return _preview(target, "move", moved=target.attempt(lambda dataset: dataset.count_rows(plan.where)))
    with running(target, "move") as run:
        run.begin(alone=True)
        _settle_clashes(run, plan)
        if target.attempt(lambda dataset: dataset.count_rows(plan.where)):
            run.will_write()
            _forget_shards(target, plan)
            run.summary.moved += target.change(plan.commit)
        compact(target)
    return run.summary


def retire(source: Location, table: Location = defaults.TABLE, *, dry_run: bool = False) -> Summary:
    """Marks the rows below `source`, or listed by it, missing. Scoring it again would bring them back."""
    target, columns = Table(os.fspath(table)), ["uri", "source"]
    name = _as_stored(target, _spellings(source), columns)
    where = f"({_below(name, columns)}) AND status != 'missing'"
    count = target.attempt(lambda dataset: dataset.count_rows(where))
    if dry_run:
        return _preview(target, "retire", missing=count)
    with running(target, "retire") as run:
        run.begin()
        if count:
            run.will_write()
            run.summary.missing = target.recompute(
                where, ["status"], lambda rows: pa.table({"status": pa.repeat("missing", len(rows))})
            )
        compact(target)
    return run.summary


def _preview(table: Table, command: str, **counts: int) -> Summary:
    return Run(table, command).summary.model_copy(update={"outcome": "dry run", **counts})


def _checked(location: Location) -> str:
    if not os.fspath(location).strip():
        raise UsageError("A location is empty text. Give a folder, file or URL.")
    return canonical(os.fspath(location))


def _spellings(location: Location) -> list[str]:
    """Rows hold the real path of their day. A link may since have taken that place, and must not be followed."""
    text, resolved = os.fspath(location), _checked(location)
    as_typed = os.path.abspath(os.path.expanduser(path_of(text))) if is_local(text) else resolved
    return [as_typed, resolved] if as_typed.isprintable() else [resolved]


def _as_stored(table: Table, spellings: list[str], columns: list[str]) -> str:
    for name in spellings:
        if table.attempt(lambda dataset, name=name: dataset.count_rows(_below(name, columns))):
            return name
    raise PhotorayError(f"{table.uri} has no photo in {spellings[0]}. Give it as it was scored; see `photoray status`.")


def _below(location: str, columns: list[str]) -> str:
    """SQL for values at or below a location. A local name that is not UTF-8 is stored as a file:// URL."""
    names = [location, "file://" + quote(location)] if location.startswith("/") else [location]
    texts = [name.rstrip("/").replace("'", "''") for name in names]
    return " OR ".join(
        f"{column} = '{text}' OR left({column}, character_length('{text}/')) = '{text}/'"
        for column in columns
        for text in texts
    )


class _Move:
    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = path_of(old), new
        self.where = _below(old, ["uri"])
        if _is_within(new, old):  # rows that are there already stay
            self.where = f"({self.where}) AND NOT ({_below(new, ['uri'])})"

    def uri(self, old_uri: str) -> str:
        rest = path_of(old_uri).removeprefix(self._old.rstrip("/"))
        if not old_uri.startswith("file://") and not self._new.startswith("file://"):
            return self._new + rest
        if is_local(self._new):
            return canonical(path_of(self._new) + rest)
        return self._new + os.fsencode(rest).decode(errors="backslashreplace")

    def _source(self, source: str | None, old_uri: str) -> str | None:
        if source and _is_within(path_of(source), self._old):
            return self.uri(source)
        # A folder that a photo has left would find it missing.
        if source and _is_within(old_uri, source) and not _is_within(self._new, source):
            return self._new
        return source

    def commit(self, dataset: lance.LanceDataset) -> int:
        """Rewrites two columns in one commit, so that no reader and no second attempt sees half a move."""
        fragments, fields, count = [], [], 0
        for fragment in dataset.get_fragments():
            rows = fragment.scanner(columns=["uri", "source"], filter=self.where, with_row_id=True).to_table()
            if len(rows):
                uris = rows["uri"].to_pylist()
                columns = {
                    "uri": list(map(self.uri, uris)),
                    "source": pa.array(map(self._source, rows["source"].to_pylist(), uris), pa.string()),
                    "_rowid": rows["_rowid"],
                }
                updated, fields = fragment.update_columns(stamped(pa.table(columns), dataset.schema))[:2]
                fragments.append(updated)
                count += len(rows)
        operation = lance.LanceOperation.Update(updated_fragments=fragments, fields_modified=fields)
        lance.LanceDataset.commit(dataset, operation, read_version=dataset.version)
        return count

    def clashes(self, dataset: lance.LanceDataset) -> tuple[pa.Table, pa.Table]:
        """Rows whose new URI is taken by a row that is not moving, and those rows, in the same order."""
        there = dataset.to_table(COLUMNS, filter=f"({_below(self._new, ['uri'])}) AND NOT ({self.where})")
        if not len(there):
            return there, there
        moving = dataset.to_table(COLUMNS, filter=self.where)
        new_uris = pa.array(map(self.uri, moving["uri"].to_pylist()), pa.string())
        places = pc.index_in(new_uris, there["uri"])
        return moving.filter(places.is_valid()), there.take(places.drop_null())


def _is_within(uri: str, folder: str) -> bool:
    return uri == folder or uri.startswith(folder + "/")


def _settle_clashes(run: Run, plan: _Move) -> None:
    """The row at the new place stays, unless only the old one is `ok`."""
    old, new = run.table.attempt(plan.clashes)
    for start in range(0, len(old), _AT_ONCE):
        pairs = list(zip(rows_of(old.slice(start, _AT_ONCE)), rows_of(new.slice(start, _AT_ONCE)), strict=True))
        if kept := [(old, new) for old, new in pairs if new.status == "ok" or old.status != "ok"]:
            hand_over(run, kept)
            run.summary.moved += len(kept)
        if replaced := [(new, old) for old, new in pairs if new.status != "ok" and old.status == "ok"]:
            hand_over(run, replaced)


def _forget_shards(table: Table, plan: _Move) -> None:
    """The index of a shard's old place names its photos, and `forget` would no longer find it."""

    def shards(dataset: lance.LanceDataset) -> set[str]:
        batches = dataset.to_batches(["uri"], filter=plan.where)
        return {shard for batch in batches for uri in batch["uri"].to_pylist() if (shard := shard_of(uri))}

    for shard in table.attempt(shards):
        ShardIndex(f"{table.extras}/shards").forget(f"{shard}/")
