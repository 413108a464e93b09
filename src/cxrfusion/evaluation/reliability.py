"""Whether the probabilities can be taken at their word, and what acting on them would bring."""

import math
import warnings
from functools import partial

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.coverage import measured_coverage
from cxrfusion.evaluation.metrics import binary_scores
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.results import LeafCalibration, Reliability
from cxrfusion.models.results import Results
from cxrfusion.pipeline.arrays import Bools, Floats
from cxrfusion.pipeline.parameters import Evaluation
from cxrfusion.prepare.folds import Fold

THRESHOLDS = np.arange(1, 96) / 100


def slope_and_intercept(positive: Bools, probability: Floats) -> dict[str, float]:
    """The calibration slope (ideally 1) and, with the slope held at 1, the intercept (ideally 0)."""
    scores = logit(probability.clip(1e-9, 1 - 1e-9))
    if positive.all() or not positive.any():
        return {"slope": np.nan, "intercept": np.nan}
    with warnings.catch_warnings(action="ignore"):  # classes that the scores separate wholly
        slope = LogisticRegression(C=np.inf, tol=1e-8).fit(scores[:, None], positive).coef_[0, 0]
    return {
        "slope": float(slope),
        "intercept": brentq(lambda shift: expit(scores + shift).mean() - positive.mean(), -50, 50),
    }


def brier(part: Pooled) -> dict[str, float]:
    """Summed over the leaves, and halved for two, where it is then the usual binary score."""
    leaves = part.probabilities.shape[1]
    return {
        "brier": ((part.probabilities - np.eye(leaves)[part.labels]) ** 2).sum(1).mean() / (2 if leaves == 2 else 1)
    }


def net_benefit(positive: Bools, probability: Floats) -> Floats:
    """For each of THRESHOLDS: true positives per patient, less false positives weighed by the threshold's odds."""
    treated = probability >= THRESHOLDS[:, None]
    return (treated & positive).mean(1) - (treated & ~positive).mean(1) * THRESHOLDS / (1 - THRESHOLDS)


def threshold_for(negatives: Floats, specificity: float) -> float:
    """The score above which a case is called, so that new negatives pass with at least this specificity on average.

    Too few negatives cannot promise that much, and then the highest of them comes closest. Without any it is NaN.
    """
    rank = math.ceil(specificity * (len(negatives) + 1) - 1e-9)
    return float(np.sort(negatives)[min(rank, len(negatives)) - 1]) if len(negatives) else np.nan


def _leaf_calibration(part: Pooled, label: int, thresholds: Floats) -> dict[str, float]:
    positive, probability = part.labels == label, part.probabilities[:, label]
    known = np.isfinite(thresholds[part.fold])
    fixed = binary_scores(positive[known], (probability > thresholds[part.fold])[known])
    return {
        "brier": ((probability - positive) ** 2).mean(),
        **slope_and_intercept(positive, probability),
        **{name: fixed[name] for name in ("sensitivity", "specificity")},
    }


def reliability(pooled: Pooled, results: Results, cases: Cases, folds: list[Fold], settings: Evaluation) -> Reliability:
    """Each leaf's sensitivity is at a threshold that its fold's validation patients fixed."""
    classes = {}
    for label, leaf in enumerate(cases.tree.leaves):
        negatives = (
            each.validation[cases.labels[fold.validation] != label, label]
            for fold, each in zip(folds, results.folds, strict=True)
        )
        thresholds = np.array([threshold_for(each, settings.specificity) for each in negatives])
        classes[leaf] = LeafCalibration.of(pooled.mean(partial(_leaf_calibration, label=label, thresholds=thresholds)))
    conformal = measured_coverage(results, cases, folds, settings.coverage)
    return Reliability(**pooled.mean(brier), classes=classes, conformal=conformal)
