"""Tables that hold a case's values somewhere other than on its one row."""

import re

import pandas as pd

from cxrfusion.cohort.tables.faults import place
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.text import words_of
from cxrfusion.pipeline.errors import InputError

_SAMPLE = 5000  # rows
_VALUE = r"^(lab |test |num(eric)? )?(val(ue)?|result|valuenum|wert|结果)( value| num(eric)?)?$"
_TEST = r"test|item|param|analyte|component|variable|measure|label|name|code|\blab\b|项目"
ONE_ROW = "Reshape it to one row for each case, with a column for each of its measurements."


def naming_column(table: Table, patients: pd.Series, values: pd.Series) -> pd.Series | None:
    """The column that says which test each of these values is of, if the table has a row for each measurement."""
    lines = values.dropna().index[:_SAMPLE]
    own, ranks = patients[lines], values[lines].rank()
    if own.duplicated(keep=False).mean() < 0.5 or ranks.nunique() < 2:
        return None
    is_value = re.search(_VALUE, words_of(str(values.name)))
    for position, name in enumerate(table.header):
        tests = table.cells.loc[lines, position].rename(name)
        if name == values.name or not 2 <= tests.nunique() <= len(lines) / 4:
            continue
        explained = ranks.groupby(tests).transform("mean").var() / ranks.var()
        is_mixed = (tests.groupby(own).transform("nunique") > 1).mean() > 0.5
        evidence = bool(is_value) + bool(re.search(_TEST, words_of(name))) + (explained > 0.6)
        if is_mixed and evidence >= 2:
            return tests
    return None


def require_wide(table: Table, patients: pd.Series, numbers: pd.DataFrame) -> None:
    for _, values in numbers.items() if patients[numbers.index].duplicated().any() else ():
        if (tests := naming_column(table, patients, values)) is not None:
            raise InputError(
                f"{table.path} is a long table: {place(tests, tests != '')} says which test '{values.name}' is of, so "
                f"that column mixes several tests, and each would count as a case. {ONE_ROW}"
            )


def why_empty(table: Table, name: str) -> str:
    """For a feature that no case has a value in."""
    cells = table.column(name, "features")
    if (filled := cells != "").any():
        return (
            f"Its only entries, such as {place(cells, filled)}, are no values or are on rows that are no cases. If "
            f"the table has several rows for a case, as with REDCap's repeating forms: {ONE_ROW.lower()}"
        )
    if table.path.suffix.lower().startswith(".xls"):
        return (
            "If it holds formulas, the file lacks their results: open it in Excel and save it. Otherwise take it out."
        )
    return "Take it out of the features."
