"""metrics/added_value.json: what the recommended model gains over each rival, on the same cases and folds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.bootstrap import Resampling, Scorer, Totals, headline_scorer, unresampled
from cxrfusion.evaluation.classes import acting_threshold, cells_at
from cxrfusion.evaluation.comparison import Difference, judge
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.reliability import benefit_of
from cxrfusion.evaluation.rivals import Rival
from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.parameters import Evaluation
from cxrfusion.pipeline.records import Number, Record

_BETTER = {"auroc": 1, "log_loss": -1, "net_benefit": 1}


class Gain(Record):
    """Above 0, the model is the better. The interval and p have Holm's correction for the other rivals."""

    gain: Number
    low: Number
    high: Number
    p: Number


class OtherGain(Gain):
    value: Number  # the rival's own


class AddedValue(Gain):
    """Its own gain is in AUROC."""

    auroc: Number
    model_auroc: Number | None = None  # on the same cases
    about: str | None = None
    cases: int | None = None
    log_loss: OtherGain | None = None
    net_benefit: OtherGain | None = None
    thresholds: dict[str, float] | None = None  # of the net benefit, by class
    undefined: str | None = None


def _measures(part: Pooled, totals: Totals, label: int, thresholds: list[float]) -> dict[str, Floats]:
    found, threshold = headline_scorer(part, totals), thresholds[part.question[0]]
    counts = totals(cells_at(part.against_rest(label), threshold), 4).T
    return {"auroc": found["auroc"], "log_loss": found["log_loss"], "net_benefit": benefit_of(counts, threshold)}


@dataclass(frozen=True)
class _Measured:
    values: dict[str, float]
    drawn: dict[str, Floats]
    folds: list[dict[str, float]]

    @classmethod
    def of(cls, pooled: Pooled, scorer: Scorer, resampling: Resampling) -> "_Measured":
        folds = [unresampled(pooled.where(pooled.fold == each), scorer) for each in np.unique(pooled.fold)]
        return cls(unresampled(pooled, scorer), resampling.of(pooled, scorer), folds)

    def less(self, other: "_Measured", name: str, pooled: Pooled) -> Difference:
        sign, folds = _BETTER[name], np.array([a[name] - b[name] for a, b in zip(self.folds, other.folds, strict=True)])
        value, drawn = self.values[name] - other.values[name], self.drawn[name] - other.drawn[name]
        return Difference.of("", "", sign * value, drawn, folds, pooled)


def focus_in(rival: Rival, cases: Cases) -> int:
    """A score's rows already have the focus against the rest."""
    return 1 if rival.ranking else cases.focus_label


def added_value(
    model: Pooled, rivals: Mapping[str, Rival | str], cases: Cases, settings: Evaluation, resampling: Resampling
) -> dict[str, AddedValue]:
    """`model` has the cases without a label too. A rival that is a text is why there is none."""
    thresholds = {name: acting_threshold(model.of_class(*at), settings) for name, at in cases.focus_classes.items()}
    found: dict[str, dict[str, Any]] = {}
    families: dict[str, dict[str, tuple[Difference, float]]] = {measure: {} for measure in _BETTER}
    for name, rival in rivals.items():
        if isinstance(rival, str):
            found[name] = dict.fromkeys(["auroc", *Gain.model_fields], np.nan) | {"undefined": rival}
            continue
        scorer = partial(_measures, label=focus_in(rival, cases), thresholds=list(thresholds.values()))
        ours = _Measured.of(rival.model, scorer, resampling)
        own, ranked = (each and _Measured.of(each, scorer, resampling) for each in (rival.own, rival.ranking))
        for measure, family in families.items():
            if theirs := (ranked if measure == "auroc" else None) or own:
                family[name] = ours.less(theirs, measure, rival.model), theirs.values[measure]
        about = {"about": rival.about, "cases": len(np.unique(rival.model.cases)), "thresholds": thresholds}
        found[name] = about | {"model_auroc": ours.values["auroc"]}
    for measure, family in families.items():
        tests = judge([each for each, _ in family.values()], are_alike=False)
        for (name, (_, value)), test in zip(family.items(), tests, strict=True):
            gain = {"gain": test.difference, "low": test.low, "high": test.high, "p": test.p_corrected}
            if measure == "auroc":
                gain |= {end: np.clip(gain[end], -1, 1) for end in ("low", "high")}
            found[name] |= gain | {"auroc": value} if measure == "auroc" else {measure: gain | {"value": value}}
    return {name: AddedValue(**each) for name, each in found.items()}
