"""Forward selection by the score test, which tries every term at each step without fitting any."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from cxrfusion.models.regression import fit_logistic, with_intercept
from cxrfusion.pipeline.arrays import Bools, Floats, Ints

PENALTY = 1.0  # of the ridge, on standardised terms
_TERMS_EACH = 2  # on average, for each variable that is allowed
_WORTH_A_TERM = 2  # of the statistic, for each degree of freedom, as by Akaike
_WORTH_A_CURVE = 3  # by which a curve must beat a straight line or a category


@dataclass(frozen=True)
class Candidates:
    values: Floats  # (cases, terms), standardised
    owners: Ints  # for each term, its column's number
    is_curve: Bools


def _statistics(
    values: Floats, squares: Floats, design: Floats, truth: Floats, given: Floats, weights: Floats
) -> Floats:
    """For each term, its score test given the design: that of each leaf against the rest, summed."""
    leaves = given.shape[1]
    total = np.zeros(values.shape[1])
    for leaf in range(leaves) if leaves > 2 else [1]:
        spread = weights * given[:, leaf] * (1 - given[:, leaf])
        sides = np.column_stack([weights * (truth[:, leaf] - given[:, leaf]), design * spread[:, None]])
        products = sides.T.astype(values.dtype) @ values
        inner = design.T @ sides[:, 1:] + PENALTY * np.eye(design.shape[1])
        explained = (products[1:] * np.linalg.solve(inner, products[1:])).sum(axis=0)
        total += products[0] ** 2 / (np.maximum(spread.astype(values.dtype) @ squares - explained, 0) + PENALTY)
    return total * ((leaves - 1) / leaves if leaves > 2 else 1)


def select(
    candidates: Candidates, rows: Ints, labels: Ints, weights: Floats, leaves: int, variables: int
) -> tuple[list[int], list[Floats]]:
    """On these rows: the terms in the order in which they were chosen, and the coefficients before and after each."""
    values, labels, weights = candidates.values[rows], labels[rows], weights[rows]
    squares, truth, design = np.square(values), np.eye(leaves)[labels], np.ones((len(rows), 1))
    chosen: list[int] = []
    fits = [fit_logistic(design, labels, weights, leaves)]
    while len(chosen) < min(_TERMS_EACH * variables, values.shape[1]):
        worth = _statistics(values, squares, design, truth, softmax(design @ fits[-1], axis=1), weights)
        worth -= _WORTH_A_CURVE * candidates.is_curve
        used = np.unique(candidates.owners[chosen])
        worth[chosen] = -np.inf
        if len(used) == variables:
            worth[~np.isin(candidates.owners, used)] = -np.inf
        if chosen and worth.max() < _WORTH_A_TERM * (leaves - 1):
            break
        chosen.append(int(worth.argmax()))
        design, start = with_intercept(values[:, chosen]), np.vstack([fits[-1], np.zeros(leaves)])
        fits.append(fit_logistic(design, labels, weights, leaves, PENALTY, start))
    return chosen, fits
