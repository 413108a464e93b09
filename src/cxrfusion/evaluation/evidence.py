"""The evaluate stage: every score, interval and test."""

import pandas as pd

from cxrfusion.evaluation.bootstrap import Resampling, with_intervals
from cxrfusion.evaluation.breakdown import details, pairwise, summary
from cxrfusion.evaluation.classes import by_class
from cxrfusion.evaluation.comparison import Contender
from cxrfusion.evaluation.external import validation
from cxrfusion.evaluation.pooled import tested, tested_externally
from cxrfusion.evaluation.readers import against_readers
from cxrfusion.evaluation.reliability import reliability
from cxrfusion.evaluation.results import Calibrations, Comparisons, Evidence, Intervals, Subgroups
from cxrfusion.evaluation.subgroups import by_subgroup
from cxrfusion.evaluation.verdict import against_reference, verdict
from cxrfusion.models.development import Development
from cxrfusion.models.results import Trained
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Evaluation


def gather_evidence(trained: Trained, layout: Layout, settings: Evaluation, seed: int) -> Evidence:
    cases, folds, ran = trained.cases, trained.folds, {each.approach: each for each in trained.ran}
    inside = {name: tested(each, cases, folds) for name, each in ran.items()}
    pooled = {name: own for name, each in inside.items() if len((own := each.labelled(cases)).cases)}
    saved, resampling = (
        {name: Development.load(layout.models / name) for name in ran},
        Resampling(cases.groups, settings.resamples, seed),
    )
    external = {
        name: validation(outside, cases, pd.read_parquet(layout.table), saved[name], settings, resampling)
        for name, each in ran.items()
        if len((outside := tested_externally(each, cases, folds)).labelled(cases).cases)
    }
    contenders = [Contender(name, each, resampling.of(each), ran[name].is_reference) for name, each in pooled.items()]
    tests = against_reference(contenders, "auroc")
    return Evidence(
        summary={each.approach: summary(each, cases, folds) for each in trained.results},
        verdict=verdict(contenders, tests, cases.groups),
        details={name: details(each, cases, folds) for name, each in ran.items()},
        pairwise={name: pairwise(each, cases) for name, each in pooled.items()},
        intervals=Intervals(
            out_of_fold={each.name: with_intervals(each.pooled, cases.groups, each.replicates) for each in contenders},
            external={name: each.scores for name, each in external.items()},
        ),
        comparisons=Comparisons(
            auroc=tests,
            log_loss=against_reference(contenders, "log_loss"),
            readers=against_readers(pooled, cases, settings.resamples, seed),
        ),
        calibration=Calibrations(
            specificity_aimed_at=settings.specificity,
            coverage_aimed_at=settings.coverage,
            approaches={name: reliability(pooled[name], each, cases, folds, settings) for name, each in ran.items()},
        ),
        subgroups=Subgroups(
            out_of_fold={
                name: by_subgroup(each, cases, settings.age_bands, resampling) for name, each in inside.items()
            },
            external={name: each.subgroups for name, each in external.items()},
        ),
        classes={
            name: by_class(each, cases, saved[name].thresholds, settings, resampling) for name, each in pooled.items()
        },
        external=external,
    )
