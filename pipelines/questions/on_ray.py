"""Running one function over the rows of a table, as a Ray Data job."""

from collections.abc import Callable
from functools import partial

import pyarrow as pa

from ...cluster.flow import Flow
from ...cluster.operators import Operator, Route, Worker
from ...cluster.sizing import Pool, within_memory
from ...cluster.survey import survey
from ...models.runtime.machine import usable_gpus

Start = Callable[[], Callable[[pa.Table], pa.Table]]
_MEMORY_PER_WORKER = 2e9  # of one that holds the models for comments
_POSITION = "position"


class _AskAbout(Worker):
    def __init__(self, start: Start) -> None:
        self._function = start()

    def __call__(self, block: pa.Table) -> pa.Table:
        return self._function(block.drop_columns(_POSITION)).append_column(_POSITION, block[_POSITION])


def map_on_ray(start: Start, rows: pa.Table, block_rows: int) -> pa.Table:
    nodes = within_memory(survey("cpu", usable_gpus), _MEMORY_PER_WORKER)
    pool = Pool(sum(int(node.cores) for node in nodes), cores=1)
    route = Route([Operator("AskAbout", partial(_AskAbout, start), pool)], block_rows, blocks_at_once=1)
    numbered = rows.append_column(_POSITION, pa.array(range(len(rows)), pa.int64()))
    blocks = (numbered.slice(first, block_rows) for first in range(0, len(rows), block_rows))
    return pa.concat_tables(Flow().run(blocks, route)).sort_by(_POSITION).drop_columns(_POSITION)
