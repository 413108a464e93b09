"""A saved model on patients that it never saw: for `split.external`, `validate` and a labelled `predict` alike."""

import numpy as np
import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.bootstrap import Resampling, with_intervals
from cxrfusion.evaluation.classes import by_class, class_evidence
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.results import Validation
from cxrfusion.evaluation.subgroups import by_subgroup
from cxrfusion.models.development import Development
from cxrfusion.pipeline.parameters import Evaluation


def validation(
    everyone: Pooled, cases: Cases, table: pd.DataFrame, development: Development, settings: Evaluation, seed: int
) -> Validation:
    """`everyone` has the cases without a label too, and some with one."""
    pooled, rows = everyone.labelled(cases.followed), np.unique(everyone.cases)
    resampling = Resampling(cases.groups, settings.resamples, seed)
    scores = with_intervals(pooled, cases.groups, resampling.of(pooled))
    classes = by_class(pooled, cases, development.thresholds, settings, resampling)
    focus = (
        class_evidence(pooled.against_rest(cases.focus_label), {}, resampling)
        if cases.findings
        else classes[cases.focus]
    )
    profiles = development.profiles_among(cases, table, rows)
    return Validation(
        cases=len(rows),
        patients=cases.patients(rows),
        auroc=scores["auroc"],
        calibration_slope=focus.calibration_slope,
        observed_over_expected=focus.observed_over_expected,
        scores=scores,
        classes=classes,
        subgroups=by_subgroup(everyone, cases, settings.age_bands, resampling),
        differences={name: development.patients[name].difference(each) for name, each in profiles.items()},
        **({"undefined": focus.undefined} if focus.undefined else {}),
    )
