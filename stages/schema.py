"""The columns that every row has, whichever stages run."""

import pyarrow as pa

from .columns import column

IDENTITY = (
    column("uri", pa.string(), "The key: an absolute path or URL. A tar member is `SHARD.tar/MEMBER`"),
    column("source", pa.string(), "The source under which it was listed"),
    column("id", pa.string(), "Your own id, if a manifest gave one"),
    column("status", pa.string(), "`ok`, `error`, or `missing` when gone from its source"),
    column("error", pa.string(), "Why it could not be read"),
)
FACTS = (
    column("width", pa.int32(), "Upright, in pixels"),
    column("height", pa.int32(), "Upright, in pixels"),
    column("taken_at", pa.timestamp("us"), "The camera's local time"),
    column("taken_offset", pa.string(), "That time's offset from UTC, such as `+02:00`"),
    column("camera", pa.string(), "Make and model"),
)
ORIGIN = (
    column("content_hash", pa.string(), "XXH3-128 of the file's bytes"),
    column("file_size", pa.int64(), "In bytes"),
    column("runtime", pa.string(), "The device and number formats that encoded it"),
    column("model_said", pa.string(), "Where people have corrected or rated it: the model's own values, as JSON"),
    column("transient", pa.bool_(), "Whether the error may pass, so that the next run tries again"),
)
# What planning needs and people do not. Each stage adds its fingerprint.
BOOKKEEPING = (
    column("source_version", pa.string(), "Size with ETag or modification time"),
    column("added_at", pa.timestamp("us", "UTC"), "The start of the run that first saw these bytes under this name"),
)
FIXED = pa.schema([*IDENTITY, *FACTS, *ORIGIN, *BOOKKEEPING])
ENCODER = "encoder"  # the stage that every scored photo has been through
HAS_RESULTS = f"fingerprint_{ENCODER} IS NOT NULL"


def is_bookkeeping(name: str) -> bool:
    return name.startswith("fingerprint_") or any(field.name == name for field in BOOKKEEPING)


def visible_columns(schema: pa.Schema, with_arrays: bool = False) -> list[str]:
    """The arrays are the vectors and the saliency map."""
    shown = (field for field in schema if with_arrays or not pa.types.is_fixed_size_list(field.type))
    return [field.name for field in shown if not is_bookkeeping(field.name)]


def label_columns(schema: pa.Schema) -> list[str]:
    texts = (name for name in visible_columns(schema) if schema.field(name).type == pa.string())
    return [name for name in texts if name not in FIXED.names and not name.endswith("_error")]
