"""Finding the photo that a name in a sheet refers to."""

import logging
import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

from ...archive.sources.listing import Listed, Source
from ...archive.storage import canonical
from ...stages.schema import HAS_RESULTS
from ..table.table import Table

log = logging.getLogger(__name__)
_NAMED_AT_MOST = 20
LeftOut = dict[str, str]  # name → why


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").casefold().removeprefix("./")


def _stem(name: str) -> str:
    return name.rpartition(".")[0] or name


def _shared_tail(name: str, uri: str) -> int:
    """How many trailing path parts agree."""
    pairs = zip(reversed(name.split("/")), reversed(uri.split("/")), strict=False)
    return next((index for index, (a, b) in enumerate([*pairs, (0, 1)]) if a != b))


class PhotoFinder:
    """Accepts a full or partial path or a bare name, in any letter case, with or without its extension."""

    def __init__(self, photos: Iterable[Listed], root: str = "") -> None:
        self._root = root
        self._by_uri = {photo.uri: photo for photo in photos}
        self._by_stem: dict[str, list[Listed]] = defaultdict(list)
        for photo in self._by_uri.values():
            self._by_stem[_stem(_fold(photo.uri.rpartition("/")[2]))].append(photo)

    @classmethod
    def of(cls, source: str) -> "PhotoFinder":
        return cls(Source(source).photos(), canonical(source))

    @classmethod
    def in_table(cls, table: Table) -> "PhotoFinder":
        """Of the photos that have results. It also knows them by their ids."""
        columns = ["uri", "file_size", "source_version", "id"]
        rows = table.attempt(lambda dataset: dataset.to_table(columns, filter=f"status = 'ok' AND {HAS_RESULTS}"))
        photos = list(map(Listed, *rows.to_pydict().values()))
        finder = cls(photos, os.path.commonprefix([photo.uri for photo in photos]).rpartition("/")[0])  # noqa: RUF071
        ids = Counter(photo.id for photo in photos)
        finder._by_uri |= {photo.id: photo for photo in photos if photo.id and ids[photo.id] == 1}
        return finder

    def find(self, name: str) -> Listed | str:
        """The photo, or why there is none."""
        if exact := self._by_uri.get(f"{self._root}/{name}") or self._by_uri.get(name):
            return exact
        folded = _fold(name)
        last = folded.rpartition("/")[2]
        tails = [(_shared_tail(folded, _fold(photo.uri)), photo) for photo in self._by_stem.get(_stem(last), [])]
        tails += [(_shared_tail(folded, _stem(_fold(photo.uri))), photo) for photo in self._by_stem.get(last, [])]
        # Cameras reuse names, so a folder in the name must agree too, unless the photo lies at the top.
        depth = folded.count("/") + 1
        tails = [(n, p) for n, p in tails if n >= min(depth, 2, p.uri.removeprefix(self._root).count("/")) and n]
        longest = max((length for length, _ in tails), default=0)
        best = list({photo for length, photo in tails if length == longest})
        if len(best) > 1:
            return f"matches {len(best)} photos; give its folder and extension"
        return best[0] if best else "no such photo"

    def find_all(self, names: Iterable[str]) -> tuple[dict[str, Listed], LeftOut]:
        found = {name: self.find(name) for name in dict.fromkeys(names)}
        with_folder = {name: photo for name, photo in found.items() if isinstance(photo, Listed) and "/" in _fold(name)}
        strays = [
            name
            for name, photo in with_folder.items()
            if _shared_tail(*(_fold(n).rpartition("/")[0] for n in (name, photo.uri))) == 0
        ]
        # One unknown folder is the photos' old place. Beside any other, it holds different photos.
        if len({_fold(name).rpartition("/")[0] for name in strays}) > 1 or len(strays) < len(with_folder):
            found |= dict.fromkeys(strays, "no such photo")
        photos = {name: photo for name, photo in found.items() if isinstance(photo, Listed)}
        return photos, {name: why for name, why in found.items() if isinstance(why, str)}


def report_left_out(left_out: LeftOut) -> None:
    if left_out:
        lines = [f"  {name}: {why}" for name, why in list(left_out.items())[:_NAMED_AT_MOST]]
        more = [f"  and {len(left_out) - len(lines)} more"] if len(left_out) > len(lines) else []
        log.warning("\n".join([f"Left out {len(left_out)} of the photos named:", *lines, *more]))
