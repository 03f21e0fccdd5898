"""Opening, creating and writing the table. Every write is atomic and safe beside other writers."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import lance
import pyarrow as pa

from ...archive.storage import File, Walk, canonical, store_for
from ...errors import PhotorayError, UsageError
from .connection import Connection

FORMAT = 1
KEY = "uri"
_FORMAT_KEY, _SETTINGS_KEY = "photoray.format", "photoray.settings"
Result = TypeVar("Result")


class Table:
    def __init__(self, location: str) -> None:
        if not location.strip():
            raise UsageError("The table's location is empty text. Give a folder or an s3:// URL.")
        self.uri = canonical(location)
        self.name = self.uri.rpartition("/")[2].removesuffix(".lance")
        self.store = store_for(self.uri)
        self.extras = f"{self.uri}/_photoray"  # Lance leaves this folder alone
        self._connection = Connection(self.uri)

    def attempt(self, action: Callable[[lance.LanceDataset], Result], version: int | None = None) -> Result:
        """Runs `action` on the latest or the given version, again after a lost race or an outage."""
        return self._connection.retrying(lambda: action(self._open(version)))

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
            dataset = self._connection.open(version)
        except ValueError as error:
            if version is None and "was not found" in str(error):
                raise _NoTableError(f"There is no table at {self.uri}. Make one with `photoray score`.") from error
            raise
        stored = (dataset.schema.metadata or {}).get(_FORMAT_KEY.encode())
        if stored is None:
            raise PhotorayError(f"{self.uri} is a Lance table that photoray did not make. Choose another --table.")
        if int(stored) > FORMAT:
            raise PhotorayError(f"{self.uri} was written by a newer photoray. Upgrade to open it.")
        return dataset

    def latest(self) -> lance.LanceDataset:
        return self._connection.retrying(self._open)

    def exists(self) -> bool:
        try:
            self.latest()
        except _NoTableError:
            return False
        return True

    def create(self, schema: pa.Schema) -> None:
        """Makes an empty table, unless there is one."""

        def commit_unless_there() -> None:
            stranger = next((file for file in self._files() if not file.uri.startswith(f"{self.uri}/_")), None)
            if not self.exists():
                if stranger or self.store.stat(self.uri):
                    raise PhotorayError(f"{self.uri} holds other files. Give --table a new or empty folder.")
                empty = lance.LanceOperation.Overwrite(keyed.with_metadata({_FORMAT_KEY: str(FORMAT)}), [])
                # Of two racing creators, this lets only one win; `write_dataset` would let both.
                options = self._connection.options()
                lance.LanceDataset.commit(self.uri, empty, read_version=0, max_retries=0, storage_options=options)

        # Without a declared key, concurrent upserts of one new URI would both insert it.
        key = schema.field(KEY).with_nullable(False)
        key = key.with_metadata((key.metadata or {}) | {b"lance-schema:unenforced-primary-key": b"true"})
        keyed = schema.set(schema.get_field_index(KEY), key)
        self._connection.retrying(commit_unless_there)

    def _files(self) -> Iterator[File]:
        return self.store.walk(self.uri, Walk())

    def add_columns(self, schema: pa.Schema) -> None:
        """Adds the columns of `schema` that the table lacks, as nulls."""

        def add(dataset: lance.LanceDataset) -> None:
            if absent := [field for field in schema if field.name not in dataset.schema.names]:
                dataset.add_columns(pa.schema(absent))

        self.attempt(add)

    def drop_columns(self, names: Sequence[str]) -> None:
        def drop(dataset: lance.LanceDataset) -> None:
            if present := [name for name in names if name in dataset.schema.names]:
                dataset.drop_columns(present)

        self.attempt(drop)

    def settings(self) -> dict[str, Any]:
        """Versioned with the rows, so a rollback restores both."""
        return json.loads(self.latest().metadata.get(_SETTINGS_KEY, "{}"))

    def save_settings(self, settings: dict[str, Any]) -> None:
        self.attempt(lambda dataset: dataset.update_metadata({_SETTINGS_KEY: json.dumps(settings)}))

    def upsert(self, rows: pa.Table, replace_if: str | None = None) -> None:
        """Writes whole rows, with nulls for columns they lack. `replace_if` compares `source.` with `target.`."""
        last = {key: position for position, key in enumerate(rows[KEY].to_pylist())}
        if len(last) < len(rows):
            rows = rows.take(list(last.values()))

        def merge(dataset: lance.LanceDataset) -> None:
            schema = dataset.schema
            columns = [rows[f.name] if f.name in rows.column_names else pa.nulls(len(rows), f.type) for f in schema]
            builder = dataset.merge_insert(KEY).when_matched_update_all(replace_if).when_not_matched_insert_all()
            builder.execute(pa.table(columns, schema=schema))

        self.attempt(merge)

    def update(self, rows: pa.Table) -> None:
        """Sets some columns of rows that exist."""

        def merge(dataset: lance.LanceDataset) -> None:
            typed = rows.cast(pa.schema(map(dataset.schema.field, rows.column_names)))
            dataset.merge_insert(KEY).when_matched_update_all().write_mode("rewrite_columns").execute(typed)

        self.attempt(merge)

    def delete(self, keys: pa.Array | pa.ChunkedArray) -> None:
        """Deletes by a join, since a predicate would leave the keys in the transaction log."""

        def merge(dataset: lance.LanceDataset) -> None:
            rows = pa.table([keys], schema=pa.schema([dataset.schema.field(KEY)]))
            dataset.merge_insert(KEY).when_matched_delete().execute(rows)

        self.attempt(merge)

    def recompute(self, where: str, inputs: Sequence[str], compute: Callable[[pa.RecordBatch], pa.Table]) -> int:
        """Rewrites only the columns that `compute` returns, for the matching rows, and counts those.

        Each fragment is committed against the version it was read from, so a fresher row is never overwritten.
        """
        done = 0

        def rewrite(dataset: lance.LanceDataset) -> None:
            nonlocal done
            for fragment in dataset.get_fragments():
                if not fragment.count_rows(where):
                    continue
                batches = fragment.scanner(
                    columns=list(inputs), filter=where, with_row_id=True, batch_size=2048, batch_readahead=2
                ).to_batches()
                rows = pa.concat_tables(compute(b).append_column("_rowid", b["_rowid"]) for b in batches if len(b))
                updated, fields = fragment.update_columns(rows)[:2]
                operation = lance.LanceOperation.Update(updated_fragments=[updated], fields_modified=fields)
                lance.LanceDataset.commit(dataset, operation, read_version=dataset.version)
                done += len(rows)

        self.attempt(rewrite)
        return done


class _NoTableError(PhotorayError):
    pass
