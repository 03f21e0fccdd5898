"""Results go to stdout; progress and logs to stderr."""

import contextlib
import logging
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta

_LOG_EVERY_SECONDS = 10
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
Update = Callable[[int, int | None, str], None]  # done, the total if known, a note


def printable(text: str) -> str:
    """A file's name may hold escape codes, which a terminal would obey."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def say(text: str = "") -> None:
    print(printable(text))


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def show_own_logs_only() -> None:
    logging.getLogger().addHandler(logging.NullHandler())
    own = logging.getLogger("photoray")
    own.handlers, own.propagate = [_Notes()], False
    own.setLevel(logging.INFO)


def short(uri: str) -> str:
    return uri.removeprefix(os.getcwd() + "/")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_json(value: object) -> None:
    from ..catalog.export.files import to_json

    print(to_json(value, indent=2))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for cells in (header, *rows):
        say("  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)).rstrip())


class _Pace:
    """The rate since the first result, so that start-up does not skew the time left."""

    def __init__(self, unit: str) -> None:
        self._unit, self._first = unit, None

    def describe(self, done: int, total: int | None, remark: str) -> str:
        now = time.monotonic()
        self._first = self._first or ((now, done) if done else None)
        parts = [f"{done:,}{'' if total is None else f' of {total:,}'} {self._unit}"]
        if self._first and done > self._first[1] and now > self._first[0] + 0.5:
            rate = (done - self._first[1]) / (now - self._first[0])
            parts.append(f"{rate:,.1f}/s" if rate >= 1 else f"{1 / rate:,.0f} s each")
            if total is not None:
                parts.append(f"{timedelta(seconds=round((total - done) / rate))} left")
        return ", ".join(filter(None, [*parts, remark]))


@contextlib.contextmanager
def progress(unit: str) -> Iterator[Update]:
    """A bar on a terminal, and a line now and then anywhere else."""
    pace, last_line = _Pace(unit), time.monotonic()

    def log_line(done: int, total: int | None, remark: str) -> None:
        nonlocal last_line
        text = pace.describe(done, total, remark)
        if time.monotonic() - last_line >= _LOG_EVERY_SECONDS:
            last_line = time.monotonic()
            note(text)

    if not sys.stderr.isatty():
        with contextlib.redirect_stdout(sys.stderr):  # Ray prints news of lost nodes
            yield log_line
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = BarColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda done, total, remark: bar.update(
            task, completed=done, total=total, description=pace.describe(done, total, remark)
        )
