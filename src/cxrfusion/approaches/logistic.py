"""The baseline: logistic regression on frozen film features and the standardised table."""

import warnings
from typing import TYPE_CHECKING

import numpy as np
from pydantic import PositiveFloat as Positive

from cxrfusion.features.extractor import Extractor
from cxrfusion.models.contract import Approach, Learner, State, trunk_words
from cxrfusion.models.standardiser import Standardiser
from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.documents import Section
from cxrfusion.pipeline.parameters import Choices, Parameters, Side

if TYPE_CHECKING:
    from cxrfusion.models.inputs import Inputs, KnownCases


class Settings(Section):
    backbone: str
    size: Side
    c: Choices[Positive]


class Logistic(Approach[Settings]):
    settings_type = Settings

    def extractors(self) -> list[Extractor]:
        return [Extractor(trunk=self.trunk(self.settings.backbone), size=self.settings.size)] * self.sees_films

    def describe(self, parameters: Parameters) -> str:
        film = trunk_words(self.settings.backbone, self.settings.size)
        return f"L2-penalised logistic regression on {self.what_it_sees(film)}"

    def learner(self) -> Learner:
        return LogisticLearner(self)


class LogisticLearner(Learner[Settings]):
    def _design(self, inputs: "Inputs") -> Floats:
        return self._scaler.beside_table(inputs, self.approach.extractors())

    def _fit(self, known: "KnownCases") -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression
        from sklearn.metrics import log_loss

        self._scaler = Standardiser.fit(known.train.inputs.extracted(self.approach.extractors()))
        train, validation = self._design(known.train.inputs), self._design(known.validation.inputs)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fits = [LogisticRegression(C=c, max_iter=300).fit(train, known.train.labels) for c in self.settings.c]
        best = min(
            fits, key=lambda fit: log_loss(known.validation.labels, fit.predict_proba(validation), labels=fit.classes_)
        )
        weights = np.column_stack([best.intercept_, best.coef_])
        # For two classes scikit-learn keeps only the second's row.
        self._weights = np.vstack([0 * weights, weights]) if len(weights) == 1 else weights
        self.findings.chosen["c"] = best.C

    def _probabilities(self, inputs: "Inputs") -> Floats:
        from scipy.special import softmax

        return softmax(self._weights[:, 0] + self._design(inputs) @ self._weights[:, 1:].T, axis=1)

    def state(self) -> State:
        return vars(self._scaler) | {"weights": self._weights}

    def _restore(self, state: State) -> None:
        self._scaler, self._weights = Standardiser(state["mean"], state["scale"]), state["weights"]
