"""The columns that every row has, whichever stages run."""

from typing import NamedTuple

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
RATINGS = {
    "aesthetic": column("aesthetic_rating", pa.float64(), "The appeal that a person gave it, 1–10; null otherwise"),
    "quality": column("quality_rating", pa.float64(), "The quality that a person gave it, 1–10; null otherwise"),
}
ORIGIN = (
    *RATINGS.values(),
    column("content_hash", pa.string(), "XXH3-128 of the file's bytes"),
    column("file_size", pa.int64(), "In bytes"),
    column("runtime", pa.string(), "The device and number formats that encoded it"),
    column("transient", pa.bool_(), "Whether the error may pass, so that the next run tries again"),
)
CHANGED_AT = column("changed_at", pa.timestamp("us", "UTC"), "When the row was last written")
ANNOTATED_AS = column("annotated_as", pa.string(), "The `content_hash` that its picture was rated or corrected under")
# What planning needs and people do not. Each stage adds its fingerprint.
BOOKKEEPING = (
    column("source_version", pa.string(), "Size with ETag or modification time"),
    column("added_at", pa.timestamp("us", "UTC"), "The start of the run that first saw these bytes under this name"),
    CHANGED_AT,
    ANNOTATED_AS,
)
FIXED = pa.schema([*IDENTITY, *FACTS, *ORIGIN, *BOOKKEEPING])
ENCODER = "encoder"  # the stage that every scored photo has been through
HAS_RESULTS = f"fingerprint_{ENCODER} IS NOT NULL"


class CorrectionColumns(NamedTuple):
    """What a table gains when people first correct a label. All are null where the label is the model's."""

    corrected_at: str
    predicted: dict[str, str]  # where the model's value is kept, for the label and for its confidence

    @classmethod
    def of(cls, label: str) -> "CorrectionColumns":
        predicted = {label: f"{label}_predicted", f"{label}_confidence": f"{label}_predicted_confidence"}
        return cls(f"{label}_corrected_at", predicted)

    @property
    def names(self) -> list[str]:
        return [self.corrected_at, *self.predicted.values()]

    def fields(self, schema: pa.Schema) -> list[pa.Field]:
        """For a table with `schema`, in which the label may have no confidence."""
        return [
            column(self.corrected_at, pa.timestamp("us", "UTC"), "When a person corrected the label"),
            *(
                column(kept, schema.field(shown).type, f"The model's `{shown}`, where a person corrected it")
                for shown, kept in self.predicted.items()
                if shown in schema.names
            ),
        ]


def corrected_labels(schema: pa.Schema) -> list[str]:
    names = set(schema.names)
    return [name for name in schema.names if CorrectionColumns.of(name).corrected_at in names]


def is_bookkeeping(name: str) -> bool:
    return name.startswith("fingerprint_") or any(field.name == name for field in BOOKKEEPING)


def visible_columns(schema: pa.Schema, with_arrays: bool = False) -> list[str]:
    """The arrays are the vectors and the saliency map."""
    shown = (field for field in schema if with_arrays or not pa.types.is_fixed_size_list(field.type))
    return [field.name for field in shown if not is_bookkeeping(field.name)]


def label_columns(schema: pa.Schema) -> list[str]:
    texts = (name for name in visible_columns(schema) if schema.field(name).type == pa.string())
    others = {*FIXED.names, *(name for label in corrected_labels(schema) for name in CorrectionColumns.of(label).names)}
    return [name for name in texts if name not in others and not name.endswith("_error")]
