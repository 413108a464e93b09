"""Scores by site, sex and age band."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.bootstrap import replicates, score_interval
from cxrfusion.evaluation.metrics import TOO_FEW, explained
from cxrfusion.evaluation.pooled import Pooled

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


def by_subgroup(pooled: Pooled, cases: Cases, factors: dict[str, pd.Series], count: int, seed: int) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for factor, levels in factors.items():
        for level in levels.cat.categories:
            part = pooled.where((levels == level).to_numpy()[pooled.cases])
            patients = len(np.unique(cases.groups[part.cases]))
            entry: dict[str, Any] = {"patients": patients, "classes_present": len(np.unique(part.labels))}
            rest = part.cases[part.labels != np.bincount(part.labels, minlength=1).argmax()]
            if patients < TOO_FEW or len(np.unique(cases.groups[rest])) < _FEWEST_OTHERS:
                entry["undefined"] = f"under {TOO_FEW} patients, or under {_FEWEST_OTHERS} outside the commonest class"
            else:
                scores = part.scores()
                entry |= explained({name: scores[name] for name in ("auroc", "balanced_accuracy", "log_loss")})
                span = score_interval(part, cases.groups, "auroc", replicates(part, cases.groups, count, seed)["auroc"])
                entry |= {end: span[end] for end in ("low", "high")}
            if patients:
                found.setdefault(factor, {})[level] = entry
    return found
