"""One test's cells as numbers in one unit. A long table's own column may give each value's."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from cxrfusion.cohort.tables.cells import per_cell
from cxrfusion.cohort.tables.declared import Declared, Trained
from cxrfusion.cohort.tables.faults import FEWEST_TO_JUDGE
from cxrfusion.cohort.tables.numbers import Numbers
from cxrfusion.cohort.tables.units import converted, quantity_named, unit_named
from cxrfusion.cohort.tables.values import STRAY, Measured, measured
from cxrfusion.cohort.text import BLANKS, fold
from cxrfusion.cohort.timed.known import Test

_ALIKE = 1.2  # medians within this factor of each other are on one scale


def _other_units(values: pd.Series, units: pd.Series) -> tuple[str | None, dict[str, bool]]:
    """Of a test with several units: the commonest, and those that cannot be converted to it yet stop nothing."""
    named = (
        values[units != ""].groupby(units).agg(["count", "median"]).sort_values("count", ascending=False, kind="stable")
    )
    if len(named) < 2:
        return None, {}
    main, quantity, others = named.index[0], quantity_named(str(values.name)), {}
    for unit, count, median in named.iloc[1:].itertuples():
        is_alike = 1 / _ALIKE <= median / (named.at[main, "median"] or np.nan) <= _ALIKE
        if converted(1.0, unit, main, quantity) is None and (is_alike or count < FEWEST_TO_JUDGE):
            others[unit] = count >= FEWEST_TO_JUDGE
    return main, others


def read_test(
    numbers: Numbers, stated: pd.Series, declared: Declared, known: Test | None, is_same_unit: bool
) -> tuple[Measured, dict[str, bool]]:
    """Also returns what `Test.other_units` keeps."""
    own = per_cell(stated, lambda cell: "" if fold(cell) in BLANKS else unit_named(cell))
    main, others = (known.unit, known.other_units) if known else (None, {})
    if not (known or declared.unit):
        main, others = _other_units(numbers.values, own)
        declared = replace(declared, unit=main)
    units = numbers.units.where(numbers.units != "", own)
    units = units.mask(units.isin([unit for unit in others if others[unit]]), main)
    kept = ~units.isin(others)
    usable = Numbers(numbers.cells[kept], numbers.values[kept], units[kept], numbers.is_bound[kept], numbers.fault)
    found = measured(usable, declared, Trained(known.quantiles, known.unit, is_same_unit) if known else None)
    counts = found.counts + Counter({STRAY: int(numbers.values[~kept].count())})
    return replace(found, values=found.values.reindex(kept.index), counts=counts), others
