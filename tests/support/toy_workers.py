"""Workers that do next to nothing, for testing how blocks get to them."""

import os
import time
from dataclasses import dataclass

import pyarrow as pa

from photoray.cluster.operators import Operator, Route, Worker


def numbers(count, size):
    for start in range(0, count, size):
        yield pa.table({"number": range(start, min(start + size, count))})


@dataclass
class Stamp(Worker):
    """Adds a column with its process id."""

    column: str = "pid"
    seconds: float = 0  # for each block
    deadly: tuple = ()
    ballast: int = 0  # bytes added to each row; Ray keeps a large block only on the node that made it

    def __call__(self, block):
        if set(self.deadly).intersection(block["number"].to_pylist()):
            os._exit(1)
        time.sleep(self.seconds)
        if self.ballast:
            block = block.append_column("ballast", pa.repeat(bytes(self.ballast), len(block)))
        return block.append_column(self.column, pa.repeat(os.getpid(), len(block)))

    def give_up(self, row):
        return row.append_column(self.column, pa.nulls(1, pa.int64()))


def route(pool, block_rows, make_worker=Stamp):
    return Route([Operator("Stamp", make_worker, pool)], block_rows)
