"""From the members' evidence to probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from cxrfusion.pipeline.arrays import Floats, Ints

# Spreads of the priors, which hold a blend of few patients near the plain one.
_SLOPE_SPREAD = 10.0
_WEIGHT_SPREAD = 0.1
_MIXING_SPREAD = 0.3
_OFFSET_SPREAD = 2.0


@dataclass(frozen=True)
class Blend:
    """softmax(offsets + (the weighted sum of the members' evidence) @ mixing).

    `mixing` lets one leaf's evidence count for another, as when a leaf lies between two others.
    """

    weights: Floats  # (members,), none below zero
    mixing: Floats  # (leaves, leaves)
    offsets: Floats  # (leaves,)

    def probabilities(self, evidence: Floats) -> Floats:
        """`evidence` is (members, cases, leaves)."""
        return softmax(self.offsets + np.tensordot(self.weights, evidence, 1) @ self.mixing, axis=1)


def _fit(evidence: Floats, labels: Ints, counts: Floats, plain: Blend, spreads: tuple[float, float]) -> Blend:
    """The likeliest blend under normal priors about `plain`. `counts` is how much each case counts."""
    members, _, leaves = evidence.shape
    start = np.concatenate([plain.weights, plain.mixing.ravel(), plain.offsets])
    spread = np.repeat([*spreads, _OFFSET_SPREAD], [members, leaves**2, leaves])
    truth = np.eye(leaves)[labels] * counts[:, None]

    def unpack(steps: Floats) -> Blend:
        values = start + steps * spread
        return Blend(values[:members].clip(0), values[members:-leaves].reshape(leaves, leaves), values[-leaves:])

    def loss(steps: Floats) -> tuple[float, Floats]:
        blend = unpack(steps)
        total = np.tensordot(blend.weights, evidence, 1)
        logged = log_softmax(blend.offsets + total @ blend.mixing, axis=1)
        error = np.exp(logged) * counts[:, None] - truth
        slopes = [np.tensordot(evidence, error @ blend.mixing.T, 2), (total.T @ error).ravel(), error.sum(axis=0)]
        return -(truth * logged).sum() + steps @ steps / 2, np.concatenate(slopes) * spread + steps

    bounds = [(-each / spreads[0], None) for each in plain.weights] + [(None, None)] * (leaves**2 + leaves)
    return unpack(minimize(loss, 0 * start, jac=True, method="L-BFGS-B", bounds=bounds).x)


def fit_slope(evidence: Floats, labels: Ints, counts: Floats, shares: Floats) -> float:
    """What turns one member's (cases, leaves) evidence into log odds. For a member that is noise it is near zero."""
    plain = Blend(np.zeros(1), np.eye(len(shares)), np.log(shares))
    return float(_fit(evidence[None], labels, counts, plain, (_SLOPE_SPREAD, 0)).weights[0])


def fit_blend(evidence: Floats, labels: Ints, counts: Floats, shares: Floats, start: Floats) -> Blend:
    """`evidence` is in log odds. With few patients, the members' weights stay near `start`."""
    plain = Blend(start, np.eye(len(shares)), np.log(shares))
    return _fit(evidence, labels, counts, plain, (_WEIGHT_SPREAD, _MIXING_SPREAD))
