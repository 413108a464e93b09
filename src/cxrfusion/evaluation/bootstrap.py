"""Intervals by resampling groups of patients.

The predictions stay as they are, so an interval describes these fitted models on new patients of the same kind.
It leaves out how much another training run would differ; the paired tests allow for that.
"""

import numpy as np
from scipy.sparse import csr_array

from cxrfusion.core.arrays import Floats, Ints
from cxrfusion.evaluation.metrics import HEADLINE, call_scores, case_losses, ratio
from cxrfusion.evaluation.pooled import Pooled

LEVEL = 0.95
_CHUNK = 100  # resamples in memory at once


def _replicate(part: Pooled, group: Ints, weights: Floats) -> dict[str, Floats]:
    """Each headline score under each row of `weights`, which says how often each group was drawn."""

    def totals(bins: Ints, size: int, values: Floats | float = 1) -> Floats:
        return weights @ csr_array((np.ones(len(bins)) * values, (group, bins)), (weights.shape[1], size))

    leaves = part.probabilities.shape[1]
    matrix = totals(part.labels * leaves + part.called, leaves**2).reshape(-1, leaves, leaves)
    areas = []
    for label in np.unique(part.labels):
        distinct, rank = np.unique(part.probabilities[:, label], return_inverse=True)
        own, rest = (totals(rank, len(distinct), side) for side in (part.labels == label, part.labels != label))
        areas.append(ratio((own * (rest.cumsum(1) - rest / 2)).sum(1), own.sum(1) * rest.sum(1)))
    return call_scores(matrix) | {
        "auroc": ratio(np.nansum(areas, axis=0), np.isfinite(areas).sum(axis=0)),
        "log_loss": ratio(totals(0 * group, 1, case_losses(part.labels, part.probabilities))[:, 0], matrix.sum((1, 2))),
    }


def replicates(pooled: Pooled, groups: Ints, count: int, seed: int) -> dict[str, Floats]:
    """`count` values of each headline score. The same cases and seed give the same resamples, so two
    approaches' replicates can be subtracted."""
    names, group = np.unique(groups[pooled.cases], return_inverse=True)
    rng = np.random.default_rng(seed)
    found: dict[str, list[Floats]] = {name: [] for name in HEADLINE}
    for start in range(0, count, _CHUNK):
        draws = rng.integers(len(names), size=(min(_CHUNK, count - start), len(names)))
        weights = np.array([np.bincount(each, minlength=len(names)) for each in draws], float)
        repeats = [pooled.repeat == repeat for repeat in np.unique(pooled.repeat)]
        scored = [_replicate(pooled.where(rows), group[rows], weights) for rows in repeats]
        for name in HEADLINE:
            found[name].append(np.mean([each[name] for each in scored], axis=0))
    return {name: np.concatenate(parts) for name, parts in found.items()}


def interval(values: Floats) -> dict[str, float]:
    defined = values[np.isfinite(values)]
    low, high = np.quantile(defined, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]) if len(defined) else (np.nan, np.nan)
    return {"low": float(low), "high": float(high)}


def with_intervals(pooled: Pooled, drawn: dict[str, Floats]) -> dict[str, dict[str, float]]:
    scores = pooled.scores()
    return {name: {"value": scores[name], **interval(drawn[name])} for name in HEADLINE}
