"""The models that are stacked. Each gives (cases, leaves) evidence, which is near zero where it knows nothing."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import xgboost
from scipy.special import ndtri

from cxrfusion.approaches.stack import Settings
from cxrfusion.approaches.stack.borrowing import amount_to_borrow
from cxrfusion.approaches.stack.ridge import Ridge, fit_ridge
from cxrfusion.features.extractor import Extractor, Weights
from cxrfusion.models.boosting import boost
from cxrfusion.models.contract import State
from cxrfusion.models.inputs import Inputs
from cxrfusion.models.reasons import FILM
from cxrfusion.pipeline.arrays import Bools, Floats, Ints
from cxrfusion.pipeline.parameters import Modality
from cxrfusion.pipeline.storage import as_array
from cxrfusion.prepare.coding import Coding
from cxrfusion.prepare.split import inner_folds

_QUANTILES = np.linspace(0.01, 0.99, 50)


@dataclass(frozen=True)
class Lesson:
    """What a member learns from, beside its columns."""

    labels: Ints
    groups: Ints
    weights: Floats
    hints: Floats  # see `borrowing`
    shares: Floats
    seed: int


class Member(ABC):
    modality: ClassVar[Modality]

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.state: State = {}

    @abstractmethod
    def present(self, inputs: Inputs) -> Bools:
        """Which of these cases it has anything on."""

    @abstractmethod
    def matrix(self, inputs: Inputs) -> Floats: ...

    @abstractmethod
    def fit(self, matrix: Floats, lesson: Lesson) -> Floats:
        """Fill `state`, and return each case's evidence from a fit without its group."""

    @abstractmethod
    def evidence(self, matrix: Floats) -> Floats: ...

    @abstractmethod
    def parts(self, matrix: Floats) -> dict[str, Floats]:
        """`evidence`, split by what it comes from."""


class _Linear(Member):
    standardised: ClassVar[bool]

    @abstractmethod
    def _penalties(self) -> list[float]: ...

    def fit(self, matrix: Floats, lesson: Lesson) -> Floats:
        # A small change in a probability is a larger one in the log odds of a rare leaf.
        gain = 1 / np.sqrt(lesson.shares * len(lesson.shares))
        targets = np.eye(len(gain))[lesson.labels] * gain
        if lesson.hints.any():
            targets = np.column_stack([targets, lesson.hints])
        ridge, held_out = fit_ridge(
            matrix, targets, lesson.groups, self._penalties(), lesson.seed, self.standardised, lesson.weights
        )
        if lesson.hints.any():
            amount = amount_to_borrow(lesson.labels, held_out[:, 1] / gain[1], held_out[:, 2])
            mixing = np.vstack([np.eye(2), amount * gain * [-1, 1]])
            ridge, held_out = replace(ridge, weights=ridge.weights @ mixing), held_out @ mixing
        self.state |= vars(ridge)
        return held_out

    @property
    def _ridge(self) -> Ridge:
        return Ridge(self.state["mean"], self.state["scale"], self.state["weights"])

    def evidence(self, matrix: Floats) -> Floats:
        return self._ridge.scores(matrix)


class FilmMember(_Linear):
    """Ridge regression on one frozen trunk's features."""

    modality = "image"
    standardised = True

    def __init__(self, settings: Settings, extractor: Extractor) -> None:
        super().__init__(settings)
        self._extractor = extractor

    def _penalties(self) -> list[float]:
        return [self.settings.film_penalty]

    def present(self, inputs: Inputs) -> Bools:
        return np.full(len(inputs), self._extractor.key in inputs.features)

    def matrix(self, inputs: Inputs) -> Floats:
        return inputs.features[self._extractor.key]

    def parts(self, matrix: Floats) -> dict[str, Floats]:
        return {FILM: self.evidence(matrix)}

    def zones(self, matrix: Floats, weights: Weights) -> Floats:
        """(cases, zones, leaves). The features that are pooled over the whole film have no place, and are left out."""
        from cxrfusion.features.embed import zones_of

        places = zones_of(self._extractor, weights)
        return self._ridge.parts(matrix, places, places.max() + 1)


class TableMember(Member):
    modality = "table"

    def __init__(self, settings: Settings, coding: Coding) -> None:
        super().__init__(settings)
        self._coding = coding

    def present(self, inputs: Inputs) -> Bools:
        assert inputs.table is not None
        return inputs.table[self._coding.names].notna().to_numpy().any(axis=1) | self._coding.blank_rows

    def matrix(self, inputs: Inputs) -> Floats:
        """A column for each number and level, with NaN where the table has a hole."""
        coded = self._coding.encode(inputs.table)
        expanded, owners = self._coding.expand(coded)
        return np.where(np.isnan(coded[:, owners]), np.nan, expanded)

    @cached_property
    def _owners(self) -> Ints:
        """For each column of the matrix, the position of the table's."""
        return np.array(self._coding.expand(np.empty((0, len(self._coding.columns))))[1])


