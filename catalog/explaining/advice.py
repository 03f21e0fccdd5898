"""A photo's flaws in plain words, with their measurements and what to do about them."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ...models.detail.flaws import Finding, findings


@dataclass(frozen=True)
class Flaw:
    name: str  # as in the column `flaws`
    description: str
    measurement: float
    threshold: float  # at which the measurement starts to count as this flaw
    evidence: str  # both numbers in a sentence, with their unit
    advice: str


@functools.cache
def _words() -> dict[str, dict[str, str]]:
    return yaml.safe_load(Path(__file__).with_name("advice.yaml").read_text(encoding="utf-8"))


def flaws_in(row: Mapping[str, Any]) -> list[Flaw] | None:
    """Those in the row's column `flaws`. None if its photo has not been measured yet."""
    measured = findings(row)
    return [worded(measured[name]) for name in row["flaws"]] if measured else None


def worded(finding: Finding) -> Flaw:
    measurement = float(f"{finding.measurement:.3g}")
    unit = finding.unit if finding.unit.startswith("%") else f" {finding.unit}"
    side = "below" if finding.is_floor else "above"
    evidence = f"Measured: {measurement:g}{unit}; {side} {finding.threshold:g} is a flaw."
    words = _words()[finding.name]
    return Flaw(finding.name, words["description"], measurement, finding.threshold, evidence, words["advice"])
