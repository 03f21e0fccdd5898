"""A pipeline is a list of stages. Its schema, and the order in which they run, follow from what they declare."""

import difflib
import graphlib
from collections.abc import Collection, Sequence
from typing import Any

import pyarrow as pa

from ..errors import UsageError
from .columns import as_fields
from .portable import Portable
from .schema import BOOKKEEPING, ENCODER, FACTS, FIXED, IDENTITY, ORIGIN
from .stage import Stage
from .step import Step

_FACT_NAMES = [field.name for field in FACTS]


class Pipeline:
    def __init__(self, stages: Sequence[Stage], absent: Sequence[Stage] = ()) -> None:
        """The `absent` stages have columns in the table, but cannot run."""
        self._stages, self._absent = Portable(stages), Portable(absent)
        in_running_order = _bind([*stages, *absent])
        self.steps = {stage.name: in_running_order[stage.name] for stage in (*stages, *absent)}
        running = [step for step in in_running_order.values() if step.name not in {stage.name for stage in absent}]
        self.pixel_steps = [step for step in running if step.stage.view]
        self.heads = [step for step in running if not step.stage.view]
        self.schema = _schema(list(self.steps.values()))
        self.classes = {name: list(values) for stage in (*stages, *absent) for name, values in stage.classes.items()}
        self.memory_per_core = sum(stage.memory for stage in stages)  # on a CPU each core holds a copy of each model

    def heads_fed_by(self, done: Collection[str]) -> list[Step]:
        """The heads that can run once the named steps have, with nothing from the table."""
        ready = set(done)
        for head in self.heads:
            if all(need.name in ready for need in head.needs):
                ready.add(head.name)
        return [head for head in self.heads if head.name in ready]

    def heads_outdated_by(self, done: Collection[str]) -> list[Step]:
        """The heads that must run again now that the named steps have."""
        changed = set(done)
        for head in self.heads:
            if any(need.name in changed for need in head.needs):
                changed.add(head.name)
        return [head for head in self.heads if head.name in changed and head.name not in done]

    def only(self, names: Collection[str]) -> "Pipeline":
        """The named stages, and those that they need."""
        wanted, waiting = set(), [self.steps[name] for name in names]
        while waiting:
            step = waiting.pop()
            wanted.add(step.name)
            waiting += step.needs
        stages, absent = ([stage for stage in part if stage.name in wanted] for part in (self._stages, self._absent))
        return Pipeline(stages, absent)

    def __reduce__(self) -> tuple[Any, ...]:
        return Pipeline, (self._stages, self._absent)


def _bind(stages: Sequence[Stage]) -> dict[str, Step]:
    """By name, each after the steps that it needs."""
    makers = _makers(stages)
    by_name = {stage.name: stage for stage in stages}
    needs = {stage.name: _needs(stage, makers) for stage in stages}
    steps: dict[str, Step] = {}
    try:
        for name in graphlib.TopologicalSorter(needs).static_order():
            steps[name] = Step(by_name[name], [steps[need] for need in needs[name]])
    except graphlib.CycleError as error:
        raise UsageError(f"The stages {' and '.join(error.args[1][1:])} read their own columns.") from error
    return steps


def _makers(stages: Sequence[Stage]) -> dict[str, str]:
    """The stage that gives each column."""
    makers: dict[str, str] = {}
    for stage in stages:
        if stage.name in makers.values():
            raise UsageError(f"Two stages are called {stage.name}. Give one another `name`.")
        for field in as_fields(stage.columns):
            if makers.setdefault(field.name, stage.name) != stage.name:
                raise UsageError(
                    f"The stages {makers[field.name]} and {stage.name} both give the column {field.name}. Rename one, "
                    f"or remove a stage that the table has from an earlier run with --stage {stage.name}=none."
                )
    return makers


def _needs(stage: Stage, makers: dict[str, str]) -> list[str]:
    for name in stage.inputs:
        if name not in makers and name not in _FACT_NAMES:
            alike = difflib.get_close_matches(name, [*makers, *_FACT_NAMES], n=1, cutoff=0.8)
            hint = "Add the stage that does with --stage, or use `photoray label` for its columns."
            raise UsageError(
                f"The stage {stage.name} reads {name!r}, which no stage of this run gives. "
                + (f"Did you mean {alike[0]!r}?" if alike else hint)
            )
    needs = list(dict.fromkeys(makers[name] for name in stage.inputs if name in makers))
    # The facts are there whenever the encoder's results are.
    return [ENCODER] if stage.inputs and not needs else needs


def _schema(steps: Sequence[Step]) -> pa.Schema:
    results = [field for step in steps for field in step.columns if field.name not in FIXED.names]
    scalars = [field for field in results if not pa.types.is_nested(field.type)]
    arrays = [field for field in results if pa.types.is_nested(field.type)]
    stamps = [pa.field(step.fingerprint_column, pa.string()) for step in steps]
    return pa.schema([*IDENTITY, *scalars, *FACTS, *ORIGIN, *arrays, *BOOKKEEPING, *stamps])
