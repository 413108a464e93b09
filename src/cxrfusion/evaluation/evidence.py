"""The evaluate stage: every score, interval and test."""

from functools import partial

from cxrfusion.evaluation.bootstrap import replicates, with_intervals
from cxrfusion.evaluation.breakdown import details, pairwise, summary
from cxrfusion.evaluation.comparison import Contender
from cxrfusion.evaluation.pooled import Pooled, tested, tested_externally
from cxrfusion.evaluation.readers import against_readers
from cxrfusion.evaluation.reliability import reliability
from cxrfusion.evaluation.results import ByLevel, Calibrations, Comparisons, Evidence, Intervals, Subgroups
from cxrfusion.evaluation.subgroups import by_subgroup, subgroups_of
from cxrfusion.evaluation.verdict import against_reference, verdict
from cxrfusion.models.results import Trained
from cxrfusion.pipeline.parameters import Evaluation


def gather_evidence(trained: Trained, settings: Evaluation, seed: int) -> Evidence:
    cases, folds, ran = trained.cases, trained.folds, {each.approach: each for each in trained.ran}
    inside = {name: tested(each, cases, folds) for name, each in ran.items()}
    outside = {name: tested_externally(each, cases, folds) for name, each in ran.items()}
    pooled, external = (
        {name: own for name, each in everyone.items() if len((own := each.labelled(cases.followed)).cases)}
        for everyone in (inside, outside)
    )
    resample = partial(replicates, groups=cases.groups, count=settings.resamples, seed=seed)
    contenders = [Contender(name, each, resample(each), ran[name].is_reference) for name, each in pooled.items()]
    factors, tests = subgroups_of(cases, settings.age_bands), against_reference(contenders, "auroc")

    def subgroups(scored: dict[str, Pooled]) -> dict[str, ByLevel]:
        return {name: by_subgroup(each, cases, factors, settings.resamples // 2, seed) for name, each in scored.items()}

    return Evidence(
        summary={each.approach: summary(each, cases, folds) for each in trained.results},
        verdict=verdict(contenders, tests, cases.groups),
        details={name: details(each, cases, folds) for name, each in ran.items()},
        pairwise={name: pairwise(each, cases) for name, each in pooled.items()},
        intervals=Intervals(
            out_of_fold={each.name: with_intervals(each.pooled, cases.groups, each.replicates) for each in contenders},
            external={name: with_intervals(each, cases.groups, resample(each)) for name, each in external.items()},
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
            out_of_fold=subgroups(inside), external=subgroups({name: outside[name] for name in external})
        ),
    )
