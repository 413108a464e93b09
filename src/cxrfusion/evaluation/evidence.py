"""The evaluate stage's files, by name. All hold aggregates only."""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from cxrfusion.approaches.results import Results
from cxrfusion.cohort.cases import Cases
from cxrfusion.core.parameters import Evaluation
from cxrfusion.evaluation.bootstrap import replicates, with_intervals
from cxrfusion.evaluation.breakdown import details
from cxrfusion.evaluation.comparison import COMPARED, Contender
from cxrfusion.evaluation.coverage import measured_coverage
from cxrfusion.evaluation.metrics import auroc
from cxrfusion.evaluation.pooled import Pooled, pool, pool_external
from cxrfusion.evaluation.readers import against_readers
from cxrfusion.evaluation.reliability import reliability
from cxrfusion.evaluation.subgroups import by_subgroup, subgroups_of
from cxrfusion.evaluation.verdict import against_reference, verdict
from cxrfusion.prepare.folds import Fold


def _pair_scores(part: Pooled, first: int, second: int) -> dict[str, float]:
    weighed = part.probabilities / part.shares
    margin = weighed[:, second] / (weighed[:, first] + weighed[:, second] + 1e-300)
    positive = part.labels == second
    return {"accuracy": float(((margin > 0.5) == positive).mean()), "auroc": float(auroc(positive, margin))}


def pairwise(pooled: Pooled, cases: Cases) -> dict[str, Any]:
    """The cascade paper's binary tables: each two leaves told apart, on their own cases alone."""
    leaves = cases.tree.leaves
    return {
        f"{leaves[a]} / {leaves[b]}": pooled.where(np.isin(pooled.labels, (a, b))).mean(
            partial(_pair_scores, first=a, second=b)
        )
        for a, b in combinations(np.unique(pooled.labels), 2)
    }


def evidence(
    results: list[Results], cases: Cases, folds: list[Fold], settings: Evaluation, seed: int
) -> dict[str, dict[str, Any]]:
    ran = {each.approach: each for each in results if not each.skipped}
    pooled = {name: pool(each, cases, folds) for name, each in ran.items()}
    resample = partial(replicates, groups=cases.groups, count=settings.resamples, seed=seed)
    contenders = [Contender(name, each, resample(each)) for name, each in pooled.items()]
    external = {name: pool_external(each, cases, folds) for name, each in ran.items() if len(folds[0].external)}
    factors = subgroups_of(cases, settings.age_bands)
    tests = {metric: against_reference(contenders, metric) for metric in COMPARED}
    return {
        "verdict": verdict(contenders, tests["auroc"], cases.groups),
        "details": {name: details(each, cases, folds) for name, each in ran.items()},
        "pairwise": {name: pairwise(each, cases) for name, each in pooled.items()},
        "intervals": {
            "meaning": "95% intervals for the saved model's score on new patients of the same kind.",
            "out_of_fold": {
                each.name: with_intervals(each.pooled, cases.groups, each.replicates) for each in contenders
            },
            "external": {name: with_intervals(each, cases.groups, resample(each)) for name, each in external.items()},
        },
        "comparisons": tests | {"readers": against_readers(pooled, cases, settings.resamples, seed)},
        "calibration": {
            "specificity_aimed_at": settings.specificity,
            "coverage_aimed_at": settings.coverage,
            "approaches": {
                name: reliability(pooled[name], each, cases, folds, settings.specificity)
                | {"conformal": measured_coverage(each, cases, folds, settings.coverage)}
                for name, each in ran.items()
            },
        },
        "subgroups": {
            part: {
                name: by_subgroup(each, cases, factors, settings.resamples // 2, seed) for name, each in scored.items()
            }
            for part, scored in (("out_of_fold", pooled), ("external", external))
        },
    }
