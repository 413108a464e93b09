"""The ensemble paper's eight conventional classifiers, with its settings."""

import warnings
from dataclasses import dataclass
from typing import Any

import xgboost
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from cxrfusion.models.boosting import boost, boosted_probabilities
from cxrfusion.models.classifiers import class_probabilities, pack, soft_vote, unpack
from cxrfusion.models.contract import State
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.storage import as_array

VOTERS = ("lda", "knn", "gnb", "svm", "adaboost", "forest")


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
        if len(self.estimators) > 1:
            return soft_vote(self.estimators, scaled)
        return class_probabilities(self.estimators[0], scaled)

    def state(self) -> State:
        booster = {"booster": as_array(self.booster.save_raw("json"))} if self.booster else {}
        return {"estimators": pack([self.scaler, *self.estimators]), **booster}

    @classmethod
    def restore(cls, state: State) -> "Conventional":
        scaler, *estimators = unpack(state["estimators"])
        return cls(
            scaler, estimators, xgboost.Booster(model_file=bytearray(state["booster"])) if "booster" in state else None
        )
