"""The columns that say who a row is, when, where, and with which label."""

import pandas as pd

from cxrfusion.cohort import views
from cxrfusion.cohort.cases import READER
from cxrfusion.cohort.description import Description, Target
from cxrfusion.cohort.table import Table
from cxrfusion.cohort.text import NO_VALUE, fold, fold_label
from cxrfusion.cohort.times import read_times


def _cells(table: Table, column: str | None, key: str) -> pd.Series:
    return table.column(column, key) if column else pd.Series("", table.cells.index)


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
            **{READER + reader: leaves(_cells(table, reader, "readers")) for reader in description.readers},
        }
    )
