"""A regression that can be printed. Its numbers are rounded in the model, so what is printed is what predicts."""

from typing import Literal

import numpy as np
import pandas as pd

from cxrfusion.cohort.tables.ticks import respelt
from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.records import Number, Record
from cxrfusion.prepare.coding import Column


class Term(Record):
    """`value` is the number held between `low` and `high`, with `fill` for a blank, and `log` its natural logarithm.
    `blank` and `level` are 1 for a blank number and for that level of a category, and otherwise 0."""

    column: Column
    kind: Literal["value", "log", "blank", "level"]
    level: str = ""
    low: float = 0
    high: float = 0
    fill: float = 0

    def of(self, cells: pd.Series) -> Floats:
        if self.column.levels:
            return (respelt(cells, self.column.levels) == self.level).to_numpy(float)
        values = cells.to_numpy(float)
        if self.kind == "blank":
            return np.isnan(values).astype(float)
        held = np.where(np.isnan(values), self.fill, values).clip(self.low, self.high)
        return np.log(held) if self.kind == "log" else held


def term_values(terms: list[Term], table: pd.DataFrame, kind: type = float) -> Floats:
    """(cases, terms)."""
    values: Floats = np.empty((len(table), len(terms)), kind, order="F")
    for position, term in enumerate(terms):
        values[:, position] = term.of(table[term.column.name])
    return values


class Contrast(Record):
    """What one entry does to the odds, against another. The lists are by leaf, each against the first."""

    column: str
    entry: str
    against: str
    log_odds: list[Number]
    error: list[Number]


class Equation(Record):
    """A leaf's log odds against the first are its intercept, and each term times its coefficient."""

    terms: list[Term]
    intercepts: list[float]  # by leaf
    coefficients: list[list[float]]  # by term, then by leaf
    usual: list[float]  # each term's mean among the training cases
    shrinkage: float
    contrasts: list[Contrast]

    @property
    def columns(self) -> list[Column]:
        return list({term.column.name: term.column for term in self.terms}.values())

    @property
    def slopes(self) -> Floats:
        return np.reshape(self.coefficients, (len(self.terms), len(self.intercepts)))

    def log_odds(self, table: pd.DataFrame) -> Floats:
        return self.intercepts + term_values(self.terms, table) @ self.slopes
