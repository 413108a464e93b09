"""A column in aggregate: a cell of Table 1, and what a model keeps of its training patients."""

import math
from typing import Self

import numpy as np
import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.ledger import MIN_SHARED
from cxrfusion.cohort.tables.ticks import respelt, with_blank_levels
from cxrfusion.pipeline.arrays import Bools, Ints
from cxrfusion.pipeline.records import Number, Record

RARE = "(rarer values)"
_SKEWED = 1  # Fisher's skewness


def decimals(spread: float) -> int:
    """As many as give a spread three significant figures."""
    return max(2 - math.floor(math.log10(spread)), 0) if spread > 0 else 2


def pool_rare(column: pd.Series) -> pd.Series:
    """Values that few patients share are merged, so that none of them can be recognised."""
    return column.mask(column.map(column.value_counts()) < MIN_SHARED, RARE)


def one_case_each(cases: Cases, rows: Ints | Bools) -> Ints:
    """Among these cases, each patient's first."""
    frame = cases.frame.iloc[rows].sort_values("time", kind="stable")
    return np.sort(frame.index[~frame["group"].duplicated()])


def with_age_and_sex(cases: Cases, table: pd.DataFrame) -> pd.DataFrame:
    """They describe the patients even where they are no features."""
    person = cases.frame[["age", "sex"]].dropna(axis=1, how="all")
    known = [key for key in person if key in table or any(cells.equals(person[key]) for _, cells in table.items())]
    return pd.concat([person.drop(columns=known), table.set_axis(range(len(table)))], axis=1)


class Profile(Record):
    """A category has `levels`, with "" for a blank among ticks. A number has the rest, given enough values."""

    values: int
    missing: Number  # a share
    levels: dict[str, int] | None = None
    mean: Number = math.nan
    spread: Number = math.nan  # the standard deviation
    quartiles: list[float] | None = None
    is_skewed: bool = False

    @classmethod
    def of(cls, cells: pd.Series) -> Self:
        about = {"values": cells.count(), "missing": cells.isna().mean()}
        if cells.dtype == object:
            return cls(**about, levels=cells.value_counts().to_dict())
        if cells.count() < MIN_SHARED:
            return cls(**about)
        quartiles, is_skewed = cells.quantile([0.25, 0.5, 0.75]).tolist(), abs(cells.skew()) > _SKEWED
        return cls(**about, mean=cells.mean(), spread=cells.std(), quartiles=quartiles, is_skewed=is_skewed)

    def among(self, cells: pd.Series) -> "Profile":
        """The same column in other patients, by this one's levels."""
        if self.levels is None:
            return Profile.of(pd.to_numeric(cells, errors="coerce"))
        levels = respelt(cells, list(self.levels))
        return Profile.of(levels.where(levels.isin(self.levels), RARE).where((levels != "") | ("" in self.levels)))

    def difference(self, other: "Profile") -> float:
        """The absolute standardised difference: of the means, or Yang and Dalton's of a category's shares."""
        if self.levels is None or other.levels is None:
            spread = math.hypot(self.spread, other.spread) / math.sqrt(2)
            return abs(self.mean - other.mean) / spread if spread else math.nan
        if not (self.values and other.values):
            return math.nan
        counts = pd.DataFrame([self.levels, other.levels]).fillna(0).to_numpy()
        first, second = (counts / counts.sum(axis=1, keepdims=True))[:, 1:]
        covariance = (np.diag(first + second) - np.outer(first, first) - np.outer(second, second)) / 2
        if np.linalg.matrix_rank(covariance) < len(first):  # the two share no level
            return math.nan
        return math.sqrt((first - second) @ np.linalg.solve(covariance, first - second))


def described(table: pd.DataFrame) -> pd.DataFrame:
    """The table as its profiles count it."""
    columns = with_blank_levels(table).items()
    return pd.DataFrame(
        {name: pool_rare(cells) if cells.dtype == object else cells for name, cells in columns}, table.index
    )
