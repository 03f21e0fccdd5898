"""A candidate for a group, and the rules for which two belong together and which is kept."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np

from ...archive.sources.names import is_raw
from .links import SAME_SCENE
from .pixels import Look, same_picture, sharpness

_BURST_REACH = timedelta(seconds=10)  # from the keeper
_UNSEEN_COPY = 0.98  # between scene vectors, where the pixels cannot be had
# Shares of the best sharpness that still count as sharp. Recompression alone moves the measure by up to a quarter.
_SHARP_COPY, _SHARP_FRAME = 0.7, 0.95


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
    uris: list[str] = field(default_factory=list)  # the one to keep comes first
    is_there: bool = False
    look: Look | None = None

    @property
    def is_raw(self) -> bool:
        return is_raw(self.uris[0])

    @property
    def name(self) -> str:
        return os.path.splitext(os.path.basename(self.uris[0]))[0]


def _cosine(one: np.ndarray, other: np.ndarray) -> float:
    return float(one @ other / np.sqrt(one @ one * (other @ other)))


def are_copies(one: Shot, other: Shot) -> bool:
    if one.taken_at and other.taken_at:
        times = one.taken_at, other.taken_at
        # Editors often drop the fraction of a second.
        if len({time if all(t.microsecond for t in times) else time.replace(microsecond=0) for time in times}) > 1:
            return False
    if one.is_raw != other.is_raw and one.name == other.name and _cosine(one.embedding, other.embedding) >= SAME_SCENE:
        return True  # lens corrections may keep the pixels from lining up
    if one.look and other.look:
        return same_picture(one.look, other.look)
    return _cosine(one.scene_vector, other.scene_vector) >= _UNSEEN_COPY


def are_in_one_burst(one: Shot, other: Shot) -> bool:
    if not (one.taken_at and other.taken_at and one.camera == other.camera):
        return False
    return abs(one.taken_at - other.taken_at) <= _BURST_REACH and _cosine(one.embedding, other.embedding) >= SAME_SCENE


# What counts for a keeper, each with the reason to give if it rules others out.
Merits = Sequence[tuple[str, Callable[[Shot], float]]]


def best_copy(copies: Sequence[Shot]) -> tuple[Shot, str]:
    share = _relative_sharpness(copies)
    merits: Merits = (
        ("the RAW original", lambda shot: shot.is_raw),
        ("sharp where people look", lambda shot: share[shot] >= _SHARP_COPY),
        ("the most pixels", lambda shot: shot.width * shot.height),
        ("the camera's metadata", lambda shot: bool(shot.camera or shot.taken_at)),
        ("the least compressed", lambda shot: shot.file_size),
    )
    return _best(copies, merits)


def best_frame(frames: Sequence[Shot]) -> tuple[Shot, str]:
    share = _relative_sharpness(frames)
    merits: Merits = (
        ("the sharpest where people look", lambda shot: share[shot] >= _SHARP_FRAME),
        ("the most appealing", lambda shot: shot.aesthetic or 0),
    )
    return _best(frames, merits)


def _relative_sharpness(shots: Sequence[Shot]) -> dict[Shot, float]:
    looks = {shot: shot.look for shot in shots if shot.look}
    if len(looks) < 2:
        return dict.fromkeys(shots, 1.0)
    values = sharpness(list(looks.values()), [shot.saliency for shot in looks])
    shares = dict(zip(looks, (values / values.max()).tolist(), strict=True))
    return {shot: shares.get(shot, 0) for shot in shots}


def _best(shots: Sequence[Shot], merits: Merits) -> tuple[Shot, str]:
    reasons = []
    for reason, merit in (("still as it was scored", lambda shot: shot.is_there), *merits):
        most = max(map(merit, shots))
        if len(ahead := [shot for shot in shots if merit(shot) == most]) < len(shots):
            shots = ahead
            reasons.append(reason)
    return min(shots, key=lambda shot: (len(shot.uris[0]), shot.uris[0])), ", ".join(reasons) or "the shortest name"
