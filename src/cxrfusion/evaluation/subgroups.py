"""Scores by site, sex and age band."""

from itertools import pairwise

import numpy as np
import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.bootstrap import replicates, score_interval
from cxrfusion.evaluation.metrics import TOO_FEW
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.results import ByLevel, SmallSubgroup, Subgroup
from cxrfusion.pipeline.arrays import Ints

SMALLER = "(smaller groups)"
_MOST_LEVELS = 8
_FEWEST_OTHERS = 5


def _age_bands(ages: pd.Series, edges: list[int]) -> pd.Series:
    names = [
        f"under {edges[0]}",
        *(f"{a} to {b - 1}" for a, b in pairwise(edges)),
        f"{edges[-1]} and over",
    ]
    return pd.cut(ages, [-np.inf, *edges, np.inf], right=False, labels=names)


def subgroups_of(cases: Cases, age_edges: list[int]) -> dict[str, pd.Series]:
    """For each factor that the cohort records, every case's level. Levels of few patients are merged."""
    frame, found = cases.frame, {}
    factors = {
        "site": frame["site"].replace("", None),
        "sex": frame["sex"],
        "age": _age_bands(frame["age"], sorted(age_edges)),
    }
    for factor, levels in factors.items():
        patients = frame["group"].groupby(levels, observed=True).nunique()
        kept = patients[patients >= TOO_FEW].nlargest(_MOST_LEVELS).sort_index().index.tolist()
        if kept and levels.nunique() > 1:
            merged = levels.astype(object).where(levels.isin(kept), SMALLER).where(levels.notna(), "unknown")
            found[factor] = merged.astype(pd.CategoricalDtype(list(dict.fromkeys([*kept, SMALLER, "unknown"]))))
    return found


def _scores(part: Pooled, groups: Ints, resamples: int, seed: int) -> Subgroup | SmallSubgroup:
    patients, classes = len(np.unique(groups[part.cases])), len(np.unique(part.labels))
    rest = part.cases[part.labels != np.bincount(part.labels).argmax()]
    if patients < TOO_FEW or len(np.unique(groups[rest])) < _FEWEST_OTHERS:
        why = f"under {TOO_FEW} patients, or under {_FEWEST_OTHERS} outside the commonest class"
        return SmallSubgroup(patients=patients, classes_present=classes, undefined=why)
    span = score_interval(part, groups, "auroc", replicates(part, groups, resamples, seed)["auroc"])
    return Subgroup.of(part.scores(), patients=patients, classes_present=classes, low=span.low, high=span.high)


def by_subgroup(pooled: Pooled, cases: Cases, factors: dict[str, pd.Series], resamples: int, seed: int) -> ByLevel:
    """`pooled` has the censored cases too, since each subgroup is weighed by its own."""
    found: ByLevel = {}
    for factor, levels in factors.items():
        for level in levels.cat.categories:
            part = pooled.where((levels == level).to_numpy()[pooled.cases]).labelled(cases.followed)
            if len(part.cases):
                found.setdefault(factor, {})[level] = _scores(part, cases.groups, resamples, seed)
    return found
