"""Weighing the cases whose outcome is known by the inverse probability of not having been censored."""

import numpy as np

from cxrfusion.cohort.tree import UNKNOWN
from cxrfusion.pipeline.arrays import Floats, Ints


def censoring_weights(labels: Ints, followed: Floats) -> Floats:
    """0 for a censored case. Each other case stands for itself and its share of those censored before it.

    `followed` is the time to the event, to censoring or to the horizon, whichever came first. An event counts before a
    censoring at the same time, so the weighted share of events is just Kaplan and Meier's risk.
    """
    is_censored = labels == UNKNOWN
    times, lost = np.unique(followed[is_censored], return_counts=True)
    at_risk = len(followed) - np.searchsorted(np.sort(followed), times, "right") + lost
    kept = np.append(1, np.cumprod(1 - lost / at_risk))[np.searchsorted(times, followed)]
    return np.where(is_censored, 0, 1 / np.maximum(kept, 1e-12))


def repeated(weights: Floats, labels: Ints) -> Ints:
    """Positions, each as often as its weight says, for a method that takes no weights.

    What rounding takes from one case goes to the next of its class, so each class's total is right within one.
    """
    order = np.argsort(labels, kind="stable")
    counts = np.diff(np.floor(np.cumsum(weights[order]) + 0.5), prepend=0).astype(int)
    return np.sort(np.repeat(order, counts))
