"""Which shots are copies of one another, and which of them to keep."""

from collections.abc import Sequence
from typing import NamedTuple

from ...errors import PhotoError
from ...models.encoder.checkpoint import CERTAIN_COPY
from .faults import first_fault
from .overlay import overlay
from .reader import Reader
from .shots import STILL_THERE, Shot, are_raw_and_developed, cosine, may_be_copies


class Verdict(NamedTuple):
    winner: Shot
    merit: str = ""  # the winner's
    fault: str = ""  # the loser's


class Copies:
    """Judges the shots of one family, each pair once."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._verdicts: dict[frozenset[Shot], Verdict | None] = {}

    def are_copies(self, one: Shot, other: Shot) -> bool:
        return self._verdict(one, other) is not None

    def best(self, copies: Sequence[Shot]) -> tuple[Shot, str]:
        """A knockout, which the original wins in any order, since it beats each of its copies."""
        keeper = copies[0]
        for rival in copies[1:]:
            if verdict := self._verdict(keeper, rival):
                keeper = verdict.winner
        verdicts = [self._verdict(keeper, rival) for rival in copies if rival is not keeper]
        wins = [verdict for verdict in verdicts if verdict and verdict.winner is keeper]
        reasons = sorted({win.merit for win in wins if win.merit})
        if faults := sorted({win.fault for win in wins if win.fault}):
            subject = "the other is" if len(copies) == 2 else "others are"
            reasons.append(f"{subject} {', '.join(faults)}")
        return keeper, "; ".join(reasons)

    def _verdict(self, one: Shot, other: Shot) -> Verdict | None:
        pair = frozenset((one, other))
        if pair not in self._verdicts:
            self._verdicts[pair] = self._judge(*sorted(pair, key=lambda shot: (len(shot.uris[0]), shot.uris[0])))
        return self._verdicts[pair]

    def _judge(self, one: Shot, other: Shot) -> Verdict | None:
        """None if they are not copies."""
        if not may_be_copies(one, other):
            return None
        if are_raw_and_developed(one, other):
            return _by_the_table(one, other)
        if not (one.is_there and other.is_there):
            return _by_the_table(one, other) if cosine(one.scene_vector, other.scene_vector) >= CERTAIN_COPY else None
        try:
            first, second = self._reader.closeup(one), self._reader.closeup(other)
        except PhotoError:  # it has changed in the last moments, and is no longer safe to list
            return None
        if not (laid := overlay(first, second)):
            return None
        if one.is_raw == other.is_raw and (fault := first_fault(first, second, laid)):
            return Verdict(other if fault.of is first else one, fault=fault.text)
        return _by_the_table(one, other)


def _by_the_table(one: Shot, other: Shot) -> Verdict:
    """`one` has the shorter name."""
    for merit, first, second in (
        (STILL_THERE, one.is_there, other.is_there),
        ("the RAW original", one.is_raw, other.is_raw),
        ("the most pixels", one.width * one.height, other.width * other.height),
        ("the camera's metadata", bool(one.camera or one.taken_at), bool(other.camera or other.taken_at)),
        ("the largest file of equal pictures", one.file_size, other.file_size),
    ):
        if first != second:
            return Verdict(one if first > second else other, merit)
    return Verdict(one, "the shortest name")
