"""The folder that a training run writes to. A run never replaces a model, or continues another run, unasked."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass

import xxhash

from ...archive.sheets import read_sheet
from ...archive.storage import canonical, store_for
from ...errors import PhotorayError, UsageError
from ...models.model import CARD_FILE, Model
from ...scoring.lineup import save_model
from .checkpoint import Checkpoints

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

    def start(self, *inputs: object) -> Checkpoints:
        """`inputs` are all that defines the run; one with other inputs cannot be resumed."""
        checkpoints, store = self._checkpoints, store_for(self.folder)
        signature, file = xxhash.xxh3_64_hexdigest(repr(inputs).encode()).encode(), f"{checkpoints.folder}/inputs"
        if self.resume and checkpoints.exists():
            if store.read(file) != signature:
                raise PhotorayError(f"The run in {self.folder} had other data or settings, so it cannot be resumed.")
        else:
            checkpoints.discard(with_history=True)
            store.write(file, signature)
        return checkpoints

    def write(self, name: str, data: bytes) -> None:
        store_for(self.folder).write(f"{self.folder}/{name}", data)

    def write_sheet(self, name: str, header: list[str], rows: Iterable[tuple[str, str]]) -> None:
        text = io.StringIO()
        safe = ([f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) else cell for cell in row] for row in rows)
        csv.writer(text).writerows([header, *safe])
        self.write(name, text.getvalue().encode())

    def finish(self, model: Model, splits: Iterable[tuple[str, str]], left_out: dict[str, str]) -> None:
        """`splits` gives each photo's part, so that an evaluation can keep to photos the model has not seen."""
        self.write_sheet(_SPLITS_FILE, ["uri", "split"], splits)
        self.write_sheet("left-out.csv", ["photo", "reason"], left_out.items())
        save_model(model, self.folder)
        self._checkpoints.discard()


def seen_by(model_folder: str) -> set[str]:
    """The photos that a model was trained or validated on, as far as its folder tells."""
    uri = f"{canonical(model_folder)}/{_SPLITS_FILE}"
    return (
        {photo for _, (photo, split) in read_sheet(uri).rows if split != "test"} if store_for(uri).stat(uri) else set()
    )
