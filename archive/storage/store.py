"""What photoray needs from a place that holds files."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ... import defaults
from .litter import is_litter


def patience() -> float:
    """For how many seconds remote storage may be away before a run gives up."""
    return defaults.seconds("OUTAGE", 120)


class File(NamedTuple):
    uri: str
    size: int
    version: str  # changes whenever the bytes may have: size with ETag or modification time


@dataclass
class Walk:
    """What a walk met besides files: folders that may be hiding some, and the targets of links to folders."""

    unreadable: list[str] = field(default_factory=list)
    empty: list[str] = field(default_factory=list)
    linked: list[str] = field(default_factory=list)


class Store(ABC):
    """`stat` and `read` raise PhotoError when only that file is at fault. Any other failure is a PhotorayError."""

    @abstractmethod
    def canonical(self, location: str) -> str: ...

    @abstractmethod
    def stat(self, uri: str) -> File | None:
        """The file at `uri`; None for a folder or nothing."""

    @abstractmethod
    def is_folder(self, uri: str) -> bool: ...

    def is_empty(self, folder: str) -> bool:
        """Whether a folder that exists holds nothing but litter."""
        return all(is_litter(file.uri[len(folder) + 1 :].partition("/")[0]) for file in self.walk(folder, Walk()))

    @abstractmethod
    def walk(self, folder: str, gaps: Walk) -> Iterator[File]:
        """Every file below `folder`, each once."""

    @abstractmethod
    def read(self, uri: str, start: int = 0, length: int | None = None) -> bytes: ...

    @abstractmethod
    def fetched(self, uri: str) -> AbstractContextManager[Path]:
        """A local file with the bytes of `uri`, which may be larger than memory."""

    @abstractmethod
    def drafting(self, uri: str) -> AbstractContextManager[Path]:
        """A local file to fill, which then replaces `uri` whole or not at all."""

    def write(self, uri: str, data: bytes) -> None:
        with self.drafting(uri) as draft:
            draft.write_bytes(data)

    @abstractmethod
    def delete(self, uri: str) -> None: ...

    def glob(self, base: str, pattern: str) -> Iterator[File]:
        """Files below `base` that match `pattern`, or lie in a folder that does."""
        from fsspec.utils import glob_translate

        matches = re.compile(f"{glob_translate(pattern)}|{glob_translate(pattern + '/**')}").match
        return (file for file in self.walk(base, Walk()) if matches(file.uri[len(base) + 1 :]))

    def files(self, folder: str) -> list[File]:
        return sorted(self.walk(folder, Walk())) if self.is_folder(folder) else []

    def lance_options(self) -> dict[str, str]:
        """Storage options that give Lance the same access as this store."""
        return {}
