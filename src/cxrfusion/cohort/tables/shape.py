"""Tables that hold a case's values somewhere other than on its one row."""

import re

import pandas as pd

from cxrfusion.cohort.tables.declared import AS_WRITTEN
from cxrfusion.cohort.tables.faults import place
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.tables.units import units_in
from cxrfusion.cohort.text import fold, words_of
from cxrfusion.pipeline.documents import quoted
from cxrfusion.pipeline.errors import InputError

_SAMPLE = 5000  # rows
VALUE = r"^(lab |test |num(eric)? )?(val(ue)?|result|valuenum|wert|结果)( value| num(eric)?)?$"
TEST = r"test|item|param|analyte|component|variable|measure|^(name|code)$|\blab\b|项目"
_UNIT = r"^(value|result|lab|test)? ?(uom|units?|einheit|单位)( of measure\w*)?$"
_DESCRIBE = "describe them under 'measurements', which summarises them for each case."


def unit_column(table: Table) -> str | None:
    """The column of a long table that gives each value's unit. A unit of the hospital is none."""
    named = (at for at, name in enumerate(table.header) if re.search(_UNIT, words_of(name)))
    return next((table.header[at] for at in named if any(map(units_in, table.cells[at].iloc[:_SAMPLE].unique()))), None)


def require_wide(table: Table, patients: pd.Series, numbers: pd.DataFrame, labels: set[str]) -> None:
    """Stop if a feature holds the values of several tests. That takes two of three signs: a name such as `value`,
    another column with a name such as `test`, and values that differ mostly by that column.
    `labels` has the folded names of the targets' columns."""
    numbers = numbers.iloc[:_SAMPLE]
    own = patients[numbers.index]
    if numbers.empty or own.duplicated(keep=False).mean() < 0.5:
        return
    is_value = pd.Series({name: bool(re.search(VALUE, words_of(name))) for name in numbers}, dtype=int)
    ranks = numbers.rank()
    for position, name in enumerate(table.header):
        is_test = bool(re.search(TEST, words_of(name)))
        if name in numbers or fold(name) in labels or not (is_test or is_value.any()):
            continue
        tests = table.cells.loc[numbers.index, position].rename(name)
        if tests.nunique() > len(tests) / 4 or (tests.groupby(own).transform("nunique") > 1).mean() <= 0.5:
            continue
        is_test = is_test and (tests.nunique() > 2 or is_value.any())  # not a test's result beside its Ct value
        explained = ranks.groupby(tests).transform("mean").where(ranks.notna()).var() / ranks.var()
        for values in numbers.columns[is_value + is_test + (explained > 0.6) >= 2]:
            raise InputError(
                f"{table.path} is a long table: {place(tests, tests != '')} says which test '{values}' is of, so "
                f"that column mixes several tests, and each would count as a case. Take them out of the "
                f"features, and {_DESCRIBE} If it is one "
                f"measurement, add `units: {{{quoted(values)}: {AS_WRITTEN}}}` to the cohort's description."
            )


def why_empty(table: Table, name: str) -> str:
    """For a feature that no case has a value in."""
    if not table.has(name):
        return "No case's film has that attribute. Take it out of the features."
    cells = table.column(name, "features")
    if (filled := cells != "").any():
        return (
            f"Its only entries, such as {place(cells, filled)}, are no values or are on rows that are no cases. If "
            f"the table has several rows for a case, as with REDCap's repeating forms, take such columns out "
            f"of the features and {_DESCRIBE}"
        )
    if table.path.suffix.lower().startswith(".xls"):
        return (
            "If it holds formulas, the file lacks their results: open it in Excel and save it. Otherwise take it out."
        )
    return "Take it out of the features."
