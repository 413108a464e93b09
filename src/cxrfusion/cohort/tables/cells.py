"""Work on a column's cells, done once for each distinct one."""

from collections.abc import Callable, Collection
from typing import Any

import pandas as pd

from cxrfusion.cohort.text import fold_label


def per_cell(column: pd.Series, read: Callable[[str], Any], kind: type = object) -> pd.Series:
    codes, cells = pd.factorize(column)
    return pd.Series(pd.Series(list(map(read, cells)), dtype=kind).to_numpy()[codes], column.index, kind, column.name)


def among(column: pd.Series, folded: Collection[str]) -> pd.Series:
    """Which cells are one of these, once folded."""
    return per_cell(column, lambda cell: fold_label(cell) in folded, bool) if folded else column.isin(())
