"""Intervals by resampling groups of patients.

Resampling leaves the predictions as they are. In cross-validation that misses half the variance, since each patient
also trained the models that scored the others. benchmarks/uncertainty.py measures the coverage.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import stats
from scipy.sparse import csr_array

from cxrfusion.evaluation.metrics import HEADLINE, area_under, call_scores, case_losses, defined_mean, ratio
from cxrfusion.evaluation.pooled import Pooled, mean_of
from cxrfusion.evaluation.results import NO_SPAN, Span
from cxrfusion.pipeline.arrays import Floats, Ints

LEVEL = 0.95
_RANGES = {"mcc": (-1, 1), "log_loss": (0, np.inf)}  # the other scores lie between 0 and 1
_CHUNK = 100  # resamples in memory at once


Totals = Callable[..., Floats]  # see `_totals`
Scorer = Callable[[Pooled, Totals], dict[str, Floats]]


def _totals(group: Ints, draws: Floats, weights: Floats, bins: Ints, size: int, values: Floats | float = 1) -> Floats:
    """(resamples, size): the weighted sum of the rows' values in each bin. `draws` says how often each group came."""
    return draws @ csr_array((weights * values, (group, bins)), (draws.shape[1], size))


def by_rank(part: Pooled, label: int, totals: Totals) -> tuple[Floats, Floats]:
    """(resamples, distinct probabilities, rising): how many cases of this leaf have each, and how many others."""
    distinct, rank = np.unique(part.probabilities[:, label], return_inverse=True)
    return totals(rank, len(distinct), part.labels == label), totals(rank, len(distinct), part.labels != label)


def headline_scorer(part: Pooled, totals: Totals) -> dict[str, Floats]:
    leaves = part.probabilities.shape[1]
    matrix = totals(part.labels * leaves + part.called, leaves**2).reshape(-1, leaves, leaves)
    areas = np.array([area_under(*by_rank(part, label, totals)) for label in np.unique(part.labels)])
    losses = totals(0 * part.labels, 1, case_losses(part.labels, part.probabilities))[:, 0]
    found = call_scores(matrix) | {
        "auroc": defined_mean(areas, axis=0),
        "log_loss": ratio(losses, matrix.sum((1, 2))),
    }
    return {name: found[name] for name in HEADLINE}


def replicates(
    pooled: Pooled, groups: Ints, count: int, seed: int, scorer: Scorer = headline_scorer
) -> dict[str, Floats]:
    """`count` values of each score, by default the headline ones. The same cases and seed give the same resamples, so
    two approaches' replicates can be subtracted."""
    names, group = np.unique(groups[pooled.cases], return_inverse=True)
    parts = [(pooled.where(rows), group[rows]) for rows in pooled.parts]
    rng, chunks = np.random.default_rng(seed), []
    for start in range(0, count, _CHUNK):
        draws = rng.integers(len(names), size=(min(_CHUNK, count - start), len(names)))
        counts = np.array([np.bincount(each, minlength=len(names)) for each in draws], float)
        chunks.append(mean_of([scorer(part, partial(_totals, own, counts, part.weights)) for part, own in parts]))
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}


@dataclass(frozen=True)
class Resampling:
    groups: Ints  # by case
    count: int
    seed: int

    def of(self, pooled: Pooled, scorer: Scorer = headline_scorer) -> dict[str, Floats]:
        return replicates(pooled, self.groups, self.count, self.seed, scorer)

    def auroc(self, pooled: Pooled) -> Span:
        return score_interval(pooled, self.groups, "auroc", self.of(pooled)["auroc"])


def unresampled(pooled: Pooled, scorer: Scorer) -> dict[str, float]:
    """A scorer's values on the cases as they are."""

    def score(part: Pooled) -> dict[str, float]:
        found = scorer(part, partial(_totals, 0 * part.cases, np.ones((1, 1)), part.weights))
        return {name: float(each[0]) for name, each in found.items()}

    return pooled.mean(score)


