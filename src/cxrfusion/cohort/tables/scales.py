"""Bringing a column of numbers to one unit, or finding that it has two."""

import re

import numpy as np
import pandas as pd

from cxrfusion.cohort.tables.cells import per_cell
from cxrfusion.cohort.tables.declared import AS_WRITTEN, Declared, Trained
from cxrfusion.cohort.tables.faults import Fault, are_strays, place
from cxrfusion.cohort.tables.units import (
    AGE,
    SHARE,
    TEMPERATURE,
    UNUSUAL,
    Quantity,
    converted,
    kind_of,
    quantity_named,
    unit_named,
    units_in,
)

# The factors between common units, each with the widest spread of log values at which it is no coincidence. A very
# sick minority also lies apart from the rest, but seldom by just such a factor and with just the same spread.
_FACTORS = {10: 0.2, 100: 0.5, 1000: 2, 1_000_000: 2}
_APART = 2.5  # times the sum of the two clusters' standard deviations
_DIGITS = 10


def _by_value(values: pd.Series, quantity: Quantity) -> pd.Series:
    """For each value, the unit in whose range it lies, or ""."""
    conditions = [(values > 0) & values.between(*bounds) for bounds in quantity.ranges.values()]
    return pd.Series(np.select(conditions, list(quantity.ranges), ""), values.index)


def _in_two_ranges(values: pd.Series, quantity: Quantity) -> pd.Series | None:
    """Each value's unit, if those in the one range are, once converted, much like those in the other."""
    if len(quantity.ranges) < 2 or not all(values.between(*bounds).any() for bounds in quantity.ranges.values()):
        return None
    units, (first, second) = _by_value(values, quantity), quantity.ranges
    low, high = (float(values[units == unit].median()) for unit in (first, second))
    is_like = abs(np.log((converted(low, first, second, quantity) or np.nan) / high)) < np.log(2)
    is_like = is_like and 2 * values[units == first].quantile(0.9) < values[units == second].quantile(0.1)
    if quantity is TEMPERATURE:
        is_like = 34 < low < 42 and 93 < high < 107
    return units if is_like and (units != "").sum() > 0.9 * (values > 0).sum() else None


def _in_two_clusters(values: pd.Series) -> pd.Series | None:
    """Which values are the larger, if there are two clusters of one shape, a round factor apart."""
    logs = np.sort(np.log(values[values > 0].to_numpy()))
    if len(logs) < 8 or logs[-1] - logs[0] < np.log(min(_FACTORS)):
        return None
    below = np.arange(1, len(logs))
    cut = int(np.argmax(np.cumsum(logs - logs.mean())[:-1] ** 2 / (below * below[::-1]))) + 1  # Otsu's threshold
    low, high = logs[:cut], logs[cut:]
    distance, spreads = high.mean() - low.mean(), sorted([low.std(), high.std()])
    if distance < _APART * sum(spreads) or min(len(np.unique(low)), len(np.unique(high))) < 3:
        return None
    fewest = min(len(low), len(high))
    slack = max(0.1, spreads[1] * max(0.4, 2.5 / np.sqrt(fewest)))
    is_round = any(abs(distance - np.log(each)) < slack and spreads[1] < most for each, most in _FACTORS.items())
    is_twin = spreads[1] < spreads[0] * (1.4 + 3 / np.sqrt(fewest))
    return values > np.exp((low[-1] + high[0]) / 2) if is_round and is_twin else None


def _two(cells: pd.Series, odd: pd.Series, usual: pd.Series, unit: str | None) -> Fault:
    """`unit` is one that would settle the column, if there is such."""
    name, other = str(cells.name), cells[usual].iloc[0]
    fix = "Give the column one unit, or name it" if unit else "They cannot be converted safely. Correct the table"
    return Fault(
        f"{place(cells, odd)} seems to be in another unit than '{other}', like {odd.sum()} cell(s) in all. {fix}; "
        f"if the values are right as they are, its unit is {AS_WRITTEN} (predict: --same-units '{name}').",
        {"units": {name: unit or AS_WRITTEN}},
    )


def _to_unit(
    cells: pd.Series, values: pd.Series, units: pd.Series, unit: str, quantity: Quantity | None
) -> tuple[pd.Series, Fault | None]:
    """A few values whose unit cannot be converted become missing."""
    values, fault = values.copy(), None
    for old in set(units.unique()) - {"", unit}:
        own = units == old
        new = converted(values[own], old, unit, quantity)
        values[own] = np.nan if new is None else new.round(_DIGITS)
        if new is None and not are_strays(own.sum(), len(values)):
            fault = Fault(
                f"{place(cells, own)} cannot be converted to {unit}. Correct the table, or list such cells under "
                f"'values'. If it is the same unit by another name, the column's unit is {AS_WRITTEN}.",
                {"units": {str(cells.name): AS_WRITTEN}},
            )
    return values, fault


