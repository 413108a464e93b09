"""Bringing an approach's probabilities back to the real class mix, whatever it was rebalanced to."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.documents import Section

_FLOOR = 1e-6
_LOG_SLOPES = (-4.0, 2.0)
_LOG_SLOPE_SPREAD = 1.0  # of a prior about the starting slope, which steadies a fit on few patients
_UNLIKE = 3  # a ratio of two fits' slopes


class Calibration(Section):
    """Temperature scaling with an offset for each leaf: softmax(slope * log p + offsets)."""

    slope: float
    offsets: list[float]

    @classmethod
    def fit(cls, probabilities: Floats, labels: Ints, shares: Floats, weights: Floats | None = None) -> "Calibration":
        """Fit on validation cases, weighted to `shares`, the class mix of the whole training fold."""
        count, leaves = probabilities.shape
        own = np.eye(leaves)[labels] * (1 if weights is None else weights[:, None])
        counts = own.sum(axis=0)
        # A leaf with no validation case spreads its share over all cases, so that it keeps that share.
        targets = np.where(counts > 0, own / np.maximum(counts, 1), 1 / count) * shares * count
        return cls(slope=1, offsets=[0] * leaves).matching(probabilities, targets)

    def matching(self, probabilities: Floats, targets: Floats) -> "Calibration":
        """What brings the probabilities nearest to the targets, whose rows sum to how much each case counts.

        Where they say little, as when all are 0 or 1, it stays near this one.
        """
        start = np.append(np.log(self.slope), self.offsets)
        scores, leaves = np.log(probabilities + _FLOOR), probabilities.shape[1]

        def loss(values: Floats) -> tuple[float, Floats]:
            slope = np.exp(values[0])
            logged = log_softmax(slope * scores + values[1:], axis=1)
            error = np.exp(logged) * targets.sum(axis=1, keepdims=True) - targets
            prior = (values[0] - start[0]) / _LOG_SLOPE_SPREAD**2
            gradient = np.append(slope * (error * scores).sum() + prior, error.sum(axis=0))
            return -(targets * logged).sum() + prior * (values[0] - start[0]) / 2, gradient

        bounds = [_LOG_SLOPES, *[(None, None)] * leaves]
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
        return Calibration(slope=np.exp(best[0]), offsets=best[1:].tolist())

    def carried_to(self, probabilities: Floats, targets: Floats) -> "Calibration | None":
        """`matching` for a second fit on cases that both learnt from, or None if the slope would change too much.

        Then just one of the two has learnt these cases by heart, which says nothing of how they differ on new ones.
        """
        found = self.matching(probabilities, targets)
        return found if 1 / _UNLIKE < found.slope / self.slope < _UNLIKE else None

    def apply(self, probabilities: Floats) -> Floats:
        scores = self.slope * np.log(probabilities + _FLOOR) + self.offsets
        return softmax(scores, axis=1) if len(scores) else scores