def interval(values: Floats, level: float = LEVEL) -> dict[str, float]:
    defined = values[np.isfinite(values)]
    low, high = np.quantile(defined, [(1 - level) / 2, (1 + level) / 2]) if len(defined) else (np.nan, np.nan)
    return {"low": float(low), "high": float(high)}


def _gain_from_averaging(pooled: Pooled) -> float:
    """How much higher the AUROC of the mean of all the fold models is than that of one, from the mean of two."""
    if pooled.second is None:
        return 0
    rows = np.isfinite(pooled.second[:, 0])
    twice, second = pooled.where(rows), pooled.second[rows]
    one, other, both = (
        replace(twice, probabilities=each).scores()["auroc"]
        for each in (twice.probabilities, second, (twice.probabilities + second) / 2)
    )
    # A mean of n models sheds 1 - 1/n of their noise.
    return np.nan_to_num(both - (one + other) / 2) * 2 * (1 - 1 / len(np.unique(pooled.fold)))


def _wilson(share: float, drawn: Floats, most: float, level: float, widening: float = 1) -> tuple[float, float]:
    """Wilson's interval, with as many trials as give it the bootstrap's variance.

    The bootstrap sees too little variance when a few patients happen to fall the same way, so they are at most `most`.
    """
    drawn = drawn[np.isfinite(drawn)]
    trials = min(most, share * (1 - share) / drawn.var()) if 0 < share < 1 and len(drawn) and drawn.var() else most
    pull = ratio((widening * stats.norm.isf((1 - level) / 2)) ** 2, trials)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (share + pull / 2 - reach) / (1 + pull), (share + pull / 2 + reach) / (1 + pull)


def _most_trials(pooled: Pooled, groups: Ints) -> float:
    """What Newcombe's variance of an AUROC near 1 allows these patients."""
    sides = []
    for part in map(pooled.asking, np.unique(pooled.question)):
        leaves = np.unique(part.labels)
        for leaf in leaves if len(leaves) > 2 else leaves[1:]:  # two classes have one AUROC between them
            sides.append([len(np.unique(groups[part.cases[(part.labels == leaf) == side]])) for side in (True, False)])
    own, rest = np.array(sides).T
    return len(own) / ratio(own + rest, 4 * own * rest).mean()


def plain_interval(pooled: Pooled, value: float, drawn: Floats, level: float = LEVEL) -> Span:
    """The replicates' centiles, widened in cross-validation."""
    ends = {end: value + pooled.widening * (each - value) for end, each in interval(drawn, level).items()}
    return Span(value=value, **ends)


def share_interval(pooled: Pooled, value: float, drawn: Floats, patients: float) -> Span:
    """For a share of this many patients."""
    if not (np.isfinite(value) and patients):
        return NO_SPAN
    value = float(np.clip(value, 0, 1))
    low, high = np.clip(_wilson(value, drawn, patients, LEVEL, pooled.widening), 0, 1)
    return Span(value=value, low=low, high=high)


def score_interval(pooled: Pooled, groups: Ints, name: str, drawn: Floats, level: float = LEVEL) -> Span:
    """A headline score with its interval, from its replicates."""
    plain = plain_interval(pooled, value := pooled.scores()[name], drawn, level)
    ends = plain.low, plain.high
    if name == "auroc" and np.isfinite(value):
        ends = _wilson(value, drawn, _most_trials(pooled, groups), level)
        if pooled.crossed:  # the saved model is the mean of the fold models, and may be well above any one of them
            averaged = interval(drawn, level)["high"] + _gain_from_averaging(pooled)
            ends = min(plain.low, ends[0]), max(plain.high, averaged)
    low, high = np.clip(ends, *_RANGES.get(name, (0, 1))).tolist()
    return Span(value=value, low=low, high=high)


def with_intervals(pooled: Pooled, groups: Ints, drawn: dict[str, Floats]) -> dict[str, Span]:
    return {name: score_interval(pooled, groups, name, drawn[name]) for name in HEADLINE}
