"""A run's results on their way into the table: small files that workers write, and that a commit gathers.

A worker's block is too small to be a Lance fragment, and what a worker only held in memory would die with its node.
"""

import contextlib
import functools
import os
import secrets
from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa

from ...archive.storage import is_local
from ...archive.storage.local import path_of
from ...archive.threads import map_ahead
from ...errors import PhotoError, PhotorayError
from ..table.table import Table
from ..table.workers import UnreachableError
from .lease import lease_file

_REQUESTS_AT_ONCE = 16


@dataclass(frozen=True)
class Staging:
    """One run's folder. It can be sent to other processes."""

    table: str
    folder: str

    @classmethod
    def create(cls, table: Table, run: str) -> "Staging":
        staging = cls(table.uri, f"{_root(table)}/{run}")
        table.store.write(staging.marker, b"")
        return staging

    @property
    def marker(self) -> str:
        return f"{self.folder}/marker"

    def open_table(self) -> Table:
        """Raises UnreachableError unless this process can read and write the very table that the run uses."""
        return _opened(self)

    def write(self, results: pa.Table) -> str:
        uri, buffer = f"{self.folder}/{secrets.token_hex(12)}.arrow", pa.BufferOutputStream()
        with pa.ipc.new_stream(buffer, results.schema) as writer:
            writer.write_table(results)
        self.open_table().store.write(uri, buffer.getvalue().to_pybytes())
        return uri


@functools.lru_cache(maxsize=1)
def _opened(staging: Staging) -> Table:
    """Another machine may have something else at the same path, but not the marker, which is only as old as the run."""
    try:
        table = Table(staging.table)
        if not table.store.stat(staging.marker):
            raise PhotorayError("it is not on their machine")
        table.require()
        table.store.write(f"{staging.folder}/{secrets.token_hex(12)}.trial", b"")
    except (PhotorayError, OSError) as error:
        raise UnreachableError(str(error)) from error
    return table


def read_staged(table: Table, files: Iterable[str]) -> list[pa.Table]:
    def read(uri: str) -> pa.Table:
        try:
            return pa.ipc.open_stream(table.store.read(uri)).read_all()
        except PhotoError as error:
            raise PhotorayError(f"A worker's results in {uri} are lost: {error}. Run the job again.") from error

    return list(map_ahead(read, files, _REQUESTS_AT_ONCE))


def delete_staged(table: Table, files: Iterable[str]) -> None:
    for _ in map_ahead(table.store.delete, files, _REQUESTS_AT_ONCE):
        pass


def sweep_staged(table: Table) -> None:
    """Deletes what runs that have ended, or were killed, left uncommitted."""
    # Listed first, since a run takes its lease before it stages anything.
    runs: dict[str, list[str]] = {}
    for file in table.store.files(_root(table)):
        runs.setdefault(file.uri.removeprefix(f"{_root(table)}/").partition("/")[0], []).append(file.uri)
    for run, files in runs.items():
        if not table.store.stat(lease_file(table, run)):
            delete_staged(table, files)
            _remove_folder(f"{_root(table)}/{run}")


def _root(table: Table) -> str:
    return f"{table.extras}/staged"


def _remove_folder(folder: str) -> None:
    if is_local(folder):
        with contextlib.suppress(OSError):  # another run's sweep was quicker, or a last worker is still writing
            os.rmdir(path_of(folder))