class LinearTable(TableMember, _Linear):
    """Ridge regression on normal scores, which need neither a unit nor a rule for outliers. A hole counts as typical.

    Categories are not scaled, so that a rare drug does not outweigh a lab.
    """

    standardised = False

    def _penalties(self) -> list[float]:
        return self.settings.table_penalties

    def _scores(self, matrix: Floats) -> Floats:
        values = np.where(np.isnan(matrix), self.state["typical"], matrix)
        for column, (knots, scores) in self._curves.items():
            values[:, column] = np.interp(matrix[:, column], knots, scores)
        numbers = list(self._curves)
        values[:, numbers] = np.where(np.isnan(matrix[:, numbers]), 0, values[:, numbers])
        return values

    @cached_property
    def _curves(self) -> dict[int, tuple[Floats, Floats]]:
        """By column, its distinct quantiles and the normal score of each."""
        found, scores = {}, ndtri(_QUANTILES)
        for column, knots in zip(self.state["numbers"], self.state["quantiles"], strict=True):
            distinct, which = np.unique(knots, return_inverse=True)
            found[column] = distinct, np.bincount(which, scores) / np.bincount(which)
        return found

    def fit(self, matrix: Floats, lesson: Lesson) -> Floats:
        numbers = np.flatnonzero([len(np.unique(each[~np.isnan(each)])) > 2 for each in matrix.T])
        quantiles = np.array([np.nanquantile(matrix[:, column], _QUANTILES) for column in numbers])
        self.state = {"numbers": numbers, "quantiles": quantiles, "typical": np.nanmean(matrix, axis=0)}
        return super().fit(self._scores(matrix), lesson)

    def evidence(self, matrix: Floats) -> Floats:
        return super().evidence(self._scores(matrix))

    def parts(self, matrix: Floats) -> dict[str, Floats]:
        names = self._coding.names
        split = self._ridge.parts(self._scores(matrix), self._owners, len(names))
        return dict(zip(names, split.swapaxes(0, 1), strict=True))


class BoostedTable(TableMember):
    """XGBoost, which learns where a hole should go. It is the mean of the models of its inner folds."""

    def fit(self, matrix: Floats, lesson: Lesson) -> Floats:
        labels, weights, leaves = lesson.labels, lesson.weights, len(lesson.shares)
        settings, held_out = self.settings, np.zeros((len(labels), leaves))
        options: dict[str, Any] = {
            "max_depth": settings.depth,
            "eta": settings.learning_rate,
            "seed": lesson.seed,
            "max_bin": 32,
        }
        options |= {"subsample": 0.7, "colsample_bytree": 0.7, "min_child_weight": 3, "lambda": 5}
        for number, held in enumerate(inner_folds(labels, lesson.groups, settings.inner_folds, lesson.seed)):
            model = boost(matrix[~held], labels[~held], leaves, settings.trees, weights[~held], **options)
            # Less its mean on its own cases, since an inner fold's class mix mirrors that of the cases it holds out.
            centre = np.average(_margins(model, matrix[~held]), 0, weights[~held])
            held_out[held] = _margins(model, matrix[held]) - centre
            self.state |= {f"model{number}": as_array(model.save_raw("ubj")), f"centre{number}": centre}
        return held_out

    @cached_property
    def _models(self) -> dict[str, xgboost.Booster]:
        stored = (name.removeprefix("model") for name in sorted(self.state) if name.startswith("model"))
        return {number: xgboost.Booster(model_file=bytearray(self.state[f"model{number}"])) for number in stored}

    def evidence(self, matrix: Floats) -> Floats:
        each = [_margins(model, matrix) - self.state[f"centre{number}"] for number, model in self._models.items()]
        return np.mean(each, axis=0) if each else np.zeros((len(matrix), 1))

    def parts(self, matrix: Floats) -> dict[str, Floats]:
        """By the trees' exact Shapley values. The last of those is the intercept."""
        if not self._models:
            return {}
        data = xgboost.DMatrix(matrix)
        values = np.mean([model.predict(data, pred_contribs=True)[..., :-1] for model in self._models.values()], axis=0)
        by_column = np.moveaxis(values, -1, 0)
        return {name: _by_leaf(by_column[self._owners == at].sum(axis=0)) for at, name in enumerate(self._coding.names)}


def _by_leaf(margins: Floats) -> Floats:
    return np.column_stack([-margins, margins]) / 2 if margins.ndim == 1 else margins


def _margins(model: xgboost.Booster, matrix: Floats) -> Floats:
    return _by_leaf(model.inplace_predict(matrix, predict_type="margin").astype(float))
