"""Ridge regression of the leaves on many columns, with each training patient's score from a fit without her.

Those scores have a closed form, so stacking needs neither inner folds nor patients set aside.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, lapack

from cxrfusion.models.standardiser import Standardiser
from cxrfusion.pipeline.arrays import Floats, Ints

MOST_AT_ONCE = 4096  # cases; more are fitted in parts whose weights are averaged, so that time stays linear
_REACH = 6  # standard deviations


@dataclass(frozen=True)
class Ridge:
    mean: Floats
    scale: Floats
    weights: Floats  # (columns, leaves)

    def scores(self, matrix: Floats) -> Floats:
        """(cases, leaves): how far each leaf's probability lies from its share."""
        scaler = Standardiser(self.mean, self.scale)
        parts = np.array_split(matrix, math.ceil(len(matrix) / MOST_AT_ONCE))
        return np.concatenate([scaler.apply(part, _REACH) @ self.weights for part in parts])

    def parts(self, matrix: Floats, owners: Ints, count: int) -> Floats:
        """(cases, count, leaves): `scores`, split among the columns' owners. A column whose owner is -1 is left out."""
        values = Standardiser(self.mean, self.scale).apply(matrix, _REACH)
        return np.stack([values[:, owners == each] @ self.weights[owners == each] for each in range(count)], axis=1)


def _inverse(gram: Floats, diagonal: Floats | float) -> Floats:
    """Of a symmetric matrix with this added to its diagonal. Its transpose is what LAPACK can work on in place."""
    penalised = gram.copy().T
    penalised[np.diag_indices_from(gram)] += diagonal
    factor = cho_factor(penalised, lower=True, overwrite_a=True, check_finite=False)[0]
    lower = np.tril(lapack.get_lapack_funcs("potri", [factor])(factor, lower=True, overwrite_c=True)[0])
    return lower + np.tril(lower, -1).T


def fit_part(
    values: Floats, targets: Floats, groups: Ints, penalties: Sequence[float], counts: Floats | None = None
) -> tuple[Floats, Floats]:
    """The weights, and each case's score without its group, at the penalty for which those scores are best.

    A penalty is given for each column, so that one list suits a table and a trunk alike. `counts` weighs the cases.
    """
    count, width = values.shape
    if len(np.unique(groups)) < 2:  # nobody is left to learn from without her
        return np.zeros((width, targets.shape[1]), np.float32), 0 * targets
    counts = np.ones(count) if counts is None else counts
    roots = np.sqrt(counts / counts.mean(), dtype=values.dtype)[:, None]
    design, narrow = values * (roots / np.float32(math.sqrt(width))), 2 * width < count
    design = np.hstack([design, roots], dtype=float) if narrow else design
    gram, aims = design.T @ design if narrow else design @ design.T, (roots * targets).astype(design.dtype)
    members = pd.Series(groups).groupby(groups).indices.values()
    by_size = [np.array([rows for rows in members if len(rows) == size]) for size in sorted(set(map(len, members)))]

    def attempt(penalty: float) -> tuple[Floats, Floats]:
        # The intercept goes free: as a column without a penalty, or by taking its direction out of the inverse.
        inverse = _inverse(gram, np.append([penalty] * width, 0) if narrow else penalty)
        if not narrow:
            sums = inverse @ roots
            inverse -= np.outer(sums, sums / (sums * roots).sum())
        weights = inverse @ (design.T @ aims) if narrow else design.T @ (inverse @ aims)
        errors = aims - design @ weights if narrow else penalty * inverse @ aims
        for rows in by_size:  # (groups, size)
            # A group's errors without it are its errors with it, over its own block of one minus the hat matrix.
            if narrow:
                block = np.eye(rows.shape[1]) - design[rows] @ inverse @ design[rows].transpose(0, 2, 1)
            else:
                block = penalty * inverse[rows[:, :, None], rows[:, None]]
            errors[rows] = np.linalg.solve(block, errors[rows])
        return weights[:width] / math.sqrt(width), errors

    weights, errors = min(map(attempt, penalties), key=lambda each: np.square(each[1]).sum())
    # The others' class mix is a little short of the group's own class. Left in, it would give the label away.
    totals = pd.DataFrame(np.column_stack([targets, np.ones(count)]) * counts[:, None])
    others = (totals.sum() - totals.groupby(groups).transform("sum")).to_numpy()
    return weights.astype(np.float32), targets - errors / roots - others[:, :-1] / others[:, -1:]


def fit_ridge(
    matrix: Floats,
    targets: Floats,
    groups: Ints,
    penalties: Sequence[float],
    seed: int,
    standardise: bool = True,
    counts: Floats | None = None,
) -> tuple[Ridge, Floats]:
    """`targets` is (cases, leaves), one-hot. Also returns each case's scores from a fit without its group."""
    names, group = np.unique(groups, return_inverse=True)
    count = min(math.ceil(len(matrix) / MOST_AT_ONCE), len(names))
    part = np.random.default_rng(seed).permutation(len(names))[group] % count
    sample = matrix[part == 0].astype(np.float32)
    counts = np.ones(len(matrix)) if counts is None else counts
    # A score is the distance from the weighted mean, so that is where the columns are centred.
    mean, spread = (counts[part == 0] / counts[part == 0].sum()).astype(np.float32) @ sample, sample.std(axis=0)
    del sample
    scale = spread + 0.01 * spread.mean() + 1e-12 if standardise else np.ones_like(spread)
    held_out, weights = np.zeros(targets.shape), []
    for index in range(count):
        own = part == index
        centred = targets[own] - targets[own].mean(axis=0)
        found, scores = fit_part(
            Standardiser(mean, scale).apply(matrix[own], _REACH),
            centred,
            group[own],
            penalties,
            counts[own],
        )
        held_out[own] += scores / count
        weights.append(found)
    ridge = Ridge(mean, scale, np.mean(weights, axis=0))
    for index in range(count if count > 1 else 0):
        others = Ridge(mean, scale, ridge.weights - weights[index] / count)
        held_out[part == index] += others.scores(matrix[part == index])
    return ridge, held_out
