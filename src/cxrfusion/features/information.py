"""Mutual information between each column and the label."""

import numpy as np
from scipy.special import digamma

from cxrfusion.pipeline.arrays import Floats, Ints

NEIGHBOURS = 3


def mutual_information(matrix: Floats, labels: Ints, seed: int) -> Floats:
    """(columns,) in nats, by Ross's nearest-neighbour estimate (PLoS ONE 2014).

    scikit-learn's `mutual_info_classif` gives the same, but builds a search tree for each column and class.
    In one dimension a sort finds the neighbours.
    """
    values = matrix.astype(float)
    values /= np.where(values.std(axis=0) > 0, values.std(axis=0), 1)
    # The estimate needs distinct values, so ties are broken at random.
    values += (
        1e-10 * np.maximum(1, np.abs(values).mean(axis=0)) * np.random.RandomState(seed).standard_normal(values.shape)
    )

    centres, radii, constant = [], [], 0.0
    for label in np.flatnonzero(np.bincount(labels) > 1):
        own = np.sort(values[labels == label].T, axis=1)
        count = own.shape[1]
        k = min(NEIGHBOURS, count - 1)
        padded = np.pad(own, ((0, 0), (k, k)), constant_values=(-np.inf, np.inf))
        # A point's k nearest neighbours fill, with itself, one of the k + 1 windows that hold it.
        reach = np.full(own.shape, np.inf)
        for start in range(k + 1):
            window = np.maximum(own - padded[:, start : start + count], padded[:, start + k : start + k + count] - own)
            np.minimum(reach, window, out=reach)
        centres.append(own)
        radii.append(reach)
        constant += count * (digamma(k) - digamma(count))
    if not centres:
        return np.zeros(matrix.shape[1])

    centre, radius = np.hstack(centres), np.hstack(radii)
    # Shrunk by a few roundings, so that the neighbour that sets the radius is never counted.
    radius -= 4 * np.spacing(np.abs(centre) + radius)
    cases = centre.shape[1]
    table = digamma(np.arange(cases + 1).clip(1))
    nearby = [
        table[np.searchsorted(line, middle + half, "right") - np.searchsorted(line, middle - half)].mean()
        for line, middle, half in zip(np.sort(centre, axis=1), centre, radius, strict=True)
    ]
    return np.maximum(digamma(cases) + constant / cases - np.array(nearby), 0)
