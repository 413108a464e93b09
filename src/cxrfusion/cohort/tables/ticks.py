"""Columns of ticks, in which a blank means "no" and so is a level of its own, never a hole to fill."""

from collections.abc import Sequence

import pandas as pd

from cxrfusion.cohort.tables.levels import NEGATIVE, NO, POSITIVE, YES, same_as
from cxrfusion.cohort.text import BLANKS

TICKED = YES | POSITIVE | {"x", "present", "detected", "checked", "✓", "✔"}
UNTICKED = NO | NEGATIVE | {"absent", "not detected", "not_detected", "unchecked"}
R_BLANK = "na"  # how R writes a blank. Outside ticks it stays a category, since it is also a country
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
    counts = cells.value_counts().drop(R_BLANK, errors="ignore")
    blanks = len(cells) - counts.sum()
    is_flag = set(counts.index) <= {0, 1} or (len(counts) == 1 and counts.sum() >= _FEWEST_ALIKE)
    if not (cells.dtype == object or is_flag):
        return False
    levels = as_levels(counts.index.to_series())
    ticked = levels.isin(TICKED) | ((counts >= _NEARLY_ALL * counts.sum()) & ~levels.isin(UNTICKED))
    ticks, others = counts[ticked].sum(), counts[~ticked]
    return bool(ticks and len(others) <= _MOST_OTHER_LEVELS and others.sum() < min(blanks, max(ticks, blanks / 10)))


def _hardly_a_no(levels: pd.Series) -> bool:
    return levels.isin(UNTICKED).sum() < max(_FEWEST_ALIKE, (levels != "").sum() / 5)


def blank_is_no(cells: pd.Series) -> bool:
    """Whether a column is ticks with hardly a written no. With more of those, a blank may be a test not ordered."""
    return is_ticks(cells) and _hardly_a_no(as_levels(cells))


def with_blank_levels(table: pd.DataFrame, blank: str = "") -> pd.DataFrame:
    """The table with each column of ticks as a category, in which a blank is called `blank`."""
    ticks = {name: as_levels(cells).replace("", blank) for name, cells in table.items() if is_ticks(cells)}
    return pd.DataFrame(dict(table.items()) | ticks, table.index)


def tick_levels(cells: pd.Series) -> pd.Series:
    """A column of ticks as text, in which whatever means the same as a blank is one."""
    levels = as_levels(cells)
    return levels.mask(levels.isin(BLANKS | UNTICKED if _hardly_a_no(levels) else {R_BLANK}), "")


def respelt(cells: pd.Series, known: Sequence[str]) -> pd.Series:
    """A category as text, in the `known` levels' spellings. Among ticks, any word for yes or no becomes theirs."""
    levels = as_levels(cells)
    same = same_as(levels.unique(), known)
    if "" in known:
        same |= dict.fromkeys(BLANKS | UNTICKED, "")
        same |= {word: level for words in (TICKED, UNTICKED) for level in known if level in words for word in words}
    return levels.map(same | dict(zip(known, known, strict=True))).fillna(levels)
