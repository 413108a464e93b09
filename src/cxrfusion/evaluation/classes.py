"""One class against the rest, with intervals: its ranking, its calibration and its operating points."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.bootstrap import (
    Resampling,
    Totals,
    by_rank,
    plain_interval,
    score_interval,
    share_interval,
    unresampled,
)
from cxrfusion.evaluation.metrics import area_under, average_precision, ratio
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.reliability import benefit_of, slope_fit
from cxrfusion.evaluation.results import NO_SPAN, ClassEvidence, OperatingPoint, Span
from cxrfusion.models.thresholds import STEPS, Thresholds, percent_for
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.parameters import Evaluation

CELLS = ("true_negatives", "false_positives", "false_negatives", "true_positives")  # by twice the label, plus the call
# Each share as the cell that is right, and the one that is wrong.
_SHARES = {"sensitivity": (3, 2), "specificity": (0, 1), "ppv": (3, 1), "npv": (0, 2)}


def acting_threshold(pooled: Pooled, settings: Evaluation) -> float:
    """For the second leaf: the risk at which the user would act or, if she has not said, its share in training."""
    return float(np.clip(round(STEPS * (settings.threshold or pooled.shares[:, 1].mean())), 1, STEPS - 1) / STEPS)


def _rules(pooled: Pooled, saved: Thresholds | None, settings: Evaluation) -> dict[str, float]:
    found = {}
    for name in ("sensitivity", "specificity") if saved else ():
        aim = percent_for(getattr(settings, name))
        found[f"aims at {aim}% {name}"] = getattr(saved, name)[aim]
    acting = "the chosen risk" if settings.threshold else "the class's share in training"
    return {rule: each for rule, each in found.items() if np.isfinite(each)} | {
        acting: acting_threshold(pooled, settings)
    }


def cells_at(part: Pooled, threshold: float) -> Ints:
    """For each row, its position in CELLS."""
    return 2 * part.labels + (part.probabilities[:, 1] >= threshold)


def _measures(part: Pooled, totals: Totals, thresholds: list[float]) -> dict[str, Floats]:
    (own, rest), given = by_rank(part, 1, totals), part.probabilities[:, 1]
    slope, moves = slope_fit(part.labels == 1, given, part.weights)
    # A resample's slope is one step of Newton's method from the cohort's, so nothing is fitted again.
    expected, step = (totals(0 * part.labels, 1, each)[:, 0] for each in (given, moves))
    found = {
        "auroc": area_under(own, rest),
        "auprc": average_precision(own, rest),
        "slope": slope + step,
        "ratio": ratio(own.sum(axis=1), expected),
        "observed": ratio(own.sum(axis=1), (own + rest).sum(axis=1)),
    }
    for number, threshold in enumerate(thresholds):
        found |= {
            f"{cell}{number}": each for cell, each in zip(CELLS, totals(cells_at(part, threshold), 4).T, strict=True)
        }
    return found


def _point(pooled: Pooled, groups: Ints, rule: str, threshold: float, counts: Floats, drawn: Floats) -> OperatingPoint:
    """`counts` is by CELLS, and `drawn` has a second axis for the resamples."""
    cells, shares = cells_at(pooled, threshold), {}
    for name, pair in _SHARES.items():
        value, values = (ratio(each[pair[0]], each[pair[0]] + each[pair[1]]) for each in (counts, drawn))
        patients = len(np.unique(groups[pooled.cases[np.isin(cells, pair)]]))
        shares[name] = share_interval(pooled, float(value), values, patients)
    benefit = plain_interval(pooled, float(benefit_of(counts, threshold)), benefit_of(drawn, threshold))
    return OperatingPoint.model_validate(
        {
            "rule": rule,
            "threshold": threshold,
            "net_benefit": benefit,
            **dict(zip(CELLS, counts, strict=True)),
            **shares,
        }
    )


def _ratio_interval(pooled: Pooled, found: Mapping[str, float], drawn: Floats, patients: int) -> Span:
    """Centiles are too narrow for a few events, so this is the observed share's interval, with the ratio's variance."""
    observed, value = found["observed"], found["ratio"]
    expected = observed / value if observed else pooled.probabilities[:, 1].mean()
    # Patients whose risks are known to differ vary less than a plain share of as many would.
    most = patients if observed in (0, 1) else math.inf
    share = share_interval(pooled, observed, drawn * expected, most)
    return Span(value=value, low=share.low / expected, high=share.high / expected)


def class_evidence(pooled: Pooled, rules: Mapping[str, float], resampling: Resampling) -> ClassEvidence:
    """`pooled` has two leaves, and only labelled cases. With several findings, each figure is their mean."""
    groups, scorer = resampling.groups, partial(_measures, thresholds=list(rules.values()))
    found, drawn = unresampled(pooled, scorer), resampling.of(pooled, scorer)
    patients, everyone = (len(np.unique(groups[each])) for each in (pooled.cases[pooled.labels == 1], pooled.cases))
    points = [
        _point(
            pooled,
            groups,
            rule,
            threshold,
            *(np.array([each[f"{cell}{at}"] for cell in CELLS]) for each in (found, drawn)),
        )
        for at, (rule, threshold) in enumerate(rules.items())
    ]
    is_mixed = np.isfinite(found["auroc"])
    why = "the probabilities do not overlap between the classes" if is_mixed else "the cases are all of one class"
    return ClassEvidence(
        patients=patients,
        observed=found["observed"],
        auroc=score_interval(pooled, groups, "auroc", drawn["auroc"]),
        auprc=share_interval(pooled, found["auprc"], drawn["auprc"], patients) if is_mixed else NO_SPAN,
        calibration_slope=plain_interval(pooled, found["slope"], drawn["slope"]),
        observed_over_expected=_ratio_interval(pooled, found, drawn["ratio"], everyone),
        operating_points=points,
        **({} if np.isfinite(found["slope"]) else {"undefined": why}),
    )


def by_class(
    pooled: Pooled, cases: Cases, saved: Mapping[str, Thresholds], settings: Evaluation, resampling: Resampling
) -> dict[str, ClassEvidence]:
    """`saved` is the model's own thresholds."""
    each = {name: own for name, at in cases.distinct_classes.items() if len((own := pooled.of_class(*at)).cases)}
    return {name: class_evidence(own, _rules(own, saved.get(name), settings), resampling) for name, own in each.items()}
