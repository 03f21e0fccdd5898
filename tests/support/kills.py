"""Stopping a command just before any one of its commits."""

import contextlib
from types import SimpleNamespace
from unittest import mock

from photoray.catalog.table.dataset import KeyedDataset
from photoray.catalog.table.table import Table


class Killed(BaseException):
    pass


@contextlib.contextmanager
def killed_at(step):
    """Lets so many changes to any dataset through, and no more. Says whether the kill `happened`."""
    kill = SimpleNamespace(happened=False, steps=0)

    def guarded(change):
        def guard(dataset, action):
            kill.steps += 1
            if kill.steps > step:
                kill.happened = True
                raise Killed
            return change(dataset, action)

        return guard

    with (
        mock.patch.object(KeyedDataset, "change", guarded(KeyedDataset.change)),
        mock.patch.object(Table, "change", guarded(Table.change)),
    ):
        yield kill
