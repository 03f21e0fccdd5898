"""What a table keeps of a user's stage: enough to look after its columns, and nothing that could run."""

import base64
from typing import Any

import pyarrow as pa

from ..archive.decoding.photo import View
from .columns import as_fields
from .stage import Stage


def record_of(stage: Stage) -> dict[str, Any]:
    """As JSON would give it back."""
    return {
        "signature": stage.signature(),
        "columns": base64.b64encode(pa.schema(as_fields(stage.columns)).serialize()).decode(),
        "view": stage.view and stage.view.side,
        "inputs": list(stage.inputs),
        "classes": {name: list(values) for name, values in stage.classes.items()},
        "may_fail": stage.may_fail,
        "option": stage.option,
    }


class Recorded(Stage):
    def __init__(self, name: str, record: dict[str, Any]) -> None:
        self.name, self._signature, self.option = name, record["signature"], record["option"]
        self.columns = tuple(pa.ipc.read_schema(pa.py_buffer(base64.b64decode(record["columns"]))))
        self.view = View(record["view"]) if record["view"] else None
        self.inputs, self.classes, self.may_fail = record["inputs"], record["classes"], record["may_fail"]

    def signature(self) -> str:
        return self._signature
