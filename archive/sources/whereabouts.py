"""Telling a photo that has left its place from one that is still there, or whose disk is only unmounted."""

import functools
from collections.abc import Iterator

from ...errors import PhotorayError
from ..storage import canonical, is_local, store_for
from .listed import NO_SUCH_FILE, locate
from .shards import ShardIndex


def folders_above(uri: str) -> Iterator[str]:
    """Nearest first."""
    folder = uri.rpartition("/")[0]
    while folder and not folder.endswith((":/", "://")):
        yield folder
        folder = folder.rpartition("/")[0]


class Whereabouts:
    """Reads no photo. Where storage cannot answer, the photo counts as still there. Any thread may call it."""

    def __init__(self, shards: ShardIndex) -> None:
        self._shards = shards
        self._unreachable: set[str] = set()  # buckets and hosts
        self._exists = functools.lru_cache(4096)(_exists)
        self._is_empty = functools.lru_cache(4096)(_is_empty)

    def vacated(self, uri: str, source: str | None) -> str | None:
        """What has gone from the place of a photo listed under `source`: the file, or a folder above it, or nothing."""
        host = "" if is_local(uri) else uri.split("/")[2]
        if host in self._unreachable:
            return None
        try:
            return self._vacated(uri, source)
        except PhotorayError:
            if host:
                self._unreachable.add(host)
            return None

    def _vacated(self, uri: str, source: str | None) -> str | None:
        if canonical(uri) != uri:  # a link has been left where its folder used to be
            return uri
        if locate(uri, shards=self._shards).problem != NO_SUCH_FILE:
            return None
        if source and uri.startswith(source + "/") and not self._exists(source):
            return source
        gone = uri
        for folder in folders_above(uri):
            if self._exists(folder):
                return None if self._is_empty(folder) else gone  # an absent disk leaves an empty mount point
            gone = folder
        return gone


def _exists(location: str) -> bool:
    store = store_for(location)
    return store.is_folder(location) or store.stat(location) is not None


def _is_empty(location: str) -> bool:
    store = store_for(location)
    return store.is_folder(location) and store.is_empty(location)
