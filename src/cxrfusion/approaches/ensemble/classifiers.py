"""The ensemble paper's eight conventional classifiers, with its settings."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from cxrfusion.approaches.boosting import boost, boosted_probabilities
from cxrfusion.approaches.contract import State
from cxrfusion.core.arrays import Floats, Ints
from cxrfusion.core.storage import as_array

VOTERS = ("lda", "knn", "gnb", "svm", "adaboost", "forest")
# skops refuses any type beyond its own list and this one, so a model file cannot bring code to run.
_TRUSTED = ["sklearn.tree._tree.Tree"]


def _estimator(name: str, seed: int) -> Any:
    return {
        "lda": LinearDiscriminantAnalysis(),
        "knn": KNeighborsClassifier(3, algorithm="brute"),
        "gnb": GaussianNB(),
        "svm": SVC(kernel="sigmoid"),
        "adaboost": AdaBoostClassifier(
            DecisionTreeClassifier(max_depth=1, max_features="sqrt"), n_estimators=200, random_state=seed
        ),
        "forest": RandomForestClassifier(200, max_depth=8, random_state=seed),
    }[name]


@dataclass(frozen=True)
class Conventional:
    scaler: StandardScaler
    estimators: list[Any]  # one, or the six that vote
    booster: xgboost.Booster | None = None

    @classmethod
    def fit(cls, name: str, matrix: Floats, labels: Ints, seed: int) -> "Conventional":
        scaler = StandardScaler().fit(matrix)
        scaled = scaler.transform(matrix)
        if name == "xgboost":
            return cls(
                scaler,
                [],
                boost(scaled, labels, int(labels.max()) + 1, 80, max_depth=50, eta=0.1, max_bin=32, seed=seed),
            )
        with warnings.catch_warnings(action="ignore"):  # collinear features, of which there are many
            return cls(
                scaler, [_estimator(each, seed).fit(scaled, labels) for each in (VOTERS if name == "vote" else [name])]
            )

    def probabilities(self, matrix: Floats) -> Floats:
        """A hard vote gives the share of votes, and the SVM a softmax of its margins. Calibration follows."""
        scaled = self.scaler.transform(matrix)
        if self.booster:
            return boosted_probabilities(self.booster, scaled)
        first = self.estimators[0]
        if len(self.estimators) > 1:
            return 0.02 + np.mean(
                [np.eye(len(first.classes_))[each.predict(scaled)] for each in self.estimators], axis=0
            )
        if isinstance(first, SVC):
            margins = first.decision_function(scaled)
            return softmax(np.column_stack([-margins, margins]) if margins.ndim == 1 else margins, axis=1)
        return first.predict_proba(scaled)

    def state(self) -> State:
        import skops.io

        booster = {"booster": as_array(self.booster.save_raw("json"))} if self.booster else {}
        return {"estimators": as_array(skops.io.dumps([self.scaler, *self.estimators])), **booster}

    @classmethod
    def restore(cls, state: State) -> "Conventional":
        import skops.io

        scaler, *estimators = skops.io.loads(state["estimators"].tobytes(), trusted=_TRUSTED)
        return cls(
            scaler, estimators, xgboost.Booster(model_file=bytearray(state["booster"])) if "booster" in state else None
        )
