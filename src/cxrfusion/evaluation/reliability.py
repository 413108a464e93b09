"""Whether the probabilities can be taken at their word, and what acting on them would bring."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.preprocessing import SplineTransformer

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.censoring import repeated
from cxrfusion.cohort.ledger import MIN_SHARED
from cxrfusion.evaluation.bootstrap import LEVEL
from cxrfusion.evaluation.coverage import measured_coverage
from cxrfusion.evaluation.metrics import binary_scores, ratio, weighted_mean
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.results import LeafCalibration, Reliability
from cxrfusion.models.regression import fit_logistic, influence, log_odds, standard_errors, with_intercept
from cxrfusion.models.results import Results
from cxrfusion.models.thresholds import STEPS, threshold_for
from cxrfusion.pipeline.arrays import Bools, Floats, Ints
from cxrfusion.pipeline.parameters import Evaluation
from cxrfusion.prepare.folds import Fold

THRESHOLDS = np.arange(1, 96) / 100
_PER_KNOT = 50  # patients of the smaller class
_CURVE_PENALTY = 0.05  # or the band runs from 0 to 1 wherever the cases are all of one class


def slope_fit(positive: Bools, probability: Floats, weights: Floats) -> tuple[float, Floats]:
    """The calibration slope, and each case's `influence` on it. It has none if the scores separate the classes."""
    scores = log_odds(probability)
    own, rest = scores[positive], scores[~positive]
    if not (len(own) and len(rest)) or own.min() >= rest.max() or own.max() <= rest.min():
        return np.nan, np.zeros(len(scores))
    design, labels = with_intercept(scores), positive.astype(int)
    fit = fit_logistic(design, labels, weights)
    return float(fit[1, 1]), influence(design, labels, weights, fit)[:, 1]


def slope_and_intercept(positive: Bools, probability: Floats, weights: Floats) -> dict[str, float]:
    """The calibration slope (ideally 1) and, with the slope held at 1, the intercept (ideally 0)."""
    if positive.all() or not positive.any():
        return {"slope": np.nan, "intercept": np.nan}
    scores = log_odds(probability)
    return {
        "slope": slope_fit(positive, probability, weights)[0],
        "intercept": brentq(lambda shift: np.average(expit(scores + shift) - positive, weights=weights), -50, 50),
    }


def calibration_curve(pooled: Pooled, groups: Ints) -> pd.DataFrame:
    """Of the second leaf: `observed` with `low` and `high`, by `predicted`, for all but the outer centiles.

    It is a logistic regression on a spline of the log odds, which has more knots the more patients it rests on.
    """
    scores, own = log_odds(pooled.probabilities[:, 1])[:, None], groups[pooled.cases]
    fewest = min(len(np.unique(own[pooled.labels == side])) for side in (0, 1))
    knots = np.unique(np.quantile(scores, np.linspace(0.02, 0.98, int(np.clip(fewest // _PER_KNOT, 2, 4)))))
    if fewest < MIN_SHARED or len(knots) < 2:
        return pd.DataFrame(columns=["predicted", "observed", "low", "high"], dtype=float)
    degree = 2 if fewest >= _PER_KNOT else 1
    spline = SplineTransformer(degree=degree, knots=knots[:, None], extrapolation="linear", include_bias=False)
    grid = np.linspace(np.quantile(scores, 0.01), np.quantile(scores, 0.99), 100)
    design, at = (with_intercept(each) for each in (spline.fit_transform(scores), spline.transform(grid[:, None])))
    ideal = np.linalg.lstsq(design, scores * [0, 1])[0]
    fit = ideal + fit_logistic(design, pooled.labels, pooled.weights, penalty=_CURVE_PENALTY, offset=design @ ideal)
    errors = standard_errors(design, pooled.labels, pooled.weights, own, fit, at, _CURVE_PENALTY)[:, 1]
    middle, reach = at @ fit[:, 1], stats.norm.isf((1 - LEVEL) / 2) * pooled.widening * errors
    return expit(pd.DataFrame({"predicted": grid, "observed": middle, "low": middle - reach, "high": middle + reach}))


def brier(part: Pooled) -> dict[str, float]:
    """Summed over the leaves, and halved for two, where it is then the usual binary score."""
    leaves = part.probabilities.shape[1]
    errors = ((part.probabilities - np.eye(leaves)[part.labels]) ** 2).sum(1)
    return {"brier": np.average(errors, weights=part.weights) / (2 if leaves == 2 else 1)}


def benefit_of(counts: Floats, threshold: Floats | float) -> Floats:
    """True positives per case, less false positives weighed by the threshold's odds.

    The first axis of `counts` is true negatives, false positives, false negatives and true positives.
    """
    return ratio(counts[3] - counts[1] * threshold / np.maximum(1 - threshold, 1 / STEPS), counts.sum(axis=0))


def net_benefit(positive: Bools, probability: Floats, weights: Floats | None = None) -> Floats:
    """For each of THRESHOLDS."""
    counts = [np.bincount(2 * positive + (probability >= each), weights, 4) for each in THRESHOLDS]
    return benefit_of(np.transpose(counts), THRESHOLDS)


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
