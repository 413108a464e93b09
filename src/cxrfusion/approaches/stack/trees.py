"""The table's members that are made of trees."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import xgboost

from cxrfusion.approaches.stack.columns import ScoredTable, TableMember
from cxrfusion.approaches.stack.forest import Forest
from cxrfusion.approaches.stack.members import Lesson
from cxrfusion.models.boosting import boost
from cxrfusion.pipeline.arrays import Bools, Floats
from cxrfusion.pipeline.storage import as_array
from cxrfusion.prepare.split import inner_folds


class _Bagged(TableMember):
    """The mean of a model for each inner fold."""

    @abstractmethod
    def _fit_without(self, held: Bools, matrix: Floats, lesson: Lesson, number: int) -> Floats:
        """Add the model `number` to `state`, and return its evidence on the cases held out."""

    def fit(self, matrix: Floats, lesson: Lesson) -> Floats:
        held_out = np.zeros((len(matrix), len(lesson.shares)))
        folds = inner_folds(lesson.labels, lesson.groups, self.settings.inner_folds, lesson.seed)
        for number, held in enumerate(folds):
            held_out[held] = self._fit_without(held, matrix, lesson, number)
        return held_out

    def _numbers(self, prefix: str) -> list[str]:
        return [name.removeprefix(prefix) for name in sorted(self.state) if name.startswith(prefix)]


class BoostedTable(_Bagged):
    """XGBoost, which learns where a hole should go. As in a random forest, each split chooses among few columns."""

    votes = 2

    def _fit_without(self, held: Bools, matrix: Floats, lesson: Lesson, number: int) -> Floats:
        settings, weights = self.settings, lesson.weights[~held]
        options: dict[str, Any] = {"max_depth": settings.depth, "eta": settings.learning_rate, "max_bin": 32}
        options |= {"subsample": 0.5, "colsample_bynode": min(1, 1.3 / math.sqrt(matrix.shape[1]))}
        options |= {"min_child_weight": 3, "seed": lesson.seed + number}
        model = boost(matrix[~held], lesson.labels[~held], len(lesson.shares), settings.trees, weights, **options)
        # Less its mean on its own cases, since an inner fold's class mix mirrors that of the cases it holds out.
        centre = np.average(_margins(model, matrix[~held]), 0, weights)
        self.state |= {f"model{number}": as_array(model.save_raw("ubj")), f"centre{number}": centre}
        return _margins(model, matrix[held]) - centre

    @cached_property
    def _models(self) -> dict[str, xgboost.Booster]:
        stored = self._numbers("model")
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
        return self._by_name(np.array([_by_leaf(each) for each in np.moveaxis(values, -1, 0)]))


def _by_leaf(margins: Floats) -> Floats:
    return np.column_stack([-margins, margins]) / 2 if margins.ndim == 1 else margins


def _margins(model: xgboost.Booster, matrix: Floats) -> Floats:
    return _by_leaf(model.inplace_predict(matrix, predict_type="margin").astype(float))


class ForestTable(ScoredTable, _Bagged):
    """Extremely randomised trees."""

    def _fit_without(self, held: Bools, matrix: Floats, lesson: Lesson, number: int) -> Floats:
        targets, count = np.eye(len(lesson.shares))[lesson.labels[~held]], self.settings.forest_trees
        forest = Forest.fit(matrix[~held], targets, lesson.weights[~held], count, lesson.seed + number)
        self.state |= {f"{name}{number}": array for name, array in vars(forest).items()}
        return forest.evidence(matrix[held])

    @cached_property
    def _forests(self) -> list[Forest]:
        stored = self._numbers("roots")
        return [Forest(*(self.state[name + number] for name in Forest.__dataclass_fields__)) for number in stored]

    def evidence(self, matrix: Floats) -> Floats:
        scores = self._scores(matrix)
        each = [forest.evidence(scores) for forest in self._forests]
        return np.mean(each, axis=0) if each else np.zeros((len(matrix), 1))

    def parts(self, matrix: Floats) -> dict[str, Floats]:
        scores = self._scores(matrix)
        each = [forest.parts(scores) for forest in self._forests]
        return self._by_name(np.mean(each, axis=0)) if each else {}
