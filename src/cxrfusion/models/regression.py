"""Weighted logistic regression for any number of leaves, with the errors that scikit-learn's does not give.

A design is (cases, terms), with ones in its first column. Coefficients are (terms, leaves), and 0 for the first leaf.
"""

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import log_softmax, logit, softmax

from cxrfusion.pipeline.arrays import Floats, Ints

_STEADYING = 1e-7  # a penalty on every term, which keeps a fit finite where the classes are wholly separated
_MOST_STEPS = 50


def with_intercept(*columns: Floats) -> Floats:
    return np.column_stack([np.ones(len(columns[0])), *columns])


def log_odds(probability: Floats) -> Floats:
    return logit(probability.clip(1e-9, 1 - 1e-9))


def _ridge(terms: int, leaves: int, penalty: float) -> Floats:
    """About the leaves' mean, so that it does not matter which comes first. For two, it is the usual penalty."""
    return np.kron(
        2 * (np.eye(leaves - 1) - 1 / leaves), np.diag([0] + [penalty] * (terms - 1)) + _STEADYING * np.eye(terms)
    )


def _information(design: Floats, given: Floats, weights: Floats) -> Floats:
    spread = (given[:, 1:, None] * design[:, None]).reshape(len(design), -1)
    weighed = spread.T * weights
    return block_diag(*np.split(weighed @ design, given.shape[1] - 1)) - weighed @ spread


def fit_logistic(
    design: Floats,
    labels: Ints,
    weights: Floats,
    leaves: int = 2,
    penalty: float = 0,
    start: Floats | None = None,
    offset: Floats | float = 0,
) -> Floats:
    """By Newton's method. `offset` is (cases, leaves) log odds that are not fitted."""
    terms, truth = design.shape[1], np.eye(leaves)[labels]
    ridge = _ridge(terms, leaves, penalty)

    def unpacked(flat: Floats) -> Floats:
        return np.vstack([np.zeros(terms), flat.reshape(-1, terms)]).T

    def judged(flat: Floats) -> tuple[float, Floats]:
        logged = log_softmax(design @ unpacked(flat) + offset, axis=1)
        return flat @ ridge @ flat / 2 - weights @ (truth * logged).sum(axis=1), np.exp(logged)

    flat = np.zeros(len(ridge)) if start is None else start[:, 1:].T.ravel()
    loss, given = judged(flat)
    for _ in range(_MOST_STEPS):
        gradient = (((truth - given)[:, 1:].T * weights) @ design).ravel() - ridge @ flat
        step = np.linalg.solve(_information(design, given, weights) + ridge, gradient)
        if step @ gradient < 1e-6:
            return unpacked(flat + step)
        while (trial := judged(flat + step))[0] > loss and np.abs(step).max() > 1e-12:
            step /= 2
        flat, (loss, given) = flat + step, trial
    return unpacked(flat)


def _moves(
    design: Floats, labels: Ints, weights: Floats, coefficients: Floats, penalty: float
) -> tuple[Floats, Floats]:
    """`influence`, with the leaves' terms side by side, and the inverse of the information."""
    (terms, leaves), given = coefficients.shape, softmax(design @ coefficients, axis=1)
    gradients = ((np.eye(leaves)[labels] - given)[:, 1:, None] * design[:, None]).reshape(len(design), -1)
    inverse = np.linalg.inv(_information(design, given, weights) + _ridge(terms, leaves, penalty))
    return gradients @ inverse, inverse


def influence(design: Floats, labels: Ints, weights: Floats, coefficients: Floats) -> Floats:
    """Of two leaves: (cases, terms), how far the coefficients move for each unit of weight that a case gains."""
    return _moves(design, labels, weights, coefficients, 0)[0]


def standard_errors(
    design: Floats,
    labels: Ints,
    weights: Floats,
    groups: Ints,
    coefficients: Floats,
    contrasts: Floats,
    penalty: float = 0,
) -> Floats:
    """(contrasts, leaves): of these weighted sums of each leaf's coefficients.

    They are the sandwich's, by group. That sees no error where a few patients all fall one way, so they are at least
    the model's own.
    """
    moves, inverse = _moves(design, labels, weights, coefficients, penalty)
    totals = pd.DataFrame(moves * weights[:, None]).groupby(groups).sum().to_numpy()
    sums = np.kron(np.eye(coefficients.shape[1] - 1), contrasts)
    variances = np.max([(sums @ each * sums).sum(axis=1) for each in (totals.T @ totals, inverse)], axis=0)
    return np.pad(np.sqrt(variances).reshape(coefficients.shape[1] - 1, -1).T, ((0, 0), (1, 0)))
