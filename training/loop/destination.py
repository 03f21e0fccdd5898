"""The folder that a training run writes to. A run never replaces a model, or continues another run, unasked."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import xxhash

from ...archive.sheets import read_sheet, sheet_bytes
from ...archive.sources.listing import Listed
from ...archive.storage import canonical, store_for
from ...errors import PhotorayError, UsageError
from ...models.model import CARD_FILE, Model
from ...stages.stored_models import save_model
from .checkpoint import SIGNATURE_FILE, Checkpoints

_SPLITS_FILE = "splits.csv"


@dataclass(frozen=True)
class Destination:
    location: str
    resume: bool = False
    overwrite: bool = False

    @property
    def folder(self) -> str:
        return canonical(self.location)

    @property
    def _checkpoints(self) -> Checkpoints:
        return Checkpoints(f"{self.folder}/training")

    @property
    def is_finished(self) -> bool:
        return store_for(self.folder).stat(f"{self.folder}/{CARD_FILE}") is not None and not self._checkpoints.exists()

    def check(self) -> None:
        """Called before any slow work."""
        if self.resume and self.overwrite:
            raise UsageError("Choose --resume or --overwrite, not both.")
        if store_for(self.folder).stat(self.folder):
            raise UsageError(f"--out must be a folder, and {self.folder} is a file.")
        if self.is_finished and not self.overwrite:
            raise PhotorayError(f"{self.folder} holds a finished model. Choose another --out, or pass --overwrite.")
        if self._checkpoints.exists() and not (self.resume or self.overwrite):
            raise PhotorayError(f"{self.folder} holds an unfinished run. Pass --resume, or --overwrite to start again.")

    def claim(self, *inputs: object) -> bool:
        """Whether this continues an earlier run. `inputs` are all that defines a run, and must then be the same."""
        store, file = store_for(self.folder), f"{self._checkpoints.folder}/{SIGNATURE_FILE}"
        with np.printoptions(threshold=sys.maxsize):
            signature = xxhash.xxh3_64_hexdigest(repr(inputs).encode()).encode()
        if self.resume and store.stat(file):
            if store.read(file) != signature:
                raise PhotorayError(
                    f"The run in {self.folder} had other data or settings. Pass --overwrite in place of --resume."
                )
            return True
        self._checkpoints.discard(with_history=True)
        store.write(file, signature)
        return False

    def start(self, *inputs: object) -> Checkpoints:
        self.claim(*inputs)
        return self._checkpoints

    def clear(self) -> None:
        store_for(self.folder).delete(f"{self.folder}/{CARD_FILE}")
        store_for(self.folder).delete(f"{self._checkpoints.folder}/{SIGNATURE_FILE}")
        self._checkpoints.discard(with_history=True)

    def write(self, name: str, data: bytes) -> None:
        store_for(self.folder).write(f"{self.folder}/{name}", data)

    def write_sheet(self, name: str, header: list[str], rows: Iterable[tuple[str, ...]]) -> None:
        self.write(name, sheet_bytes(header, rows))

    def finish(self, model: Model, splits: Iterable[tuple[Listed, str]], left_out: dict[str, str]) -> None:
        """`splits` gives each photo's part, so that an evaluation can keep to photos the model has not seen."""
        self.write_sheet(_SPLITS_FILE, ["uri", "size", "split"], ((p.uri, str(p.size), split) for p, split in splits))
        self.write_sheet("left-out.csv", ["photo", "reason"], left_out.items())
        save_model(model, self.folder)
        self._checkpoints.discard()


def identity(uri: str, size: int | str) -> tuple[str, str]:
    """Enough to know a photo again after its folder has moved."""
    return uri.rpartition("/")[2], str(size)


def seen_by(model_folder: str) -> set[tuple[str, str]]:
    """The photos that a model's folder lists as anything but test photos."""
    uri = f"{canonical(model_folder)}/{_SPLITS_FILE}"
    rows = read_sheet(uri).rows if store_for(uri).stat(uri) else ()
    return {identity(photo, size) for _, (photo, size, split) in rows if split != "test"}
