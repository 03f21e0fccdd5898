"""Looking for duplicates takes minutes in a large archive, so it runs behind the page and its result is kept."""

import threading
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...catalog.search.finder import Finder
from ...catalog.search.snapshot import Snapshot
from ..problems import problem_of
from .views import tiles

_GROUPS, _PHOTOS = 20, 24  # on a page, and shown of a group


class Duplicates:
    """The groups stay in memory only, so that `forget` has nothing to erase here."""

    def __init__(self, finder: Finder) -> None:
        self._finder, self._starting = finder, threading.Lock()
        self._thread: threading.Thread | None = None
        self._groups: list[Any] = []
        self._progress, self._error = (0, 0), None

    def start(self) -> None:
        with self._starting:
            if not (self._thread and self._thread.is_alive()):
                self._progress, self._error = (0, 0), None
                self._thread = threading.Thread(target=self._look, daemon=True)
                self._thread.start()

    def _look(self) -> None:
        from ...catalog.duplicates.groups import duplicates

        try:
            self._groups = duplicates(self._finder.table.uri, watch=self._watch)
        except Exception as error:
            self._error = problem_of(error).error

    def _watch(self, done: int, total: int) -> None:
        self._progress = done, total

    def page(self, skip: int) -> dict[str, Any]:
        if self._thread is None:
            self.start()
        if self._thread and self._thread.is_alive():
            return {"progress": self._progress}
        groups = self._groups[skip : skip + _GROUPS]
        members = [[group.keep, *group.others][:_PHOTOS] for group in groups]

        def still_there(snapshot: Snapshot) -> dict[str, dict[str, Any]]:
            uris = snapshot.column("uri")
            wanted = pc.is_in(uris, pa.array([uri for shown in members for uri in shown], uris.type))
            rows = np.flatnonzero(wanted.to_numpy(zero_copy_only=False) & snapshot.ok)
            return {tile["uri"]: tile for tile in tiles(snapshot.take(rows))}

        known = self._finder.read(still_there)
        shown = [
            {"kind": group.kind, "reason": group.reason, "size": 1 + len(group.others), "photos": photos}
            for group, uris in zip(groups, members, strict=True)
            if group.keep in known and len(photos := [known[uri] for uri in uris if uri in known]) > 1
        ]
        following = skip + _GROUPS if skip + _GROUPS < len(self._groups) else None
        return {"groups": shown, "total": len(self._groups), "next": following, "error": self._error}
