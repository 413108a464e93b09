"""The columns that say who a row is, when, where, and with which label."""

import pandas as pd

from cxrfusion.cohort.cases import READER
from cxrfusion.cohort.description import Description, Target
from cxrfusion.cohort.films import views
from cxrfusion.cohort.tables.numbers import NOT_MEASURED
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.tables.times import read_times
from cxrfusion.cohort.text import NO_VALUE, fold, fold_label
from cxrfusion.pipeline.errors import InputError

# The shares of a reader's entries that may be numbers which name no class, and anything which names none.
_SLIPS, _UNDECIDED = 0.05, 0.25
_FEWEST_CALLS = 10  # for one class alone to be no accident


def _cells(table: Table, column: str | None, key: str) -> pd.Series:
    return table.column(column, key) if column else pd.Series("", table.cells.index)


def _calls(table: Table, reader: str, description: Description, target: Target | None) -> pd.Series:
    """A reader's cells, if they are calls for this target. Those for another of the cohort's targets count as none."""
    column = table.column(reader, "readers")
    filled = column[~column.map(fold).isin(NOT_MEASURED)].map(fold_label)

    def strays(each: Target) -> pd.Series:
        """The entries that are no label of this target, if they are too many to be typing errors, or are a score."""
        labels = table.column(each.column, "column").map(fold_label) if table.has(each.column) else ()
        others = filled[~filled.isin([*each.leaf_of_spelling, *labels])]
        numbers = pd.to_numeric(others, errors="coerce")
        is_score = numbers.nunique() > 1 or numbers.count() > _SLIPS * len(filled)
        return others if is_score or len(others) > _UNDECIDED * len(filled) else others[:0]

    if target is None:
        return column
    if len(others := strays(target)):
        if any(strays(each).empty for each in description.targets.values() if each != target):
            return pd.Series("", column.index)
        raise InputError(
            f"readers: column '{reader}' does not hold calls: {len(others)} of its {len(filled)} entries name no "
            f"class, such as '{column[others.index[0]]}' on line {others.index[0]}. List them under 'classes', empty "
            "the cells of films that were not read or, if it is a score, take it out of 'readers'."
        )
    called = filled.map(target.leaf_of_spelling).dropna()
    if called.nunique() == 1 and len(called) >= _FEWEST_CALLS:
        raise InputError(
            f"readers: every call in column '{reader}' is '{called.iloc[0]}', and a blank counts as not read. Write "
            "the other calls out, or take it out of 'readers'."
        )
    return column


def read_rows(table: Table, description: Description, target: Target | None) -> pd.DataFrame:
    """Indexed by the line in the file. Without a target, no row has a label."""
    spelling = _cells(table, target.column if target else None, "column")
    event = _cells(table, target.event_time if target else None, "event_time")
    applies = pd.Series(True, table.cells.index)
    for column, allowed in target.where.items() if target else ():
        applies &= _cells(table, column, "where").map(fold_label).isin([fold_label(each) for each in allowed])

    def leaves(column: pd.Series) -> pd.Series:
        return column.map(fold_label).map(target.leaf_of_spelling if target else {}).astype(object)

    return pd.DataFrame(
        {
            "patient": _cells(table, description.patient, "patient"),
            "film": _cells(table, description.film, "film"),
            "time": read_times(_cells(table, description.time, "time"), description.dates),
            "event": read_times(event, description.dates),
            "has_event": ~event.map(fold).isin(NO_VALUE | {"na", "none", "-"}),
            "view": _cells(table, description.view, "view").map(views.view_named),
            "site": _cells(table, description.site, "site").map(fold_label),
            "spelling": spelling.map(fold),
            "leaf": leaves(spelling),
            "applies": applies,
            **{READER + reader: leaves(_calls(table, reader, description, target)) for reader in description.readers},
        }
    )
