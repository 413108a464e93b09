"""Columns that have two meanings, and the lines that would settle them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import yaml

FEWEST_TO_JUDGE = 10  # rows; fewer may all match nothing by chance


@dataclass(frozen=True)
class Fault:
    text: str
    remedy: dict[str, dict[str, Any]] = field(default_factory=dict)  # by a description's key, and then by column


def place(column: pd.Series, where: pd.Series) -> str:
    """The first of these cells, as a message names it."""
    line = where[where].index.min()
    return f"column '{column.name}', line {line}: '{column[line]}'"


def are_strays(count: int, among: int) -> bool:
    """Whether so many odd cells are slips, as every export has, and not a habit."""
    return count <= max(1, among / 100)


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return {**old, **{key: _merged(old.get(key), value) for key, value in new.items()}}
    return old + new if isinstance(old, list) else new


def remedies(faults: Iterable[Fault], declared: Mapping[str, Any]) -> list[str]:
    """A description's line for each key that the faults need, with what `declared` already has under it."""
    merged: dict[str, Any] = {}
    for fault in faults:
        merged = _merged(merged, fault.remedy)
    entries = {key: _merged(declared.get(key), entry) for key, entry in merged.items()}
    style: dict[str, Any] = {"default_flow_style": True, "allow_unicode": True, "sort_keys": False, "width": 2**20}
    return [f"{key}: {yaml.safe_dump(entry, **style).strip()}" for key, entry in entries.items()]


def explained(faults: list[Fault], declared: Mapping[str, Any]) -> str:
    lines = remedies(faults, declared)
    advice = ["To settle this, write in the cohort's description:", *(f"  {line}" for line in lines)] if lines else []
    return "\n  ".join([*(fault.text for fault in faults), *advice])
