"""Ray Data blocks that each carry one numbered piece of work, or its result."""

import pickle
from typing import Any

import pyarrow as pa


def pack(number: int, contents: object) -> pa.Table:
    return pa.table({"number": [number], "payload": pa.array([pickle.dumps(contents)], pa.large_binary())})


def number_of(block: pa.Table) -> int:
    return block["number"][0].as_py()


def contents_of(block: pa.Table) -> Any:
    return pickle.loads(block["payload"][0].as_buffer())
