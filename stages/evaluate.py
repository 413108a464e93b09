"""Score every approach on the pooled out-of-fold predictions."""

from cxrfusion.approaches.results import Results
from cxrfusion.cohort.cases import Cases
from cxrfusion.core import paths
from cxrfusion.core.stage import stage
from cxrfusion.core.storage import write_json, write_metrics
from cxrfusion.evaluation.breakdown import summary
from cxrfusion.evaluation.evidence import evidence
from cxrfusion.prepare.folds import load_folds
from cxrfusion.report.curves import write_curves

with stage() as parameters:
    cases, folds = Cases.load(), load_folds()
    results = [Results.load(approach) for approach in parameters.approaches]
    write_json(paths.METRICS / "summary.json", {each.approach: summary(each, cases, folds) for each in results}, 6)
    for name, found in evidence(results, cases, folds, parameters.evaluation, parameters.seed).items():
        write_metrics(paths.METRICS / f"{name}.json", found, cases.simulated)
    write_curves(results, cases, folds, paths.PLOTS)
