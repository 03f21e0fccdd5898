"""Sheets: CSV, TSV, JSON Lines or Parquet, as people and spreadsheets really save them."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import PurePosixPath

from ..errors import PhotorayError
from .lines import MAX_BYTES, on_disk, read_lines, read_text
from .sources.names import has_photo_extension

__all__ = ["FORMULA_START", "PHOTO_COLUMNS", "TRUTHS", "Sheet", "read_lines", "read_sheet", "read_text", "sheet_bytes"]

PHOTO_COLUMNS = (
    *("uri", "url", "path", "filepath", "file_path", "image_path", "image_uri", "image_url", "photo_path"),
    *("photo_url", "file", "filename", "file_name", "image_name", "photo_name", "image", "photo", "picture", "img"),
    *("key", "name"),
)
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
FORMULA_START = r"^([\t\r]|\s*[=+\-@])"
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0")
TRUTHS: dict[str, bool] = {word: word in _YES for word in _YES + _NO}
_HEADER_WITHIN = 50
Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Sheet:
    uri: str
    columns: list[str]  # lower case, with underscores between words
    rows: Iterator[Row]  # the line number, and one trimmed cell per column

    def find(self, names: Sequence[str]) -> int | None:
        """The position of the first of `names` that is a column."""
        name = next((name for name in names if name in self.columns), None)
        if name and self.columns.count(name) > 1:
            raise PhotorayError(f"{self.uri} has two columns named '{name}'. Remove or rename one.")
        return self.columns.index(name) if name else None

    def require(self, *names: str) -> int:
        position = self.find([_column_name(name) for name in names])
        if position is None:
            raise PhotorayError(f"{self.uri} has no column '{names[0]}', only {', '.join(self.columns)}.")
        return position


def read_sheet(
    uri: str, keys: Sequence[str] = PHOTO_COLUMNS, headerless: Sequence[str] = (), max_bytes: int | None = MAX_BYTES
) -> Sheet:
    """The header is the row that names one of `keys`. A file with none may have the `headerless` columns."""
    suffix = PurePosixPath(uri).suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".numbers"):
        raise PhotorayError(f"{uri} is a workbook. Save the sheet as CSV.")
    if suffix == ".parquet":
        header, rows = _parquet(uri, max_bytes)
    elif suffix in (".jsonl", ".ndjson"):
        header, rows = _json_lines(uri, max_bytes)
    else:
        header, rows = _delimited(uri, read_lines(uri, max_bytes), keys, headerless)
    columns = [_column_name(cell) for cell in header]
    if not set(columns) & set(keys):
        raise PhotorayError(f"{uri} has no column that names the photos. Call it 'file', 'path' or 'uri'.")
    return Sheet(uri, columns, _tidy(uri, rows, header))


def sheet_bytes(header: Sequence[str], rows: Iterable[Sequence[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([header, *([re.sub(FORMULA_START, r"'\1", cell) for cell in row] for row in rows)])
    return text.getvalue().encode()


def _column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def _tidy(uri: str, rows: Iterator[Row], header: list[str]) -> Iterator[Row]:
    width, repeated_header = len(header), [cell.strip() for cell in header]
    for line, cells in rows:
        cells = [cell.strip() for cell in cells]
        if any(cells[width:]):
            raise PhotorayError(
                f"{uri}, line {line}, has {len(cells)} cells under {width} columns. "
                "Put quotes around values that hold the separator."
            )
        if any(cells) and cells != repeated_header and cells[0] != "```":
            yield line, cells[:width] + [""] * (width - len(cells))


def _cell(value: object) -> str:
    return "" if value is None or value != value else str(value)


def _parquet(uri: str, max_bytes: int | None) -> tuple[list[str], Iterator[Row]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def header_and_rows() -> Iterator[list[str]]:
        try:
            with on_disk(uri, max_bytes) as path, pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
                names = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
                yield names
                for batch in file.iter_batches(4096, columns=names):
                    for record in batch.to_pylist():
                        yield [_cell(value) for value in record.values()]
        except pa.ArrowException as error:
            raise PhotorayError(f"{uri} is not a Parquet file: {error}") from error

    rows = header_and_rows()
    return next(rows), enumerate(rows, 1)


def _json_lines(uri: str, max_bytes: int | None) -> tuple[list[str], Iterator[Row]]:
    def records() -> Iterator[tuple[int, dict[str, object]]]:
        for number, line in enumerate(read_lines(uri, max_bytes), 1):
            if line.strip():
                try:
                    yield number, {**json.loads(line)}
                except (ValueError, TypeError, RecursionError) as error:
                    raise PhotorayError(f"{uri}, line {number}, is not a JSON object.") from error

    names = list({name: None for _, record in records() for name in record})
    return names, ((number, [_cell(record.get(name)) for name in names]) for number, record in records())


def _is_header(cells: list[str], keys: Sequence[str]) -> bool:
    return any(_column_name(cell) in keys for cell in cells) and not any(
        "." in c and has_photo_extension(c) for c in cells
    )


def _delimited(
    uri: str, lines: Iterator[str], keys: Sequence[str], headerless: Sequence[str]
) -> tuple[list[str], Iterator[Row]]:
    top = list(islice(lines, _HEADER_WITHIN))
    splits = [
        (start, separator, next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), []))
        for start, line in enumerate(top)
        for separator in "\t;|,"
    ]
    headers = [split for split in splits if _is_header(split[2], keys)]
    bare = [split for split in splits if len(split[2]) == len(headerless) > 0 and has_photo_extension(split[2][0])]
    if headers:
        # A title may be a column's name too, but the header has more cells.
        start, separator, header = max(headers, key=lambda split: (sum(map(bool, split[2])), len(split[2])))
        start += 1
    elif bare:
        (start, separator, _), header = bare[0], list(headerless)
    else:
        return [], iter(())

    def rows() -> Iterator[Row]:
        reader = csv.reader(chain(top[start:], lines), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield start + reader.line_num, cells
        except csv.Error as error:
            raise PhotorayError(f"{uri}, line {start + reader.line_num}: {error}. Check its quotes.") from error

    return header, rows()
