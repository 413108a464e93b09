"""Operating points: the probability at or above which a class is called, for a sensitivity or a specificity."""

import math
from typing import Self

import numpy as np

from cxrfusion.cohort.censoring import repeated
from cxrfusion.pipeline.arrays import Bools, Floats, Ints
from cxrfusion.pipeline.records import Number, Record

STEPS = 10_000  # a threshold has four decimals, so that the printed one gives the printed counts
GRID = np.arange(STEPS + 1) / STEPS
_PERCENTS = range(50, 100)


def step_of(probability: Floats) -> Ints:
    """The position in GRID of the highest threshold that each reaches."""
    return np.searchsorted(GRID, probability, "right") - 1


def percent_for(aim: float) -> int:
    return int(np.clip(math.ceil(100 * aim - 1e-9), _PERCENTS[0], _PERCENTS[-1]))


def threshold_for(negatives: Floats, specificity: float) -> float:
    """The score above which a case is called, so that new negatives pass with at least this specificity on average.

    Too few negatives cannot promise that much, and then the highest of them comes closest. Without any it is NaN.
    """
    rank = math.ceil(specificity * (len(negatives) + 1) - 1e-9)
    return float(np.sort(negatives)[min(rank, len(negatives)) - 1]) if len(negatives) else np.nan


class Thresholds(Record):
    """For one class, by the percentage that is aimed at."""

    sensitivity: dict[int, Number]
    specificity: dict[int, Number]

    @classmethod
    def fit(cls, positive: Bools, probability: Floats, weights: Floats) -> Self:
        rows = repeated(weights, positive.astype(int))
        own, rest = (np.sort(step_of(probability[rows][positive[rows] == side])) for side in (True, False))
        return cls(
            sensitivity={aim: -threshold_for(-own[::-1], aim / 100) / STEPS for aim in _PERCENTS},
            specificity={aim: (threshold_for(rest, aim / 100) + 1) / STEPS for aim in _PERCENTS},
        )
