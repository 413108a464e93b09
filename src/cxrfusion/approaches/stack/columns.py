"""The table as its members see it, and the linear one among them."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from cxrfusion.approaches.stack import Settings
from cxrfusion.approaches.stack.members import Lesson, Linear, Member
from cxrfusion.models.inputs import Inputs
from cxrfusion.models.reasons import TREND
from cxrfusion.pipeline.arrays import Bools, Floats, Ints
from cxrfusion.prepare.coding import Coding

_QUANTILES = np.linspace(0.01, 0.99, 50)


class TableMember(Member):
    modality = "table"

    def __init__(self, settings: Settings, coding: Coding) -> None:
        super().__init__(settings)
        self._coding = coding

    def present(self, inputs: Inputs) -> Bools:
        assert inputs.table is not None
        return inputs.table[self._coding.names].notna().to_numpy().any(axis=1) | self._coding.blank_rows

    def matrix(self, inputs: Inputs) -> Floats:
        """A column for each number, level and trend, with NaN where the table has a hole."""
        coded = self._coding.encode(inputs.table)
        expanded, owners = self._coding.expand(coded)
        first, last = self._trends
        return np.hstack([np.where(np.isnan(coded[:, owners]), np.nan, expanded), coded[:, last] - coded[:, first]])

    @cached_property
    def _trends(self) -> Ints:
        """(2, tests): the positions of each timed test's first and last value. Trees cannot subtract them."""
        numbers = {each.name: at for at, each in enumerate(self._coding.columns) if each.levels is None}
        tests = [name.removesuffix(" first") for name in numbers if self.settings.trends and name.endswith(" first")]
        pairs = [(numbers[f"{test} first"], numbers[f"{test} last"]) for test in tests if f"{test} last" in numbers]
        return np.array(pairs, int).reshape(-1, 2).T

    @cached_property
    def _owners(self) -> Ints:
        """For each column of the matrix, its position among the table's columns followed by the trends."""
        count = len(self._coding.columns)
        return np.append(self._coding.expand(np.empty((0, count)))[1], count + np.arange(self._trends.shape[1]))

    def _by_name(self, parts: Floats) -> dict[str, Floats]:
        """From (the matrix's columns, cases, leaves), summed by owner."""
        names = self._coding.names
        trends = [names[first].removesuffix(" first") + TREND for first in self._trends[0]]
        return {name: parts[self._owners == at].sum(axis=0) for at, name in enumerate([*names, *trends])}


class ScoredTable(TableMember):
    """Numbers become normal scores, which need neither a unit nor a rule for outliers.

    A hole counts as typical, and a further column says how much of its panel is missing. Categories are not scaled, so
    that a rare drug does not outweigh a lab.
    """

    def fit(self, matrix: Floats, lesson: Lesson) -> Floats:
        """The class that follows this one among the bases learns from the scores."""
        holes = np.isnan(matrix)
        numbers = np.flatnonzero([len(np.unique(each[~np.isnan(each)])) > 2 for each in matrix.T])
        quantiles = np.array([np.nanquantile(matrix[:, column], _QUANTILES) for column in numbers])
        # The tests of one panel are missing together, and count once.
        panels = np.unique(np.packbits(holes, axis=0), axis=1, return_inverse=True)[1].ravel()
        typical = np.nansum(matrix, axis=0) / np.maximum((~holes).sum(axis=0), 1)
        self.state = {"numbers": numbers, "quantiles": quantiles, "typical": typical}
        self.state["panels"] = np.where(holes.any(axis=0), panels, -1)
        return super().fit(self._scores(matrix), lesson)  # type: ignore[safe-super]

    @cached_property
    def _panels(self) -> Floats:
        """(columns, panels): each column's share in its panel."""
        panels = self.state.get("panels", np.full(len(self._owners), -1))  # a model from before 0.7.0 has none
        members = panels[:, None] == pd.unique(panels[panels >= 0])
        return members / members.sum(axis=0)

    def _by_name(self, parts: Floats) -> dict[str, Floats]:
        """From the columns of `_scores`. A panel's part is shared among its tests."""
        own, panels = np.split(parts, [len(self._panels)])
        return super()._by_name(own + np.tensordot(self._panels, panels, 1))

    def _scores(self, matrix: Floats) -> Floats:
        holes = np.isnan(matrix)
        values = np.where(holes, self.state["typical"], matrix)
        for column, (knots, scores) in self._curves.items():
            values[:, column] = np.where(holes[:, column], 0, np.interp(matrix[:, column], knots, scores))
        return np.hstack([values, holes @ self._panels])

    @cached_property
    def _curves(self) -> dict[int, tuple[Floats, Floats]]:
        """By column, its distinct quantiles and the normal score of each."""
        found, scores = {}, ndtri(_QUANTILES)
        for column, knots in zip(self.state["numbers"], self.state["quantiles"], strict=True):
            distinct, which = np.unique(knots, return_inverse=True)
            found[column] = distinct, np.bincount(which, scores) / np.bincount(which)
        return found


class LinearTable(ScoredTable, Linear):
    """Ridge regression."""

    standardised = False

    def _penalties(self) -> list[float]:
        return self.settings.table_penalties

    def evidence(self, matrix: Floats) -> Floats:
        return super().evidence(self._scores(matrix))

    def parts(self, matrix: Floats) -> dict[str, Floats]:
        scores = self._scores(matrix)
        return self._by_name(self._ridge.parts(scores, np.arange(scores.shape[1]), scores.shape[1]).swapaxes(0, 1))
