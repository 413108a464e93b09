"""Scores of calls and probabilities. What is undefined is NaN here, and null in JSON."""

import numpy as np
from numpy.typing import ArrayLike

from cxrfusion.models.losses import case_losses
from cxrfusion.pipeline.arrays import Bools, Floats, Ints

HEADLINE = ("accuracy", "balanced_accuracy", "macro_f1", "mcc", "auroc", "log_loss")
TOO_FEW = 10  # patients; with fewer, a class's own scores say little


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.true_divide(numerator, denominator)


def weighted_mean(values: np.ndarray, weights: Floats) -> float:
    return float(ratio(values @ weights, weights.sum()))


def defined_mean(values: Floats, axis: int) -> Floats:
    return ratio(np.nansum(values, axis), np.isfinite(values).sum(axis))


def confusion(labels: Ints, called: Ints, classes: int, weights: Floats | None = None) -> Floats:
    """(true class, called class) counts."""
    return np.bincount(labels * classes + called, weights, classes**2).reshape(classes, classes)


def area_under(own: Floats, rest: Floats) -> Floats:
    """The AUROC from (..., distinct scores, rising) counts of the class's cases and of the others."""
    return ratio((own * (rest.cumsum(-1) - rest / 2)).sum(-1), own.sum(-1) * rest.sum(-1))


def average_precision(own: Floats, rest: Floats) -> Floats:
    """The area under the precision-recall curve, from counts as for `area_under`."""
    true, called = own[..., ::-1].cumsum(-1), (own + rest)[..., ::-1].cumsum(-1)
    return ratio((own[..., ::-1] * true / np.maximum(called, 1e-300)).sum(-1), own.sum(-1))


def auroc(positive: Bools, scores: Floats, weights: Floats | None = None) -> Floats:
    """The area under the ROC curve."""
    rank, counts = np.unique(scores, return_inverse=True)[1], 1.0 if weights is None else weights
    return area_under(np.bincount(rank, positive * counts), np.bincount(rank, ~positive * counts))


def call_scores(matrix: Floats | Ints) -> dict[str, Floats]:
    """From (..., true, called) counts. Macro means cover the classes that truly occur."""
    counts = matrix.astype(float)
    right, true, called = counts.diagonal(axis1=-2, axis2=-1), counts.sum(-1), counts.sum(-2)
    total, present = true.sum(-1), true > 0

    def macro(numerator: Floats, denominator: Floats) -> Floats:
        return ratio((present * numerator / np.maximum(denominator, 1e-300)).sum(-1), present.sum(-1))

    spread = (total**2 - (called**2).sum(-1)) * (total**2 - (true**2).sum(-1))
    return {
        "accuracy": ratio(right.sum(-1), total),
        "balanced_accuracy": macro(right, true),
        "macro_precision": macro(right, called),
        "macro_f1": macro(2 * right, true + called),
        "mcc": ratio(right.sum(-1) * total - (true * called).sum(-1), np.sqrt(spread)),
    }


def scores(labels: Ints, called: Ints, probabilities: Floats, weights: Floats | None = None) -> dict[str, float]:
    """The headline scores, and macro precision. `auroc` is the mean of each class against the rest."""
    weights = np.ones(len(labels)) if weights is None else weights
    areas = [auroc(labels == label, probabilities[:, label], weights) for label in np.unique(labels)]
    found: dict[str, Floats | float] = dict(call_scores(confusion(labels, called, probabilities.shape[1], weights)))
    found |= {
        "auroc": ratio(np.sum(areas), len(areas)),
        "log_loss": weighted_mean(case_losses(labels, probabilities), weights),
    }
    return {name: float(value) for name, value in found.items()}


def binary_scores(
    positive: Bools, called: Bools, probability: Floats | None = None, weights: Floats | None = None
) -> dict[str, float]:
    """One class against the rest."""
    matrix = confusion(positive.astype(int), called.astype(int), 2, weights)
    (tn, fp), (fn, tp) = matrix
    both = call_scores(matrix)
    found = {
        "accuracy": both["accuracy"],
        "sensitivity": ratio(tp, tp + fn),
        "specificity": ratio(tn, tn + fp),
        "precision": ratio(tp, tp + fp),
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "mcc": both["mcc"],
    }
    if probability is not None:
        found["auroc"] = auroc(positive, probability, weights)
    return {name: float(value) for name, value in found.items()}
