"""A typed table as one matrix of floats, by what the training patients showed."""

from itertools import compress

import numpy as np
import pandas as pd

from cxrfusion.cohort.tables.ticks import is_ticks, respelt, tick_levels
from cxrfusion.pipeline.arrays import Bools, Floats
from cxrfusion.pipeline.documents import Section

MOST_LEVELS = 64
_USUAL = 0.02  # of the training rows


class Column(Section):
    name: str
    levels: list[str] | None  # None for a number; "" is the level of a blank in a column of ticks


class Coding(Section):
    """A category becomes its level's position. A level that training never saw is missing."""

    columns: list[Column]
    blank_rows: bool = False  # whether a row of blanks says that nothing was ticked, and not that nothing is known

    @classmethod
    def fit(cls, table: pd.DataFrame) -> "Coding":
        """Columns that are empty or constant among these patients are left out."""
        columns = []
        for name, cells in table.items():
            cells = tick_levels(cells) if is_ticks(cells) else cells
            if cells.dtype != object:
                columns += [Column(name=name, levels=None)] if cells.nunique() > 1 else []
                continue
            levels = sorted(cells.value_counts().index[:MOST_LEVELS])
            columns += [Column(name=name, levels=levels)] if len(levels) > 1 else []
        ticks = ["" in (column.levels or ()) for column in columns]
        blank = table[[column.name for column in columns]].isna().all(axis=1)
        return cls(columns=columns, blank_rows=any(ticks) and (all(ticks) or bool(blank.mean() >= _USUAL)))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def level_counts(self) -> list[int]:
        """For each column, its number of levels; 0 for a number."""
        return [len(column.levels or ()) for column in self.columns]

    @property
    def numeric(self) -> Bools:
        return np.array([column.levels is None for column in self.columns], bool)

    def encode(self, table: pd.DataFrame) -> Floats:
        """(cases, columns), NaN where a value is missing."""
        matrix = np.empty((len(table), len(self.columns)), np.float32)
        matrix[:, self.numeric] = table[list(compress(self.names, self.numeric))].to_numpy(np.float32)
        for index, column in enumerate(self.columns):
            if column.levels:
                codes = pd.Index(column.levels).get_indexer(respelt(table[column.name], column.levels))
                matrix[:, index] = np.where(codes < 0, np.nan, codes)
        return matrix

    def expand(self, matrix: Floats) -> tuple[Floats, list[int]]:
        """Give each level of a category a 0/1 column (one in all, for two levels), and say whose each is."""
        counts = np.array(self.level_counts, int)
        owners = np.repeat(np.arange(len(counts)), np.where(counts > 2, counts, 1))
        expanded, is_level = matrix[:, owners], counts[owners] > 2
        expanded[:, is_level] = (
            expanded[:, is_level] == (np.arange(len(owners)) - np.searchsorted(owners, owners))[is_level]
        )
        return np.ascontiguousarray(expanded), owners.tolist()
