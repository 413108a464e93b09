"""One test's cells as numbers in one unit. A long table's own column may give each value's."""

from dataclasses import replace

import pandas as pd

from cxrfusion.cohort.tables.cells import per_cell
from cxrfusion.cohort.tables.declared import Declared, Trained
from cxrfusion.cohort.tables.faults import FEWEST_TO_JUDGE
from cxrfusion.cohort.tables.numbers import Numbers
from cxrfusion.cohort.tables.units import converted, quantity_named, unit_named
from cxrfusion.cohort.tables.values import Measured, measured
from cxrfusion.cohort.text import BLANKS, fold
from cxrfusion.cohort.timed.known import Test

_ALIKE = 1.2  # medians within this factor of each other are on one scale


def read_test(
    numbers: Numbers, stated: pd.Series, declared: Declared, known: Test | None, is_same_unit: bool
) -> tuple[Measured, list[str]]:
    """Also returns the other names of its unit, as when a laboratory writes an MCHC in % and then in g/dL.

    Among hundreds of tests, a unit that only a few values have stops nothing: they are converted, or else missing.
    """
    own = per_cell(stated, lambda cell: "" if fold(cell) in BLANKS else unit_named(cell))
    units = numbers.units.where(numbers.units != "", own) if stated.any() else numbers.units
    named = (
        numbers.values[own != ""]
        .groupby(own)
        .agg(["count", "median"])
        .sort_values("count", ascending=False, kind="stable")
    )
    aliases, rare = known.unit_aliases if known else [], 0
    if len(named) > 1 and not (known or declared.unit):
        main, quantity = named.index[0], quantity_named(str(numbers.cells.name))
        others = named.iloc[1:].loc[lambda rows: [converted(1.0, unit, main, quantity) is None for unit in rows.index]]
        is_alike = (others["median"] / named.at[main, "median"]).between(1 / _ALIKE, _ALIKE)
        aliases = others.index[is_alike & (others["count"] >= FEWEST_TO_JUDGE)].tolist()
        declared, rare = replace(declared, unit=main), others["count"].drop(aliases).sum()
    units = units.mask(units.isin(aliases), known.unit if known else declared.unit)
    trained = Trained(known.quantiles, known.unit, is_same_unit) if known else None
    found = measured(replace(numbers, units=units), declared, trained)
    if 0 < rare < FEWEST_TO_JUDGE:
        found = replace(found, faults=[fault for fault in found.faults if "units" not in fault.remedy])
    return found, aliases
