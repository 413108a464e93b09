"""Columns of ticks, in which a blank means "no" and so is a level of its own, never a hole to fill."""

import pandas as pd

_YES = {"1", "y", "yes", "true", "x", "+", "pos", "positive", "present", "detected", "checked", "✓", "✔"}
NO = {"0", "n", "no", "false", "-", "neg", "negative", "absent", "not detected", "not_detected", "unchecked"}
_NEARLY_ALL = 0.8
_MOST_OTHER_LEVELS = 3
_FEWEST_ALIKE = 5  # a number that fewer patients have is a rare measurement


def as_levels(cells: pd.Series) -> pd.Series:
    """A column as text, with "" for a blank."""
    text = cells if cells.dtype == object else cells.map("{:g}".format)
    return text.astype(object).where(cells.notna(), "")


def is_ticks(cells: pd.Series) -> bool:
    """Whether a column has ticks and blanks, and too few other entries for those to be its way of saying no.

    A tick is a word for yes or, in any language, the value that nearly all the filled cells have.
    """
    blanks, counts = cells.isna().sum(), cells.value_counts()
    is_flag = set(counts.index) <= {0, 1} or (len(counts) == 1 and counts.sum() >= _FEWEST_ALIKE)
    if not (cells.dtype == object or is_flag):
        return False
    levels = as_levels(counts.index.to_series())
    ticked = levels.isin(_YES) | ((counts >= _NEARLY_ALL * counts.sum()) & ~levels.isin(NO))
    ticks, others = counts[ticked].sum(), counts[~ticked]
    return bool(ticks and len(others) <= _MOST_OTHER_LEVELS and others.sum() < min(blanks, max(ticks, blanks / 10)))


def with_blank_levels(table: pd.DataFrame, blank: str = "") -> pd.DataFrame:
    """The table with each column of ticks as a category, in which a blank is called `blank`."""
    ticks = {name: as_levels(cells).replace("", blank) for name, cells in table.items() if is_ticks(cells)}
    return pd.DataFrame(dict(table.items()) | ticks, table.index)
