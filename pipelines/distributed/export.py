"""`photoray export`, on a cluster if there is one."""

import contextlib

from ...catalog.export import files
from ...catalog.table.table import Table
from ...catalog.table.workers import Opener, Workers
from ...cluster.session import NONE, chosen_cluster
from .workers import ClusterWorkers


def export(table: Table, out: str, where: str | None = None, cluster: str | None = None) -> int:
    """Workers read, filter and convert the rows. This process joins their parts into the one file."""
    cluster = chosen_cluster(cluster) or NONE
    with contextlib.ExitStack() as stack:

        def spread(opener: Opener) -> Workers:
            return stack.enter_context(ClusterWorkers(table, cluster, lambda: opener))

        return files.export(table, out, where, None if cluster == NONE else spread)
