"""The baseline: logistic regression on frozen film features and the standardised table."""

import warnings

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

from cxrfusion.approaches.contract import Approach, State
from cxrfusion.approaches.inputs import Inputs, Task
from cxrfusion.core import parameters
from cxrfusion.core.arrays import Floats
from cxrfusion.features.extractor import Extractor

_REACH = 10  # standard deviations; a unit that hardly ever fires would otherwise swamp the rest when it does


class Logistic(Approach[parameters.Logistic]):
    settings_type = parameters.Logistic

    def networks(self) -> list[str]:
        return [self.settings.backbone] if self.sees_films else []

    def extractors(self) -> list[Extractor]:
        return [Extractor(trunk=self.trunk(name), size=self.settings.size) for name in self.networks()]

    def _design(self, inputs: Inputs) -> Floats:
        film = (inputs.extracted(self.extractors()) - self._state["mean"]) / self._state["scale"]
        return np.hstack([film.clip(-_REACH, _REACH), inputs.scaled], dtype=float)

    def _fit(self, task: Task) -> None:
        self._state: State = {"mean": np.zeros(0), "scale": np.ones(0)}
        if self.sees_films:
            scaler = StandardScaler().fit(task.train.inputs.extracted(self.extractors()))
            self._state = {"mean": scaler.mean_, "scale": scaler.scale_}
        train, validation = self._design(task.train.inputs), self._design(task.validation.inputs)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fits = [LogisticRegression(C=c, max_iter=300).fit(train, task.train.labels) for c in self.settings.c]
        best = min(
            fits,
            key=lambda fit: log_loss(task.validation.labels, fit.predict_proba(validation), labels=fit.classes_),
        )
        weights = np.column_stack([best.intercept_, best.coef_])
        # For two classes scikit-learn keeps only the second's row.
        self._state["weights"] = np.vstack([0 * weights, weights]) if len(weights) == 1 else weights
        self.findings["c"] = best.C

    def _probabilities(self, inputs: Inputs) -> Floats:
        weights = self._state["weights"]
        return softmax(weights[:, 0] + self._design(inputs) @ weights[:, 1:].T, axis=1)

    def state(self) -> State:
        return self._state

    def _restore(self, state: State) -> None:
        self._state = state
