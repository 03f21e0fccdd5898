"""A candidate for a group, what its metadata allows, and the best frame of a burst."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np

from ...archive.sources.names import is_raw
from ...models.encoder.checkpoint import SAME_SCENE
from .sharpness import Focus, aligned_sharpness, stored_sharpness

_BURST_REACH = timedelta(seconds=10)  # from the keeper
_CLOSE_CALL = 0.55  # the share of the best stored sharpness that may be due to framing alone
_SHARP_FRAME = 0.95  # the share of the best sharpness that still counts as sharp
STILL_THERE = "still as it was scored"


@dataclass(eq=False)
class Shot:
    """One file's bytes, under however many names."""

    content_hash: str
    width: int
    height: int
    file_size: int
    taken_at: datetime | None
    camera: str | None
    aesthetic: float | None
    embedding: np.ndarray
    scene_vector: np.ndarray
    saliency: np.ndarray
    detail_grid: np.ndarray | None = None  # None in a row from before it was measured
    uris: list[str] = field(default_factory=list)  # the one to keep comes first
    is_there: bool = False
    focus: Focus | None = None  # measured only if it may be in a burst
    focus_side: int = 0  # the size at which its family is measured

    @property
    def is_raw(self) -> bool:
        return is_raw(self.uris[0])

    @property
    def name(self) -> str:
        return os.path.splitext(os.path.basename(self.uris[0]))[0]


def cosine(one: np.ndarray, other: np.ndarray) -> float:
    return float(one @ other / np.sqrt(one @ one * (other @ other)))


def may_be_copies(one: Shot, other: Shot) -> bool:
    """By their metadata. What either lacks is no objection."""
    if one.camera and other.camera and one.camera != other.camera:
        return False
    if not (one.taken_at and other.taken_at):
        return True
    if one.taken_at.microsecond and other.taken_at.microsecond:
        return one.taken_at == other.taken_at
    return one.taken_at.replace(microsecond=0) == other.taken_at.replace(microsecond=0)  # editors drop the fraction


def are_raw_and_developed(one: Shot, other: Shot) -> bool:
    """Lens corrections may keep their pixels from lining up, so the name decides, with the folder or the time."""
    if one.is_raw == other.is_raw or one.name != other.name:
        return False
    together = os.path.dirname(one.uris[0]) == os.path.dirname(other.uris[0]) or bool(one.taken_at and other.taken_at)
    return together and cosine(one.embedding, other.embedding) >= SAME_SCENE


def are_in_one_burst(one: Shot, other: Shot) -> bool:
    if not (one.taken_at and other.taken_at and one.camera == other.camera):
        return False
    return abs(one.taken_at - other.taken_at) <= _BURST_REACH and cosine(one.embedding, other.embedding) >= SAME_SCENE


def best_frame(frames: Sequence[Shot]) -> tuple[Shot, str]:
    """The frame to keep of a burst, and the rules that ruled others out."""
    share = _relative_sharpness(frames)
    rules: Sequence[tuple[str, Callable[[Shot], float]]] = (
        (STILL_THERE, lambda shot: shot.is_there),
        ("the sharpest where people look", lambda shot: share[shot] >= _SHARP_FRAME),
        ("the most appealing", lambda shot: shot.aesthetic or 0),
    )
    reasons = []
    for reason, merit in rules:
        most = max(map(merit, frames))
        if len(ahead := [shot for shot in frames if merit(shot) == most]) < len(frames):
            frames = ahead
            reasons.append(reason)
    return min(frames, key=lambda shot: (len(shot.uris[0]), shot.uris[0])), ", ".join(reasons) or "the shortest name"


def _contenders(shots: Sequence[Shot]) -> list[Shot]:
    """Those that their stored measurements do not rule out."""
    grids = {shot: shot.detail_grid for shot in shots if shot.detail_grid is not None}
    if not grids:
        return list(shots)
    values = stored_sharpness(np.stack(list(grids.values())), np.stack([shot.saliency for shot in grids]))
    softer = {shot for shot, value in zip(grids, values, strict=True) if value < _CLOSE_CALL * values.max()}
    return [shot for shot in shots if shot not in softer]


def _relative_sharpness(shots: Sequence[Shot]) -> dict[Shot, float]:
    contenders = _contenders([shot for shot in shots if shot.is_there] or shots)
    measured = {shot: shot.focus for shot in contenders if shot.focus}
    if len(measured) < 2:
        return {shot: float(shot in contenders) for shot in shots}
    values = aligned_sharpness(list(measured.values()), [shot.saliency for shot in measured])
    shares = dict(zip(measured, (values / values.max()).tolist(), strict=True))
    return {shot: shares.get(shot, 0) for shot in shots}
