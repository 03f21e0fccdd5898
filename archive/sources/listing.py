"""One source, as the user typed it, to a stream of photos."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from ...errors import PhotoError, PhotorayError, UsageError
from ..storage import File, Walk, canonical, is_local, store_for
from ..threads import batched, map_ahead
from .listed import Listed, locate, locate_member
from .manifests import MANIFEST_SUFFIXES, read_manifest
from .names import PHOTO, SHARD, SIGNATURE_BYTES, UNKNOWN, kind_of, starts_like_a_photo
from .shards import ShardIndex

__all__ = ["Listed", "Source", "locate", "locate_all"]

_BATCH, _REQUESTS_AT_ONCE = 256, 32
_WILDCARD = re.compile(r"[*?\[{]")
_NUMBER_RANGE = re.compile(r"\{(\d+)\.\.(\d+)\}")


class Source:
    """A folder, glob, photo, shard, manifest or inventory. The counts and gaps are final once `photos` has ended."""

    def __init__(self, location: str) -> None:
        if not location.strip():
            raise UsageError("A source is empty text. Give a folder, file or URL.")
        self.name = canonical(location)
        self.skipped: Counter[str] = Counter()
        self.gaps = Walk()
        self._store = store_for(self.name)
        try:
            self._file = self._store.stat(self.name)
        except PhotoError as error:
            if not self._store.is_folder(self.name):  # a policy may allow listing a prefix and no more
                raise PhotorayError(f"{self.name} {error}.") from error
            self._file = None
        self._is_folder = not self._file and self._store.is_folder(self.name)
        self._member = None if self._file or self._is_folder else locate_member(self.name)
        self.is_shard = bool(self._file) and self.name.lower().endswith(".tar")
        self.is_manifest = bool(self._file) and self.name.lower().endswith(MANIFEST_SUFFIXES)
        self._inventory = None
        if self._file and self.name.lower().endswith("manifest.json"):
            from .inventory import Inventory  # imported late, with boto3

            self._inventory = Inventory(self.name)
            self.name = self._inventory.root
        if not (self._file or self._is_folder or self._member or _WILDCARD.search(self.name)):
            raise PhotorayError(f"{self.name} does not exist or is empty. Check the path, and that it is mounted.")

    @property
    def is_exhaustive(self) -> bool:
        """Whether a photo below `name` that was not listed is really gone."""
        return self._is_folder or self.is_shard or self.is_dated

    @property
    def is_dated(self) -> bool:
        """Whether the listing was made earlier, so that storage must confirm where it contradicts the table."""
        return self._inventory is not None

    def photos(
        self, shards: ShardIndex | None = None, known: Callable[[str], bool] = lambda uri: False
    ) -> Iterator[Listed]:
        """`known` tells which URIs are photos already, which spares a look at files of unknown type."""
        found, shards = False, shards or ShardIndex()
        for batch in batched(self._entries(shards), _BATCH):
            photos, doubtful = [], []
            for entry, kind in batch:
                if kind == PHOTO or entry.problem or (kind == UNKNOWN and known(entry.uri)):
                    photos.append(entry)
                elif kind in (SHARD, UNKNOWN):
                    doubtful.append((entry, kind, shards))
                else:
                    self.skipped[kind] += 1
            inspected = map_ahead(lambda doubt: self._inspect(*doubt), doubtful, _REQUESTS_AT_ONCE)
            for more, skipped in chain([(photos, [])], inspected):
                self.skipped.update(skipped)
                found = found or bool(more)
                yield from more
        if self.name in self.gaps.unreadable and self._is_folder:
            raise PhotorayError(f"Cannot list {self.name}. Check its permissions.")
        if not found:
            others = ", ".join(f"{count} {reason}" for reason, count in self.skipped.items())
            raise PhotorayError(f"No photos in {self.name}" + (f" (only {others})." if others else "."))

    def _entries(self, shards: ShardIndex) -> Iterator[tuple[Listed, str]]:
        if self._is_folder:
            yield from _classify(self._store.walk(self.name, self.gaps), self.name, self.gaps.linked)
        elif self._inventory:
            yield from _classify(self._inventory.files(), self.name)
        elif self._member:
            yield self._member, PHOTO
        elif not self._file:
            base = _WILDCARD.split(self.name)[0].rpartition("/")[0]
            for pattern in _expand_ranges(self.name[len(base) + 1 :]):
                if _WILDCARD.search(pattern):
                    yield from _classify(self._store.glob(base or "/", pattern), base)
                else:
                    yield _named(locate(canonical(f"{base}/{pattern}")))
        elif self.is_manifest:
            yield from map(_named, locate_all(read_manifest(self.name), shards))
        else:
            yield _named(Listed(*self._file))

    def _inspect(self, entry: Listed, kind: str, shards: ShardIndex) -> tuple[list[Listed], list[str]]:
        """The photos in a shard or a file of unknown type, and a reason for everything else in it."""
        shard = File(entry.uri, entry.size, entry.version)
        try:
            if kind == UNKNOWN:
                head = store_for(entry.uri).read(entry.uri, 0, SIGNATURE_BYTES)
                return ([entry], []) if starts_like_a_photo(head) else ([], ["other files"])
            members, damage = shards.members(shard)
        except PhotoError as error:
            if kind == UNKNOWN:
                return [], ["unreadable files of unknown type"]
            members, damage = [], str(error)
        kinds = [kind_of(member.name) if member.has_bytes else "broken links and sparse files" for member in members]
        photos = [Listed.in_shard(shard, member) for member, kind in zip(members, kinds, strict=True) if kind == PHOTO]
        if damage:
            self.gaps.unreadable.append(entry.uri)
            photos.append(entry._replace(problem=damage))
        return photos, ["other files" if kind in (UNKNOWN, SHARD) else kind for kind in kinds if kind != PHOTO]


def _classify(files: Iterable[File], root: str, linked: Sequence[str] = ()) -> Iterator[tuple[Listed, str]]:
    """Only the path below the root counts: a user may well name a hidden folder as the source."""
    inside = root + "/"
    for file in files:
        top = root
        if not file.uri.startswith(inside):
            top = next(
                (link for link in reversed(linked) if file.uri.startswith(link + "/")), file.uri.rpartition("/")[0]
            )
        yield Listed(*file), kind_of(file.uri[len(top) + 1 :])


def _named(entry: Listed) -> tuple[Listed, str]:
    """What the user names is taken for a photo, whatever it is called."""
    return entry, SHARD if entry.uri.lower().endswith(".tar") and not entry.shard else PHOTO


def locate_all(named: Iterable[tuple[str, str | None]], shards: ShardIndex) -> Iterator[Listed]:
    for batch in batched(named, 4096):
        if all(is_local(uri) for uri, _ in batch):
            yield from (locate(*entry, shards) for entry in batch)
        else:
            yield from map_ahead(lambda entry: locate(*entry, shards), batch, _REQUESTS_AT_ONCE)


def _expand_ranges(pattern: str) -> Iterator[str]:
    """WebDataset's notation: shard-{000..012}.tar."""
    found = _NUMBER_RANGE.search(pattern)
    if not found:
        yield pattern
        return
    for number in range(int(found[1]), int(found[2]) + 1):
        yield from _expand_ranges(f"{pattern[: found.start()]}{number:0{len(found[1])}}{pattern[found.end() :]}")
