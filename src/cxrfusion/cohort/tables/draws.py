"""A main table with a row for each draw, brought to one row for each case."""

from dataclasses import replace

import pandas as pd

from cxrfusion.cohort.description import Description
from cxrfusion.cohort.keys import columns_of
from cxrfusion.cohort.sources import Measurements
from cxrfusion.cohort.tables.cells import among, per_cell
from cxrfusion.cohort.tables.faults import are_strays
from cxrfusion.cohort.tables.ids import id_key
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.text import BLANKS, NO_VALUE, fold, fold_label


def measured_columns(table: Table, entry: Measurements, description: Description) -> list[int]:
    """The positions of a wide table's tests. A wildcard passes over the columns that have another role."""
    roles = [description.patient, entry.patient, *entry.key, *entry.clock_columns, *columns_of(description.time)]
    roles += [name for target in description.targets.values() for name in target.outcome_columns]
    if description.is_in_main_table(entry):
        roles += [description.film, description.site, description.view, *description.readers]
        roles += [name for _, own in description.features for pattern in own for name in table.matching(pattern)]
    taken = table.own_names(roles)
    names = [
        name
        for pattern in entry.columns
        for name in table.selected(pattern, "measurements.columns")
        if table.has(pattern) or fold(name) not in taken
    ]
    return list(dict.fromkeys(table.position(name, "measurements.columns") for name in names))


def _with_ids(table: Table, patient: str) -> Table:
    """Saved as text, a cell that was merged over a patient's rows is blank in all but the first."""
    ids = table.cells[position := table.position(patient, "patient")]
    if (ids == "").mean() < 0.2 or ids[ids != ""].duplicated().any():
        return table
    cells = table.cells.copy()
    cells[position] = ids.mask(ids == "").ffill().fillna("")
    return replace(table, cells=cells)


def _cases_of(table: Table, description: Description, keys: list[str]) -> pd.Series:
    """By line, the first line of the row's case. A row that names none of its patient's cases is in all of them."""
    ids = per_cell(table.column(description.patient, "patient"), id_key)
    rows = pd.DataFrame({"id": ids.mask(ids.isin(NO_VALUE), ids.index.to_series(index=ids.index)), "line": ids.index})
    rows["own"] = ""
    for name in filter(table.has, keys):
        cells = table.column(name, "time")
        rows["own"] += (per_cell(cells, fold_label) + "\t").mask(among(cells, BLANKS), "")
    shared = (rows["own"] == "") & rows["id"].isin(rows["id"][rows["own"] != ""])
    rows = rows.assign(case=rows.groupby(["id", "own"], sort=False)["line"].transform("first"))
    in_all = rows.loc[shared, ["id", "line"]].merge(rows.loc[~shared, ["id", "case"]].drop_duplicates())
    return pd.concat([rows[~shared], in_all]).set_index("line")["case"].sort_index(kind="stable")


def _variation(name: str, cells: pd.Series, cases: pd.Series) -> str | None:
    """`cells` are those that are filled, and `cases` has the case of each."""
    codes = pd.Series(pd.factorize(per_cell(cells, fold_label))[0])
    differs = (codes != codes.groupby(cases.to_numpy()).transform("first")).to_numpy()
    if not differs.any():
        return None
    own = cells[(cases == cases[differs].iloc[0]).to_numpy()]
    return (
        f"column '{name}' differs between the rows of one case: line {own.index[0]} has '{own.iloc[0]}', and line "
        f"{cells.index[differs][0]} has '{cells[differs].iloc[0]}'. If it is measured at each draw, list it under "
        "'measurements'. If these are two cases, tell them apart by 'time' or by the measurements' 'key'."
    )


def one_row_for_each_case(table: Table, description: Description) -> Table:
    """A case is a patient at one `time`. Its row has, of each column, the one value that the case's rows have."""
    entries = list(filter(description.is_in_main_table, description.measurements))
    if not entries:
        return table
    table = _with_ids(table, description.patient)
    keys = [
        *columns_of(description.time),
        *columns_of(description.film),
        *(key for each in entries for key in each.key),
    ]
    cases = _cases_of(table, description, keys)
    first_lines = pd.Index(cases.unique()).sort_values()
    of_draws = [name for each in entries for name in filter(None, [each.name, each.value, *each.clock_columns])]
    drawn = {table.position(name, "measurements") for name in of_draws}
    is_draw = table.cells.loc[cases.index, list(drawn)].ne("").any(axis=1).to_numpy()
    # What is true of the whole case stands on its first row, and on every other row that has its label.
    labels = [
        table.position(name, "column")
        for each in description.targets.values()
        for name in each.label_columns
        if table.has(name)
    ]
    has_label = table.cells.loc[cases.index, labels].ne("").any(axis=1).to_numpy()
    drawn |= {position for each in entries for position in measured_columns(table, each, description)}

    merged, varying = {}, {}
    for position, name in enumerate(table.header):
        cells = table.cells.loc[cases.index, position]
        filled = ~among(cells, BLANKS - {"none"}).to_numpy()
        firsts = filled.copy()
        firsts[filled] = ~cases[filled].duplicated().to_numpy()
        own = cells[firsts].set_axis(cases[firsts]).reindex(first_lines)
        merged[position] = own.fillna(table.cells.loc[first_lines, position])
        if fault := _variation(name, cells[filled], cases[filled]):
            varying[position] = fault
        is_patchy = (cases.index != cases) | (cases.isin(cases[has_label & ~filled]) & (position not in labels))
        if not are_strays((firsts & is_draw & is_patchy.to_numpy()).sum(), len(first_lines)):
            drawn.add(position)
    return replace(
        table,
        cells=pd.DataFrame(merged, first_lines, dtype=object),
        counts={**table.counts, "rows before each case's were merged": len(table.cells)},
        draws=table,
        varying=varying,
        drawn=frozenset(drawn),
    )
