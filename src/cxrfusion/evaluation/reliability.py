"""Whether the probabilities can be taken at their word, and what acting on them would bring."""

import math
import warnings
from functools import partial

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.censoring import repeated
from cxrfusion.evaluation.coverage import measured_coverage
from cxrfusion.evaluation.metrics import binary_scores, weighted_mean
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.results import LeafCalibration, Reliability
from cxrfusion.models.results import Results
from cxrfusion.pipeline.arrays import Bools, Floats
from cxrfusion.pipeline.parameters import Evaluation
from cxrfusion.prepare.folds import Fold

THRESHOLDS = np.arange(1, 96) / 100


def slope_and_intercept(positive: Bools, probability: Floats, weights: Floats | None = None) -> dict[str, float]:
    """The calibration slope (ideally 1) and, with the slope held at 1, the intercept (ideally 0)."""
    scores = logit(probability.clip(1e-9, 1 - 1e-9))
    if positive.all() or not positive.any():
        return {"slope": np.nan, "intercept": np.nan}
    with warnings.catch_warnings(action="ignore"):  # classes that the scores separate wholly
        slope = LogisticRegression(C=np.inf, tol=1e-8).fit(scores[:, None], positive, weights).coef_[0, 0]
    return {
        "slope": float(slope),
        "intercept": brentq(lambda shift: np.average(expit(scores + shift) - positive, weights=weights), -50, 50),
    }


def brier(part: Pooled) -> dict[str, float]:
    """Summed over the leaves, and halved for two, where it is then the usual binary score."""
    leaves = part.probabilities.shape[1]
    errors = ((part.probabilities - np.eye(leaves)[part.labels]) ** 2).sum(1)
    return {"brier": np.average(errors, weights=part.weights) / (2 if leaves == 2 else 1)}


def net_benefit(positive: Bools, probability: Floats, weights: Floats | None = None) -> Floats:
    """For each of THRESHOLDS: true positives per patient, less false positives weighed by the threshold's odds."""
    treated = probability >= THRESHOLDS[:, None]
    true, false = (np.average(treated & side, 1, weights) for side in (positive, ~positive))
    return true - false * THRESHOLDS / (1 - THRESHOLDS)


def threshold_for(negatives: Floats, specificity: float) -> float:
    """The score above which a case is called, so that new negatives pass with at least this specificity on average.

    Too few negatives cannot promise that much, and then the highest of them comes closest. Without any it is NaN.
    """
    rank = math.ceil(specificity * (len(negatives) + 1) - 1e-9)
    return float(np.sort(negatives)[min(rank, len(negatives)) - 1]) if len(negatives) else np.nan


def _leaf_calibration(part: Pooled, label: int, thresholds: Floats) -> dict[str, float]:
    positive, probability = part.labels == label, part.probabilities[:, label]
    known = np.isfinite(thresholds[part.fold])
    fixed = binary_scores(positive[known], (probability > thresholds[part.fold])[known], weights=part.weights[known])
    means = {"brier": (probability - positive) ** 2, "mean_predicted": probability, "observed": positive}
    return {
        **{name: weighted_mean(values, part.weights) for name, values in means.items()},
        **slope_and_intercept(positive, probability, part.weights),
        **{name: fixed[name] for name in ("sensitivity", "specificity")},
    }


def reliability(pooled: Pooled, results: Results, cases: Cases, folds: list[Fold], settings: Evaluation) -> Reliability:
    """Each leaf's sensitivity is at a threshold that its fold's validation patients fixed."""
    classes = {}
    for name, (question, label) in cases.classes.items():
        thresholds = []
        for fold, each in zip(folds, results.folds, strict=True):
            if fold.question == question:
                labels = cases.questions[question].labels[fold.validation]
                negatives = repeated(fold.weights(cases)[fold.validation] * (labels != label), labels)
                thresholds.append(threshold_for(each.validation[negatives, label], settings.specificity))
        score = partial(_leaf_calibration, label=label, thresholds=np.array(thresholds))
        classes[name] = LeafCalibration.of(pooled.asking(question).mean(score))
    conformal = measured_coverage(pooled, results, cases, folds, settings.coverage)
    return Reliability(**pooled.mean(brier), classes=classes, conformal=conformal)
