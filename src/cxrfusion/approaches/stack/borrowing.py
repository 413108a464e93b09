"""A rare finding has few cases to learn from, so its linear members also learn from the findings that go with it."""

from collections.abc import Sequence

import numpy as np

from cxrfusion.cohort.tree import UNKNOWN
from cxrfusion.models.inputs import Labelled
from cxrfusion.pipeline.arrays import Floats, Ints

_AMOUNTS = np.linspace(0, 2, 9)
_SPREAD = 0.5  # of a prior about 1, which many cases overrule


def hints_from(parts: Sequence[Labelled]) -> Floats:
    """For each case, its other findings, each by its correlation with this one. All are 0 without any."""
    labels = np.concatenate([each.labels for each in parts])
    if not (given := [each.others for each in parts if each.others is not None and each.others.size]):
        return np.zeros(len(labels))
    others = np.ma.masked_equal(np.concatenate(given), UNKNOWN)
    scores = ((others - others.mean(axis=0)) / others.std(axis=0)).filled(0)
    return scores @ (scores.T @ (labels - labels.mean()) / len(labels))


def amount_to_borrow(labels: Ints, own: Floats, borrowed: Floats) -> float:
    """How much of the score for the hints to add to the finding's own. Both are from fits without the case's group."""
    sums = own + _AMOUNTS[:, None] * borrowed
    with np.errstate(divide="ignore", invalid="ignore"):
        fit = np.nan_to_num(np.corrcoef(labels, sums)[0, 1:]).clip(0, 1 - 1e-9)
    return float(_AMOUNTS[np.argmax(-len(labels) * np.log1p(-(fit**2)) - ((_AMOUNTS - 1) / _SPREAD) ** 2)])
