"""A first sketch of a table row: a Gaussian copula for each leaf."""

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from cxrfusion.pipeline.arrays import Floats, Ints

BORROWED = 3  # rows' worth of the whole table that steadies a rare leaf's mean
_BORROWED_SPREAD = 10  # and its covariance


def sketch_rows(rows: Floats, labels: Ints, level_counts: list[int], wanted: Ints, rng: np.random.Generator) -> Floats:
    """A row for each wanted label."""
    scores = ndtri((rankdata(rows, axis=0) - 0.5) / len(rows))
    scores -= scores.mean(axis=0)
    whole, every = scores.T @ scores / len(rows), np.append(labels, wanted)
    drawn = np.empty((len(every), rows.shape[1]))
    for label in np.unique(labels):
        own = scores[labels == label]
        apart = own - own.mean(axis=0)
        spread = (apart.T @ apart + _BORROWED_SPREAD * whole) / (len(own) + _BORROWED_SPREAD)
        mean, count = own.sum(axis=0) / (len(own) + BORROWED), (every == label).sum()
        drawn[every == label] = rng.multivariate_normal(mean, spread, count, check_valid="ignore", method="eigh")
    # A draw takes the real value that has its rank among draws of the real class mix.
    reference, new = np.sort(drawn[: len(rows)], axis=0), drawn[len(rows) :]
    ranks = np.column_stack([np.searchsorted(*pair) for pair in zip(reference.T, new.T, strict=True)])
    made = np.take_along_axis(np.sort(rows, axis=0), ranks.clip(max=len(rows) - 1), axis=0)
    # A category's levels have no order that a bell could be laid along, so each leaf has its own frequencies.
    for label in np.unique(wanted):
        own = drawn[every == label]
        chances = ndtr((new[wanted == label] - own.mean(axis=0)) / (own.std(axis=0) + 1e-9))
        for column in np.flatnonzero(level_counts):
            counts = np.bincount(rows[:, column].astype(int), (labels == label) + BORROWED / len(rows))
            made[wanted == label, column] = np.searchsorted(counts.cumsum()[:-1] / counts.sum(), chances[:, column])
    return made
