"""The paper's reduction of radiomic features, which drops the irrelevant and the redundant. It gives no limits."""

import warnings

import numpy as np
from sklearn.feature_selection import f_classif

from cxrfusion.pipeline.arrays import Floats, Ints

_LEVEL = 0.05


def select_radiomics(features: Floats, labels: Ints, most_correlation: float) -> Ints:
    """The columns whose classes differ by an F test, strongest first, less each that is too like a stronger one.

    The strongest is kept in any case.
    """
    with warnings.catch_warnings(action="ignore"):  # a constant feature, which comes last
        strengths, chances = f_classif(features.astype(float), labels)
        alike = np.abs(np.corrcoef(features.T)) > most_correlation
    best, *others = np.argsort(-np.nan_to_num(strengths), kind="stable")
    kept = [best]
    for column in others:
        if chances[column] < _LEVEL and not alike[column, kept].any():
            kept.append(column)
    return np.array(kept)
