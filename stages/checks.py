"""Finding the mistakes in a stage's declaration before any photo is read."""

import re
from collections.abc import Collection, Sequence

import pyarrow as pa

from ..archive.decoding.photo import View
from ..errors import UsageError
from .blocks import DUE, RECORD
from .columns import as_fields
from .schema import CorrectionColumns
from .stage import Stage

_NAME = re.compile(r"[a-z][a-z0-9_]*")
_LARGEST_VIEW = 4096
# Results and listings carry these beside a table's columns.
_TAKEN = (DUE, *RECORD.names, "patches", "pixels", "similarity", "folder", "model_version", "precision")
_TAKEN_PREFIXES = ("fingerprint_", "pixels_")


def check_declaration(stage: Stage) -> None:
    if fault := _fault_in(stage):
        raise UsageError(f"The stage {stage.name} {fault}.")


def check_names(own: Sequence[Stage], our_stages: Collection[str], our_columns: Collection[str]) -> None:
    """`own` are the user's stages and label sets, whose names must leave ours, and those for corrections, free."""
    columns = {stage.name: [field.name for field in as_fields(stage.columns)] for stage in own}
    labels = [*our_columns, *(name for names in columns.values() for name in names)]
    taken = {*our_columns, *_TAKEN, *(name for label in labels for name in CorrectionColumns.of(label).names)}
    taken |= {f"{stage}_error" for stage in (*our_stages, *columns)}
    for stage, names in columns.items():
        clashes = [name for name in names if name in taken or name.startswith(_TAKEN_PREFIXES)]
        if clashes or stage in (*our_stages, "saliency"):
            raise UsageError(
                f"photoray uses the name '{(clashes or [stage])[0]}' itself. Give it another name in {stage}."
            )


def _fault_in(stage: Stage) -> str | None:
    try:
        fields = as_fields(stage.columns)
    except (TypeError, ValueError):
        fields = ()
    if not fields:
        return 'needs `columns`: names with pyarrow types, such as {"score": pa.float32()}'
    for name in (stage.name, *(field.name for field in fields)):
        if not _NAME.fullmatch(str(name)):
            return f"cannot use the name {name!r}. Use letters a–z, digits and underscores"
    for field in fields:
        if not _is_storable(field.type):
            return f"declares {field.name} as {field.type}. Use numbers, flags or text, or lists or structs of them"
    if not isinstance(stage.version, str | int | float | tuple):
        return "needs a `version` that is text or a number"
    if isinstance(stage.inputs, str):
        return f"needs its `inputs` as a list, such as [{stage.inputs!r}]"
    if (stage.view is None) == (not stage.inputs):
        return "needs either a `view` of the photo or `inputs` from other columns, and not both"
    if stage.view is not None and not (isinstance(stage.view, View) and stage.view.side in range(1, _LARGEST_VIEW + 1)):
        return f"needs a `view` such as photoray.View(224), of at most {_LARGEST_VIEW} pixels"
    labels = [field.name for field in fields if field.type in (pa.string(), pa.bool_())]
    if strays := [name for name in stage.classes if name not in labels]:
        return f"gives `classes` for {strays[0]!r}, which is none of its text or flag columns"
    return None


def _is_storable(kind: pa.DataType) -> bool:
    """Whether the table, JSON and every export can hold it."""
    if pa.types.is_fixed_size_list(kind):
        return pa.types.is_floating(kind.value_type)
    if pa.types.is_list(kind):
        return _is_storable(kind.value_type)
    if pa.types.is_struct(kind):
        return all(_is_storable(field.type) for field in kind)
    return pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64(), pa.bool_(), pa.string())
