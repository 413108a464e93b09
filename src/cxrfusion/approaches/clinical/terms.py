"""The terms that a column offers, and the entries that its odds ratios compare. No label is used."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cxrfusion.cohort.ledger import MIN_SHARED
from cxrfusion.cohort.profile import decimals
from cxrfusion.cohort.tables.ticks import respelt
from cxrfusion.models.equation import Term
from cxrfusion.models.reasons import as_shown
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.prepare.coding import Column

_KNOTS = (0.15, 0.5, 0.85)
_TAIL = 0.01
_WORTH_A_LOG = 4  # the highest value over the lowest


def _quantiles(cells: pd.Series, shares: list[float]) -> list[float]:
    """Rounded, and none so far out that it would be one patient's own value."""
    values = cells.dropna().to_numpy()
    least = min(MIN_SHARED / len(values), 0.5)
    is_rare = np.ptp(np.quantile(values, [_TAIL, 1 - _TAIL])) == 0  # such as a drug that is written as 0 and 1
    tail = least if is_rare else max(_TAIL, least)
    low, high, *found = np.quantile(values, np.clip([0, 1, *shares], tail, 1 - tail), method="nearest")
    return [round(float(each), decimals(min(high - low, abs(each)) or high - low)) for each in found]


def offered(column: Column, cells: pd.Series, groups: Ints, curves: bool) -> Iterator[tuple[Term, bool]]:
    """Each term, and whether it is a curve."""

    def is_shared(has: pd.Series) -> bool:
        return min(len(np.unique(groups[side])) for side in (has.to_numpy(), ~has.to_numpy())) >= MIN_SHARED

    if column.levels:
        levels = respelt(cells, column.levels)
        counts = levels.value_counts()
        # Among ticks, a blank has several spellings, which a spreadsheet would not know. It is never a term.
        usable = counts.drop("", errors="ignore") if "" in column.levels else counts.iloc[int(len(counts) == 2) :]
        yield from (
            (Term(column=column, kind="level", level=each), False) for each in usable.index if is_shared(levels == each)
        )
        return
    if is_shared(cells.isna()):
        yield Term(column=column, kind="blank"), False
    low, high, fill, *knots = _quantiles(cells, [0, 1, 0.5, *_KNOTS])
    if low == high:
        return
    line = Term(column=column, kind="value", low=low, high=high, fill=fill)
    yield line, False
    if curves and low > 0 and high / low >= _WORTH_A_LOG and cells.nunique() > 2:
        yield line.model_copy(update={"kind": "log"}), True
    for knot in sorted({knot for knot in knots if low < knot < high and curves}):
        yield from ((line.model_copy(update={end: knot}), True) for end in ("low", "high"))


def compared(terms: list[Term], table: pd.DataFrame) -> Iterator[tuple[str, str, str, Floats]]:
    """For each odds ratio: its column, its two entries in words, and how much each of the terms differs between them.

    A number's 10th and 90th centiles are held against its median, which shows a curve as it is.
    """
    for name in dict.fromkeys(term.column.name for term in terms):
        own = [term for term in terms if term.column.name == name]
        if levels := own[0].column.levels:
            others = respelt(table[name], levels).value_counts().drop([term.level for term in own])
            against = others.index[0] or "blank" if len(others) == 1 and others.iloc[0] >= MIN_SHARED else "any other"
            for term in own:
                yield name, term.level or "blank", against, np.array([each is term for each in terms], float)
            continue
        lowest, low, middle, high, highest = _quantiles(table[name], [0, 0.1, 0.5, 0.9, 1])
        for entry in (low if low < middle else lowest, high if high > middle else highest, np.nan):
            pair = pd.Series([entry, middle])
            change = np.array([-np.diff(term.of(pair))[0] if term in own else 0 for term in terms])
            if change.any():
                yield name, as_shown(entry), as_shown(middle), change
