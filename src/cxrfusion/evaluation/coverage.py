"""How often the conformal sets hold the true leaf, measured on the test cases."""

import numpy as np

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.metrics import ratio
from cxrfusion.evaluation.results import Coverage, LeafCoverage
from cxrfusion.models.conformal import Conformal
from cxrfusion.models.results import Results
from cxrfusion.prepare.folds import Fold


def measured_coverage(results: Results, cases: Cases, folds: list[Fold], coverage: float) -> Coverage:
    """Each fold's sets are calibrated on its validation patients."""
    fitted = [
        Conformal.fit(each.validation, cases.labels[fold.validation], cases.groups[fold.validation])
        for fold, each in zip(folds, results.folds, strict=True)
    ]
    sets = np.concatenate([one.sets(each.test, coverage) for one, each in zip(fitted, results.folds, strict=True)])
    labels = cases.labels[np.concatenate([fold.test for fold in folds])]
    covered = sets[np.arange(len(labels)), labels]
    always = np.sum([one.always_kept(coverage) for one in fitted], axis=0)
    classes = {
        leaf: LeafCoverage(
            coverage=float(ratio(covered[labels == label].sum(), (labels == label).sum())),
            folds_always_in_set=always[label],
        )
        for label, leaf in enumerate(cases.tree.leaves)
    }
    return Coverage(coverage=covered.mean(), mean_set_size=sets.sum(axis=1).mean(), classes=classes)
