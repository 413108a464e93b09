"""Scores by site, sex and age band."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.bootstrap import Resampling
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


def _subgroups_of(cases: Cases, rows: Ints, age_edges: list[int]) -> dict[str, pd.Series]:
    """For each factor that the cohort records, each of these cases' level. Levels of few patients are merged."""
    frame, found = cases.frame.iloc[rows], {}
    is_part = cases.frame["site"].nunique() > 1  # so that a single external site is named
    factors = {
        "site": frame["site"].replace("", None),
        "sex": frame["sex"],
        "age": _age_bands(frame["age"], sorted(age_edges)),
    }
    for factor, levels in factors.items():
        patients = frame["group"].groupby(levels, observed=True).nunique()
        kept = patients[patients >= TOO_FEW].nlargest(_MOST_LEVELS).sort_index().index.tolist()
        if kept and (levels.nunique() > 1 or (factor == "site" and is_part)):
            merged = levels.astype(object).where(levels.isin(kept), SMALLER).where(levels.notna(), "unknown")
            found[factor] = merged.astype(pd.CategoricalDtype(list(dict.fromkeys([*kept, SMALLER, "unknown"]))))
    return found


def too_small(part: Pooled, groups: Ints) -> str | None:
    """Why these labelled cases cannot be scored, if so."""
    rest = part.cases[part.labels != np.bincount(part.labels, minlength=1).argmax()]
    if len(np.unique(groups[part.cases])) < TOO_FEW or len(np.unique(groups[rest])) < _FEWEST_OTHERS:
        return f"under {TOO_FEW} patients, or under {_FEWEST_OTHERS} outside the commonest class"
    return None


def _scores(part: Pooled, resampling: Resampling) -> Subgroup | SmallSubgroup:
    patients, classes = len(np.unique(resampling.groups[part.cases])), len(np.unique(part.labels))
    if why := too_small(part, resampling.groups):
        return SmallSubgroup(patients=patients, classes_present=classes, undefined=why)
    span = resampling.auroc(part)
    return Subgroup.of(part.scores(), patients=patients, classes_present=classes, low=span.low, high=span.high)


def by_subgroup(pooled: Pooled, cases: Cases, age_edges: list[int], resampling: Resampling) -> ByLevel:
    """`pooled` has the censored cases too, since each subgroup is weighed by its own."""
    found: ByLevel = {}
    fewer = replace(resampling, count=resampling.count // 2)
    for factor, levels in _subgroups_of(cases, np.unique(pooled.cases), age_edges).items():
        for level in levels.cat.categories:
            part = pooled.where((levels[pooled.cases] == level).to_numpy()).labelled(cases)
            if len(part.cases):
                found.setdefault(factor, {})[level] = _scores(part, fewer)
    return found
