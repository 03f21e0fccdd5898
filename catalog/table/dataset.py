"""A Lance dataset with a key. Every write is atomic and safe beside other writers."""

import functools
import random
import time
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

import lance
import numpy as np
import pyarrow as pa

from ...archive.storage import Walk, store_for
from ...errors import PhotorayError
from ...stages.schema import CHANGED_AT
from .connection import Connection, is_conflict

KEY = "uri"
_KEYS_SCANNED_PER_LOOKUP = 500  # in the same time
_LONGEST_PAUSE = 0.05  # seconds
Result = TypeVar("Result")
Compute = Callable[[pa.RecordBatch], pa.Table]
# Calls each function with the dataset, and gives their results in order.
RunAll = Callable[[Sequence[Callable[[Any], Any]]], Iterable[Any]]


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

    def schema(self, version: int | None = None) -> pa.Schema:
        return self.attempt(lambda dataset: dataset.schema, version)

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

    def take(self, rows: Sequence[int] | np.ndarray, columns: list[str] | None, version: int | None) -> pa.Table:
        """Rows by their position in a version, with the named columns or all of them."""
        return self.attempt(lambda dataset: dataset.take(pa.array(rows, pa.uint64()), columns), version)

    def count(self, where: str) -> int:
        return self.attempt(lambda dataset: dataset.count_rows(where))

    def upsert(self, rows: pa.Table, replace_if: str | None = None) -> None:
        """Writes whole rows, with nulls for columns they lack. `replace_if` compares `source.` with `target.`."""
        while not self.try_commit(self.draft_upsert(rows, replace_if)):
            pass

    def draft_upsert(self, rows: pa.Table, replace_if: str | None = None) -> lance.Transaction:
        """Writes an upsert's data files. Any process can then commit it."""
        last = {key: position for position, key in enumerate(rows[KEY].to_pylist())}
        if len(last) < len(rows):
            rows = rows.take(list(last.values()))

        def merge(dataset: lance.LanceDataset) -> lance.Transaction:
            schema = dataset.schema
            given = stamped(rows, schema)
            columns = [given[f.name] if f.name in given.column_names else pa.nulls(len(rows), f.type) for f in schema]
            builder = _merge(dataset, len(rows)).when_matched_update_all(replace_if).when_not_matched_insert_all()
            return builder.execute_uncommitted(pa.table(columns, schema=schema))[0]

        return self.change(merge)

    def try_commit(self, draft: lance.Transaction) -> bool:
        """False if another writer has since changed the same rows, so that the draft must be made again."""
        self._require_files(draft)

        def commit(dataset: lance.LanceDataset) -> bool:
            try:
                lance.LanceDataset.commit(dataset, draft)
            except OSError as error:
                if is_conflict(error) and dataset.latest_version > draft.read_version:
                    time.sleep(random.uniform(0, _LONGEST_PAUSE))  # or two writers could keep undoing each other
                    return False
                raise
            return True

        return self.change(commit)

    def _require_files(self, draft: lance.Transaction) -> None:
        """Lance would commit a fragment whose file is not there, and the table could then not be read."""
        assert isinstance(draft.operation, lance.LanceOperation.Update)
        for fragment in (draft.operation.new_fragments or draft.operation.updated_fragments)[:1]:
            if not self.store.stat(f"{self.uri}/data/{fragment.files[-1].path}"):
                raise PhotorayError(f"Rows that were just written to {self.uri} are not there. Run this again.")

    def update(self, rows: pa.Table) -> None:
        """Sets some columns of rows that exist."""

        def merge(dataset: lance.LanceDataset) -> None:
            given = stamped(rows, dataset.schema)
            typed = given.cast(pa.schema(map(dataset.schema.field, given.column_names)))
            _merge(dataset, len(rows)).when_matched_update_all().write_mode("rewrite_columns").execute(typed)

        self.change(merge)

    def delete(self, keys: pa.Array | pa.ChunkedArray) -> None:
        """Deletes by a join, since a predicate would leave the keys in the transaction log."""

        def merge(dataset: lance.LanceDataset) -> None:
            rows = pa.table([keys], schema=pa.schema([dataset.schema.field(KEY)]))
            _merge(dataset, len(rows)).when_matched_delete().execute(rows)

        self.change(merge)

    def recompute(self, where: str, inputs: Sequence[str], compute: Compute, run_all: RunAll | None = None) -> int:
        """Rewrites only the columns that `compute` returns, for the matching rows, and counts those.

        `compute` gets those of the `inputs` that the dataset has. Each fragment is read from the latest version, with
        fresh credentials, and committed against it, so a fresher row is never overwritten and a conflict costs little.
        `run_all` may have the fragments computed elsewhere.
        """
        examined: set[int] = set()
        total = 0
        while pending := self._matching_fragments(where, examined):
            works = [functools.partial(_draft_columns, number, where, inputs, compute) for number in pending]
            drafts = run_all(works) if run_all else (work(self) for work in works)
            for number, (draft, count) in zip(pending, drafts, strict=True):
                if draft is None or self.try_commit(draft):
                    total += count
                else:
                    examined.remove(number)
        return total

    def _matching_fragments(self, where: str, examined: set[int]) -> list[int]:
        """Of those not examined yet, which it adds to the set."""

        def scan(dataset: lance.LanceDataset) -> list[int]:
            fragments = [fragment for fragment in dataset.get_fragments() if fragment.fragment_id not in examined]
            matching: set[int] = set()
            if fragments:
                scanner = dataset.scanner([], where, fragments=fragments, with_row_address=True, batch_size=65536)
                for batch in scanner.to_batches():
                    matching.update(np.unique(batch["_rowaddr"].to_numpy() >> 32).tolist())
            examined.update(fragment.fragment_id for fragment in fragments)
            return sorted(matching)

        return self.change(scan)


def _merge(dataset: lance.LanceDataset, keys: int) -> lance.MergeInsertBuilder:
    """Through the index of the keys, if there is one, unless so many are sought that a scan is quicker."""
    return dataset.merge_insert(KEY).use_index(keys * _KEYS_SCANNED_PER_LOOKUP < dataset.count_rows())


def _draft_columns(
    number: int, where: str, inputs: Sequence[str], compute: Compute, stored: KeyedDataset
) -> tuple[lance.Transaction | None, int]:
    """For one fragment, with how many rows it changes. There is no draft if its rows have moved on."""

    def write(dataset: lance.LanceDataset) -> tuple[lance.Transaction | None, int]:
        fragment, schema = dataset.get_fragment(number), dataset.schema
        if fragment is None:
            return None, 0
        columns = [name for name in inputs if name in schema.names]
        scanner = fragment.scanner(columns=columns, filter=where, with_row_id=True, batch_size=2048, batch_readahead=2)
        batches = (batch for batch in scanner.to_batches() if len(batch))
        parts = [compute(batch).append_column("_rowid", batch["_rowid"]) for batch in batches]
        if not parts:
            return None, 0
        rows = pa.concat_tables(parts)
        updated, fields = fragment.update_columns(stamped(rows, schema))[:2]
        operation = lance.LanceOperation.Update(updated_fragments=[updated], fields_modified=fields)
        return lance.Transaction(dataset.version, operation), len(rows)

    return stored.attempt(write)


def stamped(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """With the present time in `changed_at`, if `schema` has that column. Every write of rows must use this."""
    if CHANGED_AT.name not in schema.names:
        return rows
    now = pa.repeat(pa.scalar(datetime.now(UTC), CHANGED_AT.type), len(rows))
    return rows.select([name for name in rows.column_names if name != CHANGED_AT.name]).append_column(CHANGED_AT, now)
