"""What a run did. It is kept beside the table as JSON, without the fields that name photos."""

from collections import Counter
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from ...errors import PhotorayError

_TOO_FEW_TO_JUDGE = 10


class Summary(BaseModel):
    run: str
    command: str
    table: str
    started_at: datetime
    seconds: float = 0
    outcome: Literal["running", "done", "failed", "interrupted", "dry run"] = "running"
    message: str | None = None
    runner: str | None = None

    listed: int = 0
    listing_complete: bool = False
    skipped: Counter[str] = Counter()  # files that are not photos, by kind
    unlisted_folders: int = 0  # unreadable, or empty like an unmounted disk
    planned: Counter[str] = Counter()  # photos to read, by reason

    scored: int = 0
    reused: int = 0  # read, and found to have the bytes of a photo already scored
    failed: int = 0
    errors: Counter[str] = Counter()  # by reason
    stage_errors: Counter[str] = Counter()  # photos that lack one stage's results, by stage
    relabeled: int = 0
    columns_removed: list[str] = []  # of label sets and models that were withdrawn
    amended: int = 0  # back from missing, or given a new id
    missing: int = 0
    moved: int = 0

    best: list[tuple[float, str]] = Field(default=[], exclude=True)
    worst: list[tuple[float, str]] = Field(default=[], exclude=True)
    error_examples: dict[str, str] = Field(default={}, exclude=True)

    @property
    def processed(self) -> int:
        return self.scored + self.reused + self.failed

    @property
    def mostly_failed(self) -> bool:
        """Of the archive, or of this run's fresh work. A few broken uploads, or old faults retried, are no alarm."""
        fresh_failures = self.failed - self.planned["retry"]
        of_fresh_work = fresh_failures >= _TOO_FEW_TO_JUDGE and fresh_failures > self.scored + self.reused
        return of_fresh_work or 2 * self.failed > self.listed


class MostPhotosFailedError(PhotorayError):
    def __init__(self, summary: Summary) -> None:
        reason = summary.errors.most_common(1)[0][0]
        super().__init__(f"{summary.failed} of {summary.processed} photos failed, most often: {reason}.")
        self.summary = summary
