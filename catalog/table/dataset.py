"""A Lance dataset with a key. Every write is atomic and safe beside other writers."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import TypeVar

import lance
import pyarrow as pa

from ...archive.storage import Walk, store_for
from ...errors import PhotorayError
from ...stages.schema import CHANGED_AT
from .connection import Connection

KEY = "uri"
_FRAGMENTS_PER_OPENING = 32
Result = TypeVar("Result")


class NoTableError(PhotorayError):
    pass


class KeyedDataset:
    """The files as they are stored, in whichever of photoray's formats."""

    def __init__(self, uri: str) -> None:
        self.uri, self.store = uri, store_for(uri)
        self._connection = Connection(uri)

    def attempt(self, action: Callable[[lance.LanceDataset], Result], version: int | None = None) -> Result:
        """Runs `action` on the latest or the given version, again after a lost race or an outage."""
        return self._connection.retrying(lambda: action(self._open(version)))

    def change(self, action: Callable[[lance.LanceDataset], Result]) -> Result:
        """As `attempt`, for an action that commits."""
        return self.attempt(action)

    def read(self, question: Callable[[lance.LanceDataset], Result]) -> Result:
        """Runs `question` on the latest version, and on a newer one if its files are pruned meanwhile."""

        def ask(dataset: lance.LanceDataset) -> Result:
            while True:
                try:
                    return question(dataset)
                except (OSError, ValueError):
                    failed, dataset = dataset.version, self._open()
                    if dataset.version == failed:
                        raise

        return self.attempt(ask)

    def _open(self, version: int | None = None) -> lance.LanceDataset:
        try:
            return self._connection.open(version)
        except ValueError as error:
            if version is None and "was not found" in str(error):
                raise NoTableError(f"There is no table at {self.uri}. Make one with `photoray score`.") from error
            raise

    def latest(self) -> lance.LanceDataset:
        return self._connection.retrying(self._open)

    def require(self) -> None:
        self.latest()

    def exists(self) -> bool:
        try:
            self.require()
        except NoTableError:
            return False
        return True

    def create(self, schema: pa.Schema) -> None:
        """Makes an empty dataset, unless there is one."""

        def commit_unless_there() -> None:
            files = self.store.walk(self.uri, Walk())
            stranger = next((file for file in files if not file.uri.startswith(f"{self.uri}/_")), None)
            if not self.exists():
                if stranger or self.store.stat(self.uri):
                    raise PhotorayError(f"{self.uri} holds other files. Give --table a new or empty folder.")
                empty = lance.LanceOperation.Overwrite(keyed, [])
                # Of two racing creators, this lets only one win; `write_dataset` would let both.
                options = self._connection.options()
                lance.LanceDataset.commit(self.uri, empty, read_version=0, max_retries=0, storage_options=options)

        # Without a declared key, concurrent upserts of one new URI would both insert it.
        key = schema.field(KEY).with_nullable(False)
        key = key.with_metadata((key.metadata or {}) | {b"lance-schema:unenforced-primary-key": b"true"})
        keyed = schema.set(schema.get_field_index(KEY), key)
        self._connection.retrying(commit_unless_there)

    def add_columns(self, schema: pa.Schema) -> None:
        """Adds the columns of `schema` that the dataset lacks, as nulls."""

        def add(dataset: lance.LanceDataset) -> None:
            present = dataset.schema.names
            if absent := [field for field in schema if field.name not in present]:
                dataset.add_columns(pa.schema(absent))

        self.change(add)

    def drop_columns(self, names: Sequence[str]) -> None:
        def drop(dataset: lance.LanceDataset) -> None:
            if present := [name for name in names if name in dataset.schema.names]:
                dataset.drop_columns(present)

        self.change(drop)

    def upsert(self, rows: pa.Table, replace_if: str | None = None) -> None:
        """Writes whole rows, with nulls for columns they lack. `replace_if` compares `source.` with `target.`."""
        last = {key: position for position, key in enumerate(rows[KEY].to_pylist())}
        if len(last) < len(rows):
            rows = rows.take(list(last.values()))

        def merge(dataset: lance.LanceDataset) -> None:
            schema = dataset.schema
            given = stamped(rows, schema)
            columns = [given[f.name] if f.name in given.column_names else pa.nulls(len(rows), f.type) for f in schema]
            builder = dataset.merge_insert(KEY).when_matched_update_all(replace_if).when_not_matched_insert_all()
            builder.execute(pa.table(columns, schema=schema))

        self.change(merge)

    def update(self, rows: pa.Table) -> None:
        """Sets some columns of rows that exist."""

        def merge(dataset: lance.LanceDataset) -> None:
            given = stamped(rows, dataset.schema)
            typed = given.cast(pa.schema(map(dataset.schema.field, given.column_names)))
            dataset.merge_insert(KEY).when_matched_update_all().write_mode("rewrite_columns").execute(typed)

        self.change(merge)

    def delete(self, keys: pa.Array | pa.ChunkedArray) -> None:
        """Deletes by a join, since a predicate would leave the keys in the transaction log."""

        def merge(dataset: lance.LanceDataset) -> None:
            rows = pa.table([keys], schema=pa.schema([dataset.schema.field(KEY)]))
            dataset.merge_insert(KEY).when_matched_delete().execute(rows)

        self.change(merge)

    def recompute(self, where: str, inputs: Sequence[str], compute: Callable[[pa.RecordBatch], pa.Table]) -> int:
        """Rewrites only the columns that `compute` returns, for the matching rows, and counts those.

        `compute` gets those of the `inputs` that the dataset has. Each fragment is read from the latest version, with
        fresh credentials, and committed against it, so a fresher row is never overwritten and a conflict costs little.
        """
        finished: set[int] = set()

        def rewrite_next(dataset: lance.LanceDataset) -> int | None:
            pending = [fragment for fragment in dataset.get_fragments() if fragment.fragment_id not in finished]
            for fragment in pending[:_FRAGMENTS_PER_OPENING]:
                if count := fragment.count_rows(where):
                    _rewrite_columns(dataset, fragment, where, inputs, compute)
                    finished.add(fragment.fragment_id)
                    return count
                finished.add(fragment.fragment_id)
            return 0 if len(pending) > _FRAGMENTS_PER_OPENING else None

        return sum(iter(lambda: self.change(rewrite_next), None))


def _rewrite_columns(
    dataset: lance.LanceDataset,
    fragment: lance.LanceFragment,
    where: str,
    inputs: Sequence[str],
    compute: Callable[[pa.RecordBatch], pa.Table],
) -> None:
    schema = dataset.schema
    columns = [name for name in inputs if name in schema.names]
    scanner = fragment.scanner(columns=columns, filter=where, with_row_id=True, batch_size=2048, batch_readahead=2)
    batches = (batch for batch in scanner.to_batches() if len(batch))
    rows = pa.concat_tables(compute(batch).append_column("_rowid", batch["_rowid"]) for batch in batches)
    updated, fields = fragment.update_columns(stamped(rows, schema))[:2]
    operation = lance.LanceOperation.Update(updated_fragments=[updated], fields_modified=fields)
    lance.LanceDataset.commit(dataset, operation, read_version=dataset.version)


def stamped(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """With the present time in `changed_at`, if `schema` has that column. Every write of rows must use this."""
    if CHANGED_AT.name not in schema.names:
        return rows
    now = pa.repeat(pa.scalar(datetime.now(UTC), CHANGED_AT.type), len(rows))
    return rows.select([name for name in rows.column_names if name != CHANGED_AT.name]).append_column(CHANGED_AT, now)
