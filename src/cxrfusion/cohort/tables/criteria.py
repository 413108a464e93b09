"""A target's `where`: the values that a column must have, or the comparisons that it must pass."""

import operator
import re
from collections.abc import Callable

import pandas as pd

from cxrfusion.cohort.description import Description
from cxrfusion.cohort.tables.cells import among, per_cell
from cxrfusion.cohort.tables.columns import numbers_in
from cxrfusion.cohort.tables.levels import same_as
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.tables.times import read_moments
from cxrfusion.cohort.text import NOT_MEASURED, fold_label
from cxrfusion.pipeline.errors import InputError, listed

OUTSIDE = "outside the target's 'where'"
_SIGNS: dict[str, Callable[..., pd.Series]] = {
    **dict.fromkeys([">=", "=>", "≥"], operator.ge),
    **dict.fromkeys(["<=", "=<", "≤"], operator.le),
    ">": operator.gt,
    "<": operator.lt,
}
_COMPARISON = re.compile(rf"({'|'.join(_SIGNS)}) ?(.+)")
_OTHER_THAN = re.compile(r"(?:!=|≠|<>) ?(.*)")
_NUMBER, _DATE = r"[-+]?(\d+\.?\d*|\.\d+)", r"\d{4}-\d\d-\d\d( \d\d:\d\d(:\d\d)?)?"


def _is_listed(cells: pd.Series, entries: list[str]) -> pd.Series:
    folded = per_cell(cells, fold_label)
    return folded.isin(same_as(folded.unique(), set(map(fold_label, entries))))


def _compared(table: Table, name: str, sign: str, limit: str, description: Description) -> pd.Series:
    """Whether each cell passes a comparison, or NaN if it has no value to compare."""
    if re.fullmatch(_DATE, limit):
        times = read_moments([table.column(name, "where")], description.dates)["time"]
        return _SIGNS[sign](times if ":" in limit else times.dt.normalize(), pd.Timestamp(limit)).where(times.notna())
    if not re.fullmatch(_NUMBER, limit):
        raise InputError(
            f"where: '{sign} {limit}' for column '{name}' is no comparison. Write a bare number or a date, "
            'as in ">= 18" or "< 2021-06-01", and several as a list.'
        )
    numbers, found = numbers_in(table, name, "where", description)
    # An age of ">89" is above 89.
    below, above = (
        numbers.cells.str.match(each, case=False) for each in ("<[^=]|less|below|under", ">[^=]|over|above")
    )
    side = above.astype(int) - below
    return _SIGNS[sign](found.values + 1e-9 * side * numbers.is_bound, float(limit)).where(found.values.notna())


def _passes(table: Table, name: str, entries: list[str], description: Description) -> pd.Series:
    """A cell passes if it is one of the values, or else passes every comparison. NaN if it has none to compare."""
    cells = table.column(name, "where")
    filled = cells[~among(cells, NOT_MEASURED)]
    # In a column of bands, an entry such as "<65" is one of its values.
    bands = set(map(fold_label, filled.unique())) if filled.str.fullmatch(r"[-\d.,]+").mean() < 0.5 else set()
    checks = []
    for entry in (each for each in entries if fold_label(each) not in bands):
        if other := _OTHER_THAN.fullmatch(entry.strip()):
            checks.append(~_is_listed(cells, [other[1]]))
        elif (found := _COMPARISON.fullmatch(entry.strip())) and (
            not bands or re.fullmatch(f"{_NUMBER}|{_DATE}", found[2])
        ):
            checks.append(_compared(table, name, found[1], found[2], description))
    passes = (
        pd.concat(checks, axis=1).astype(float).min(axis=1, skipna=False) if checks else pd.Series(0.0, cells.index)
    )
    return passes.mask(_is_listed(cells, entries), 1)


def absent_exceptions(cells: pd.Series, entries: list[str]) -> list[str]:
    """The values after `!=` that no cell has."""
    values = (found[1] for entry in entries if (found := _OTHER_THAN.fullmatch(entry.strip())))
    return [value for value in values if not _is_listed(cells, [value]).any()]


def unmet(table: Table, name: str, entries: list[str], description: Description) -> pd.Series:
    """For each row, why it fails this criterion, or NaN. The reason names no cell, since it goes into git."""
    passes = _passes(table, name, entries, description)
    criterion = f"{OUTSIDE}: {name} {listed([each or 'blank' for each in entries])}"
    return passes.fillna(-1).map({0: criterion, -1: f"{criterion} (no value)"})
