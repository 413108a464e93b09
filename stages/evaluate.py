"""Score every approach on the pooled out-of-fold predictions."""

from cxrfusion.approaches.results import Results
from cxrfusion.cohort.cases import Cases
from cxrfusion.core import paths
from cxrfusion.core.stage import stage
from cxrfusion.core.storage import write_json, write_metrics
from cxrfusion.evaluation.breakdown import details, summary
from cxrfusion.prepare.folds import load_folds
from cxrfusion.report.console import closing_lines
from cxrfusion.report.curves import write_curves

with stage() as parameters:
    cases, folds = Cases.load(), load_folds()
    results = [Results.load(approach) for approach in parameters.approaches]
    headlines = {each.approach: summary(each, cases, folds) for each in results}
    write_json(paths.METRICS / "summary.json", headlines, digits=6)
    found = {each.approach: details(each, cases, folds) for each in results if not each.skipped}
    write_metrics(paths.METRICS / "details.json", found, cases.simulated)
    write_curves(results, cases, folds, paths.PLOTS)
    print(closing_lines(headlines, results, cases))
