"""A saved model on patients that it never saw: for `split.external`, `validate` and a labelled `predict` alike."""

import numpy as np
import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.bootstrap import Resampling, with_intervals
from cxrfusion.evaluation.classes import by_class, class_evidence
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.results import CALIBRATION, Span, Transfer, Validation
from cxrfusion.evaluation.subgroups import by_subgroup
from cxrfusion.models.development import Development
from cxrfusion.pipeline.parameters import Evaluation


def focus_calibration(pooled: Pooled, cases: Cases, resampling: Resampling) -> dict[str, Span]:
    focus = class_evidence(pooled.against_rest(cases.focus_label), {}, resampling)
    return {key: getattr(focus, key) for key in CALIBRATION}


def transfer(pooled: Pooled, cases: Cases, resampling: Resampling) -> Transfer:
    figures = focus_calibration(pooled, cases, resampling)
    return Transfer(patients=cases.patients(pooled.cases), auroc=resampling.auroc(pooled), **figures)


def validation(
    everyone: Pooled,
    cases: Cases,
    table: pd.DataFrame,
    development: Development,
    settings: Evaluation,
    resampling: Resampling,
) -> Validation:
    """`everyone` has the cases without a label too, and some with one."""
    pooled, rows = everyone.labelled(cases), np.unique(everyone.cases)
    scores = with_intervals(pooled, cases.groups, resampling.of(pooled))
    classes = by_class(pooled, cases, development.thresholds, settings, resampling)
    why = next(
        (each.undefined for name, each in classes.items() if name in cases.focus_classes and each.undefined), None
    )
    profiles = development.profiles_among(cases, table, rows)
    found = {
        "cases": len(rows),
        "patients": cases.patients(rows),
        "auroc": scores["auroc"],
        **focus_calibration(pooled, cases, resampling),
        "scores": scores,
        "classes": classes,
        "subgroups": by_subgroup(everyone, cases, settings.age_bands, resampling),
        "differences": {name: development.patients[name].difference(each) for name, each in profiles.items()},
    }
    return Validation.model_validate(found | ({"undefined": why} if why else {}))
