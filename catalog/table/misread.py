"""The rows of a format 1 table that its decoders may have read wrongly, or refused though they are sound."""

import pyarrow as pa
import pyarrow.compute as pc

from ...archive.sources.names import RAW_EXTENSIONS
from .dataset import KeyedDataset

_DEEP_OR_HDR = "jxl", "avif", "hif", "heif", "tif", "tiff", "kdc"
_REFUSALS = "damaged or truncated", "the file is truncated", "not an image in a format"


def _named(extensions: tuple[str, ...]) -> str:
    return f"regexp_like(lower(uri), '[.]({'|'.join(extensions)})$')"


def mark_misread(stored: KeyedDataset) -> None:
    """They keep their values, and the next run over their source reads them again."""
    stamps = [name for name in stored.latest().schema.names if name.startswith("fingerprint_")]
    # A RAW file lost its capture time, or was taken for the small TIFF preview in front of it.
    raw = f"{_named(RAW_EXTENSIONS)} AND (taken_at IS NULL OR camera IS NULL OR (width < 1000 AND height < 1000))"

    def outdated(rows: pa.RecordBatch) -> pa.Table:
        return pa.table({name: pc.if_else(rows[name].is_valid(), "misread", None) for name in stamps})

    stored.recompute(f"error IS NULL AND ({_named(_DEEP_OR_HDR)} OR ({raw}))", stamps, outdated)
    refused = " OR ".join(f"error LIKE '{reason}%'" for reason in _REFUSALS)
    stored.recompute(refused, ["transient"], lambda rows: pa.table({"transient": pa.repeat(True, len(rows))}))