def _as_named(cells: pd.Series, values: pd.Series, units: pd.Series) -> tuple[pd.Series, Fault | None]:
    """For a column whose unit nobody has stated: the cells that name one must agree with the rest."""
    counts, bare = units.value_counts(), units == ""
    named, odd = counts.drop("", errors="ignore"), pd.Series(False, values.index)
    for position, unit in enumerate(named.index):
        if bare.any():
            own = values[units == unit]
            low, high = values[bare].quantile([0.02, 0.98] if len(own) < 5 else [0.1, 0.9])
            slack = 1.5 if len(own) >= 5 else 3
            is_like = min(low, low / slack) <= own.median() <= max(high, high * slack)
            is_unusual = unit in UNUSUAL or cells[own.index].str.fullmatch(r"[\d.,]+ ?[kK]").all()
            odd |= (units == unit) & (not is_like or (is_unusual and len(own) < bare.sum()))
        odd |= (units == unit) & (position > 0)
    if are_strays(odd.sum(), len(values)) and len(values) >= 5:
        return values.mask(odd), None
    if not odd.any():
        return values, None
    usual = ~odd if not odd.all() else ~(odd := units == named.index[-1])
    stated = next((unit for unit in units[usual].unique() if unit), "THE UNIT OF THE BARE NUMBERS")
    return values, _two(cells, odd, usual, stated)


def _units_by_size(values: pd.Series, quantity: Quantity, unit: str, trained: Trained | None) -> pd.Series:
    """For a column whose unit is declared: the other unit, for the values that are surely in it, and else "".

    Those lie in the other's range, far from the training values or from the column's other cluster.
    """
    found = _by_value(values, quantity)
    other = found.where((found != "") & (found != unit), "")
    if quantity is TEMPERATURE or (quantity is SHARE and not (found == unit).any()):
        return other
    usual = trained.quantiles if trained else None
    if not usual and _in_two_ranges(values, quantity) is not None:
        usual = values[found == unit].quantile([0.02, 0.98]).tolist()
    return other.where(~values.between(usual[0] / 2, usual[-1] * 2), "") if usual else other.str[:0]


def _two_among_bare(
    cells: pd.Series, values: pd.Series, quantity: Quantity, declared: str | None
) -> tuple[pd.Series, Fault | None]:
    """Two units that show in the numbers alone."""
    if (found := _in_two_ranges(values, quantity)) is not None:
        main = found[found != ""].mode()[0]
        odd = (found != "") & (found != main)
        if are_strays(odd.sum(), len(values)):
            return values.mask(odd & quantity.is_clear), None
        return values, _two(cells, odd, found == main, main if quantity.is_clear and main != declared else None)
    if (larger := _in_two_clusters(values)) is None:
        return values, None
    smaller = ~larger & (values > 0)
    is_share = values[smaller].max() <= 1 < values.max() <= 100
    if is_share and declared in SHARE.ranges:
        return _to_unit(cells, values, _by_value(values, SHARE).mask(smaller, "fraction"), str(declared), SHARE)
    odd, usual = (larger, smaller) if larger.sum() < smaller.sum() else (smaller, larger)
    return values, None if are_strays(odd.sum(), len(values)) else _two(cells, odd, usual, "%" if is_share else None)


def age_unit(heading: str) -> str:
    return next((unit for unit in units_in(heading) if kind_of(unit) == "time"), "years")


def _without_flags(units: pd.Series, others: list[str]) -> pd.Series:
    """A lone H or L is a flag, unless the column has `others` or cells that are times or volumes."""
    kinds = set(map(kind_of, [*others, *units.unique()]))
    meant = {"h?": "hours" * ("time" in kinds), "l?": "l" * ("volume" in kinds)}
    return per_cell(units, lambda unit: meant.get(unit, unit))


def _implied(units: pd.Series, heading: str, quantity: Quantity | None, trained: Trained | None) -> str | None:
    """The unit that cells are converted to where none is declared: training's, or else the header's."""
    if trained and trained.unit:
        return trained.unit
    stated, written = units_in(heading), set(units.unique()) - {""}
    if trained and trained.quantiles and quantity and quantity.is_clear:
        stated += list(filter(None, _by_value(pd.Series([np.median(trained.quantiles)]), quantity)))
    return next((unit for unit in stated if any(converted(1.0, each, unit, quantity) for each in written)), None)


def in_one_unit(
    cells: pd.Series, values: pd.Series, units: pd.Series, declared: Declared, trained: Trained | None
) -> tuple[pd.Series, str | None, Fault | None]:
    """The values, with a few stray ones made missing, and their unit if that is known. All must be numbers."""
    if declared.unit == AS_WRITTEN:
        return values, None, None
    heading, own = declared.heading or str(cells.name), unit_named(declared.unit) if declared.unit else None
    units = _without_flags(units, [own or "", *units_in(heading), (trained and trained.unit) or ""])
    quantity = quantity_named(str(cells.name)) or (TEMPERATURE if own in TEMPERATURE.ranges else None)
    unit, is_written, fault = own or _implied(units, heading, quantity, trained), (units != "").any(), None
    if is_written and (quantity is AGE or all(re.fullmatch(r"\d{3}[YMWD]", cell) for cell in cells)):
        # `45M` may be a man.
        is_months = (units == "m") & ((values <= 24) | cells.str.startswith("0"))
        units, unit = units.mask(is_months, "months"), unit or age_unit(heading)
    elif own and quantity and quantity.is_clear and own in quantity.ranges:
        units = units.mask(units == "", _units_by_size(values, quantity, own, trained))
    if unit:
        values, fault = _to_unit(cells, values, units, unit, quantity)
    elif is_written:
        # Nothing says what the model's bare numbers were in, and these units are seldom it.
        values = values.mask(units.isin(UNUSUAL) & bool(trained and trained.unit == ""))
        values, fault = _as_named(cells, values, units)
        unit = units[(units != "") & values.notna()].mode().get(0)
    if not fault:
        values, fault = _two_among_bare(cells, values, quantity or TEMPERATURE, own)
    return values, unit, fault
