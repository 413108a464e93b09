"""The columns that say who a row is, when, where, and with which label."""

import pandas as pd

from cxrfusion.cohort.cases import READER
from cxrfusion.cohort.description import Description
from cxrfusion.cohort.films import views
from cxrfusion.cohort.keys import Time, columns_of
from cxrfusion.cohort.tables.cells import among, per_cell
from cxrfusion.cohort.tables.ids import read_ids
from cxrfusion.cohort.tables.labels import read_labels, read_leaves
from cxrfusion.cohort.tables.levels import SEX_COLUMNS, sex_named
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.tables.times import read_moments
from cxrfusion.cohort.target import Target
from cxrfusion.cohort.text import NOT_MEASURED, fold_label
from cxrfusion.pipeline.errors import InputError

# The shares of a reader's entries that may be numbers which name no class, and anything which names none.
_SLIPS, _UNDECIDED = 0.05, 0.25
_FEWEST_CALLS = 10  # for one class alone to be no accident


def _cells(table: Table, column: str | None, key: str) -> pd.Series:
    return table.column(column, key) if column else pd.Series("", table.cells.index)


def _calls(table: Table, reader: str, description: Description, target: Target | None) -> pd.Series:
    """A reader's cells, if they are calls for this target. Those for another of the cohort's targets count as none."""
    column = table.column(reader, "readers")
    filled = per_cell(column[~among(column, NOT_MEASURED)], fold_label)

    def strays(each: Target) -> pd.Series:
        """The entries that are no label of this target, if they are too many to be typing errors, or are a score."""
        labels = table.column(own, "column").map(fold_label) if table.has(own := each.label_columns[0]) else ()
        others = filled[read_leaves(filled, each).isna() & ~filled.isin(labels)]
        numbers = pd.to_numeric(others, errors="coerce")
        is_score = numbers.nunique() > 1 or numbers.count() > _SLIPS * len(filled)
        return others if is_score or len(others) > _UNDECIDED * len(filled) else others[:0]

    if target is None or target.findings:
        return column
    if len(others := strays(target)):
        if any(strays(each).empty for each in description.targets.values() if each != target):
            return pd.Series("", column.index)
        raise InputError(
            f"readers: column '{reader}' does not hold calls: {len(others)} of its {len(filled)} entries name no "
            f"class, such as '{column[others.index[0]]}' on line {others.index[0]}. List them under 'classes', empty "
            "the cells of films that were not read or, if it is a score, take it out of 'readers'."
        )
    called = read_leaves(filled, target).dropna()
    if called.nunique() == 1 and len(called) >= _FEWEST_CALLS:
        raise InputError(
            f"readers: every call in column '{reader}' is '{called.iloc[0]}', and a blank counts as not read. Write "
            "the other calls out, or take it out of 'readers'."
        )
    return column


def _moments(table: Table, time: Time | None, key: str, description: Description) -> pd.DataFrame:
    columns = [table.column(name, key) for name in columns_of(time)]
    return read_moments(columns or [_cells(table, None, key)], description.dates)


def read_rows(table: Table, description: Description, target: Target | None) -> pd.DataFrame:
    """Indexed by the line in the file. Without a target, no row has a label."""
    labels = read_labels(table, description, target)
    time = _moments(table, description.time, "time", description)
    event = _moments(table, target.event_time if target else None, "event_time", description)
    kept_day = event["whole_day"] & bool(target and target.keep_event_day)
    sex = next(filter(table.has, [description.sex] if description.sex else SEX_COLUMNS), None)
    calls = {reader: _calls(table, reader, description, target) for reader in description.readers}
    return pd.DataFrame(
        {
            "patient": read_ids(table.column(description.patient, "patient"), description),
            "film": _cells(table, description.film, "film"),
            "time": time["time"],
            "whole_day": time["whole_day"],
            "event": event["time"].where(event["filled"]) + pd.to_timedelta(kept_day.astype(int), "D"),
            "event_day": event["whole_day"] & ~kept_day,
            "has_event": event["filled"],
            "view": per_cell(_cells(table, description.view, "view"), views.view_named),
            "site": per_cell(_cells(table, description.site, "site"), fold_label),
            "sex": per_cell(_cells(table, sex, "sex"), sex_named),
            **labels,
            **{READER + reader: read_leaves(column, target) for reader, column in calls.items()},
        }
    )
