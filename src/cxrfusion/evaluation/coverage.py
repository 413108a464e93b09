"""How often the conformal sets hold the true leaf, measured on the test cases."""

import numpy as np

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.metrics import weighted_mean
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.results import Coverage, LeafCoverage
from cxrfusion.models.conformal import Conformal
from cxrfusion.models.results import Results
from cxrfusion.prepare.folds import Fold


def measured_coverage(pooled: Pooled, results: Results, cases: Cases, folds: list[Fold], coverage: float) -> Coverage:
    """Each fold's sets are calibrated on its validation patients."""
    sets = np.zeros(pooled.probabilities.shape, bool)
    always = np.zeros((len(cases.questions), len(cases.tree.leaves)), int)
    for fold, each in zip(folds, results.folds, strict=True):
        known = (cases.questions[fold.question].labels, cases.groups, fold.weights(cases))
        fitted = Conformal.fit(each.validation, *(values[fold.validation] for values in known))
        own = (pooled.fold == fold.position) & (pooled.question == fold.question)
        sets[own] = fitted.sets(pooled.probabilities[own], coverage)
        always[fold.question] += fitted.always_kept(coverage)
    covered = sets[np.arange(len(sets)), pooled.labels]
    classes = {
        name: LeafCoverage(
            coverage=weighted_mean(covered, pooled.weights * (pooled.question == question) * (pooled.labels == label)),
            folds_always_in_set=always[question, label],
        )
        for name, (question, label) in cases.classes.items()
    }
    overall, size = (weighted_mean(each, pooled.weights) for each in (covered, sets.sum(axis=1)))
    return Coverage(coverage=overall, mean_set_size=size, classes=classes)
