"""How often the conformal sets hold the true leaf, measured on the test cases."""

import numpy as np

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.metrics import ratio
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.results import Coverage, LeafCoverage
from cxrfusion.models.conformal import Conformal
from cxrfusion.models.results import Results
from cxrfusion.pipeline.arrays import Bools
from cxrfusion.prepare.folds import Fold


def measured_coverage(pooled: Pooled, results: Results, cases: Cases, folds: list[Fold], coverage: float) -> Coverage:
    """Each fold's sets are calibrated on its validation patients."""
    sets = np.zeros(pooled.probabilities.shape, bool)
    always = np.zeros((len(cases.questions), len(cases.tree.leaves)), int)
    for position, (fold, each) in enumerate(zip(folds, results.folds, strict=True)):
        known = (cases.questions[fold.question].labels, cases.groups, fold.weights(cases))
        fitted = Conformal.fit(each.validation, *(values[fold.validation] for values in known))
        own = (pooled.fold == position // len(always)) & (pooled.question == fold.question)
        sets[own] = fitted.sets(pooled.probabilities[own], coverage)
        always[fold.question] += fitted.always_kept(coverage)
    covered = sets[np.arange(len(sets)), pooled.labels]

    def mean(values: np.ndarray, rows: Bools | bool = True) -> float:
        return float(ratio(values @ (pooled.weights * rows), (pooled.weights * rows).sum()))

    classes = {
        name: LeafCoverage(
            coverage=mean(covered, (pooled.question == question) & (pooled.labels == label)),
            folds_always_in_set=always[question, label],
        )
        for name, (question, label) in cases.classes.items()
    }
    return Coverage(coverage=mean(covered), mean_set_size=mean(sets.sum(axis=1)), classes=classes)
