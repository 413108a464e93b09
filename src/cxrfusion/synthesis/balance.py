"""How many cases to add to each leaf, and which loss weights make up what is then still lacking."""

import numpy as np

from cxrfusion.cohort.tree import LabelTree
from cxrfusion.pipeline.arrays import Floats, Ints


def labels_to_add(tree: LabelTree, labels: Ints, max_ratio: float | None) -> Ints:
    """Labels that bring every decision's branches level, or as near as `max_ratio` added per real case allows.

    Under a cap, the leaves furthest below their balanced share are served first.
    """
    counts, shares = tree.counts(labels), tree.balanced_shares()

    def lacking(total: float) -> Ints:
        return np.maximum(np.rint(total * shares).astype(int) - counts, 0)

    whole = np.lcm.reduce(np.rint(1 / shares).astype(int))  # the least total that gives every leaf a whole number
    low, high = 0.0, float(np.ceil((counts / shares).max() / whole - 1e-9) * whole)
    if max_ratio is not None and lacking(high).sum() > max_ratio * len(labels):
        while high - low > 0.01:
            middle = (low + high) / 2
            low, high = (middle, high) if lacking(middle).sum() <= max_ratio * len(labels) else (low, middle)
        high = low
    return np.repeat(np.arange(len(counts)), lacking(high))


def balancing_weights(classes: Ints, size: int) -> Floats:
    """(size,): a weight for each class under which all that occur count the same, and a case counts 1 on average."""
    counts = np.bincount(classes, minlength=size)
    return len(classes) / (max(np.count_nonzero(counts), 1) * np.maximum(counts, 1))
