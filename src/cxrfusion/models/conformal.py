"""Class-conditional conformal sets: the leaves that cannot be ruled out at a stated coverage."""

import math
from dataclasses import dataclass

import numpy as np
from crepes import ConformalClassifier

from cxrfusion.cohort.censoring import repeated
from cxrfusion.pipeline.arrays import Bools, Floats, Ints


def fewest_patients(coverage: float) -> int:
    """With fewer calibration patients than this, a leaf can never be ruled out."""
    return math.ceil(coverage / (1 - coverage) - 1e-9)


@dataclass(frozen=True)
class Conformal:
    scores: list[Floats]  # for each leaf, 1 less the probability that its own calibration cases gave it
    patients: list[int]  # behind each of those

    @classmethod
    def fit(cls, probabilities: Floats, labels: Ints, groups: Ints, weights: Floats | None = None) -> "Conformal":
        if weights is not None:
            rows = repeated(weights, labels)
            probabilities, labels, groups = probabilities[rows], labels[rows], groups[rows]
        leaves = range(probabilities.shape[1])
        return cls(
            [np.sort(1 - probabilities[labels == leaf, leaf]) for leaf in leaves],
            [len(np.unique(groups[labels == leaf])) for leaf in leaves],
        )

    def always_kept(self, coverage: float) -> Bools:
        return np.array(self.patients) < fewest_patients(coverage)

    def sets(self, probabilities: Floats, coverage: float) -> Bools:
        """(cases, leaves): whether each leaf is in each case's set."""
        kept = np.ones(probabilities.shape, bool)
        for leaf in np.flatnonzero(~self.always_kept(coverage)) if len(probabilities) else ():
            p = ConformalClassifier().fit(self.scores[leaf]).predict_p(1 - probabilities[:, [leaf]], smoothing=False)
            kept[:, leaf] = p[:, 0] > 1 - coverage + 1e-12
        return kept
