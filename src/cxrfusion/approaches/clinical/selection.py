"""Forward selection by the score test, which tries every term at each step without fitting any."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from cxrfusion.approaches.clinical.terms import offered
from cxrfusion.models.equation import Term, term_values
from cxrfusion.models.regression import fit_logistic, with_intercept
from cxrfusion.pipeline.arrays import Bools, Floats, Ints
from cxrfusion.prepare.coding import Coding

PENALTY = 1.0  # of the ridge, on standardised terms
_TERMS_EACH = 3  # on average, for each variable that is allowed
_WORTH_A_TERM = 2  # of the statistic, for each degree of freedom, as by Akaike
_WORTH_A_CURVE = 3  # by which a curve must beat a straight line or a category
_MOST_CELLS = 50_000_000  # cases times candidate terms, on which terms are chosen
_FEWEST_CASES = 5000


def _sample(labels: Ints, most: int, seed: int) -> Ints:
    """At most this many cases, with the common classes thinned first."""
    order = np.random.default_rng(seed).permutation(len(labels))
    place = pd.Series(labels[order]).groupby(labels[order]).cumcount().to_numpy()
    return np.sort(order[np.argsort(place, kind="stable")[:most]])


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


@dataclass(frozen=True)
class Candidates:
    terms: list[Term]
    owners: Ints  # for each term, its column's number
    is_curve: Ints
    centres: Floats
    scales: Floats
    rows: Ints  # the cases on which terms are chosen
    values: Floats  # (rows, terms), standardised

    @classmethod
    def of(cls, table: pd.DataFrame, labels: Ints, groups: Ints, curves: bool, seed: int) -> "Candidates":
        offers = [
            (term, number, is_curve)
            for number, column in enumerate(Coding.fit(table).columns)
            for term, is_curve in offered(column, table[column.name], groups, curves)
        ]
        terms, (owners, is_curve) = [each[0] for each in offers], np.reshape([each[1:] for each in offers], (-1, 2)).T
        rows = _sample(labels, max(_MOST_CELLS // max(len(terms), 1), _FEWEST_CASES), seed)
        values = term_values(terms, table.iloc[rows], np.float32)
        # A term of 0 and 1 is not scaled by its own spread, or a rare drug would escape the penalty.
        is_flag = ((values == 0) | (values == 1)).all(axis=0)
        centres, scales = values.mean(axis=0, dtype=float), np.where(is_flag, 0.5, values.std(axis=0) + 1e-12)
        values -= centres
        values /= scales
        return cls(terms, owners, is_curve, centres, scales, rows, values)

    def design(self, chosen: list[int], table: pd.DataFrame) -> Floats:
        values = term_values([self.terms[at] for at in chosen], table)
        return with_intercept((values - self.centres[chosen]) / self.scales[chosen])

    def select(
        self, among: Bools, labels: Ints, weights: Floats, leaves: int, variables: int
    ) -> tuple[list[int], list[Floats]]:
        """The terms in the order in which these cases choose them, and the coefficients before and after each."""
        own = among[self.rows]
        values, labels, weights = self.values[own], labels[self.rows[own]], weights[self.rows[own]]
        squares, truth, design = np.square(values), np.eye(leaves)[labels], np.ones((len(labels), 1))
        chosen: list[int] = []
        fits = [fit_logistic(design, labels, weights, leaves)]
        while len(chosen) < min(_TERMS_EACH * variables, len(self.terms)):
            worth = _statistics(values, squares, design, truth, softmax(design @ fits[-1], axis=1), weights)
            worth -= _WORTH_A_CURVE * self.is_curve
            used = np.unique(self.owners[chosen])
            worth[chosen] = -np.inf
            if len(used) == variables:
                worth[~np.isin(self.owners, used)] = -np.inf
            if chosen and worth.max() < _WORTH_A_TERM * (leaves - 1):
                break
            chosen.append(int(worth.argmax()))
            design, start = with_intercept(values[:, chosen]), np.vstack([fits[-1], np.zeros(leaves)])
            fits.append(fit_logistic(design, labels, weights, leaves, PENALTY, start))
        return chosen, fits
