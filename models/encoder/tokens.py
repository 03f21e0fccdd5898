"""SigLIP 2's tokenizer: the BPE of `tokenizers`, given only the pieces that a text contains.

Letting the library load all 256,000 pieces doubles the wait for a first search (benchmarks/tokenizer.py).
"""

import contextlib
import html
import json
import sqlite3
import string
import tempfile
from pathlib import Path

import ftfy
from tokenizers.models import BPE

from ...errors import PhotorayError
from ..cache import cache_folder
from .checkpoint import checkpoint_folder

LENGTH = 64
_PAD, _END = 0, 1
_LONGEST_PIECE = 16  # in characters, apart from runs of white space
_NO_PUNCTUATION = str.maketrans("_", " ", string.punctuation.replace("_", ""))
_AMONG = "IN (SELECT value FROM json_each(?))"


def canonical_text(text: str) -> str:
    """As the encoder saw text in training: in lower case, without punctuation."""
    return " ".join(html.unescape(html.unescape(ftfy.fix_text(text))).translate(_NO_PUNCTUATION).lower().split())


def tokenize(text: str) -> list[int]:
    """LENGTH ids. The end of a longer text is cut off."""
    text = canonical_text(text).replace(" ", "▁")[: LENGTH * _LONGEST_PIECE]
    parts = {text[start : start + size] for start in range(len(text)) for size in range(1, _LONGEST_PIECE + 1)}
    wanted = [json.dumps([*parts, *{f"<0x{byte:02X}>" for byte in text.encode()}])]
    with contextlib.closing(sqlite3.connect(_dictionary())) as database:
        pieces = dict(database.execute(f"SELECT piece, id FROM pieces WHERE piece {_AMONG}", wanted))
        merges = database.execute(
            f"SELECT head, tail FROM merges WHERE piece {_AMONG} ORDER BY rank", wanted
        ).fetchall()
    ids = [token.id for token in BPE(pieces, merges, byte_fallback=True).tokenize(text)]
    return [*ids[: LENGTH - 1], _END, *[_PAD] * LENGTH][:LENGTH]


def _dictionary() -> Path:
    path = cache_folder() / "siglip2-tokens.sqlite"
    if not path.exists():
        model = json.loads((checkpoint_folder(with_text=True) / "tokenizer.json").read_bytes())["model"]
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                _write_dictionary(model["vocab"], model["merges"], Path(folder, "draft"))
                Path(folder, "draft").replace(path)
        except (OSError, sqlite3.Error) as error:
            raise PhotorayError(f"Cannot write {path}: {error}. Set PHOTORAY_CACHE to a writable folder.") from error
    return path


def _write_dictionary(pieces: dict[str, int], merges: list[list[str]], path: Path) -> None:
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE pieces (piece TEXT PRIMARY KEY, id) WITHOUT ROWID")
        database.execute("CREATE TABLE merges (piece TEXT, rank, head, tail, PRIMARY KEY (piece, rank)) WITHOUT ROWID")
        database.executemany("INSERT INTO pieces VALUES (?, ?)", pieces.items())
        ranked = ((head + tail, rank, head, tail) for rank, (head, tail) in enumerate(merges))
        database.executemany("INSERT INTO merges VALUES (?, ?, ?, ?)", ranked)
