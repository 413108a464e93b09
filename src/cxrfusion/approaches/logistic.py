"""The baseline: logistic regression on frozen film features and the standardised table."""

import warnings
from typing import TYPE_CHECKING

import numpy as np
from pydantic import PositiveFloat as Positive

from cxrfusion.models.contract import Learner, State
from cxrfusion.models.flat import FlatApproach, FlatLearner
from cxrfusion.models.losses import case_losses
from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.parameters import Choices, OneTrunk, Parameters

if TYPE_CHECKING:
    from cxrfusion.models.inputs import Inputs, KnownCases


class Settings(OneTrunk):
    c: Choices[Positive]


class Logistic(FlatApproach[Settings]):
    settings_type = Settings
    takes_weights = True

    def describe(self, parameters: Parameters) -> str:
        return f"L2-penalised logistic regression on {self.seen}"

    def learner(self) -> Learner:
        return LogisticLearner(self)


class LogisticLearner(FlatLearner[Settings]):
    def _fit(self, known: "KnownCases") -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        super()._fit(known)
        train, held = known.train, known.validation
        matrix, settled = self.matrix(train.inputs), self.record.chosen.get("c")
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fits = [
                LogisticRegression(C=c, max_iter=300).fit(matrix, train.labels, train.weights)
                for c in ([settled] if settled else self.settings.c)
            ]
        best = fits[0]
        if not settled:
            unseen = self.matrix(held.inputs)
            best = min(fits, key=lambda fit: case_losses(held.labels, fit.predict_proba(unseen)) @ held.weights)
        weights = np.column_stack([best.intercept_, best.coef_])
        # For two classes scikit-learn keeps only the second's row.
        self._weights = np.vstack([0 * weights, weights]) if len(weights) == 1 else weights
        self.record.chosen["c"] = best.C

    def _probabilities(self, inputs: "Inputs") -> Floats:
        from scipy.special import softmax

        return softmax(self._weights[:, 0] + self.matrix(inputs) @ self._weights[:, 1:].T, axis=1)

    def state(self) -> State:
        return super().state() | {"weights": self._weights}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._weights = state["weights"]
