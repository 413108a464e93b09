"""Show what each fitted model relies on."""

from cxrfusion.approaches.results import Results
from cxrfusion.cohort.cases import Cases
from cxrfusion.core import paths
from cxrfusion.core.stage import stage
from cxrfusion.core.storage import write_metrics
from cxrfusion.evaluation.explanation import explain
from cxrfusion.prepare.folds import load_folds
from cxrfusion.report.explained import explanation_figures
from cxrfusion.report.style import save_all

with stage() as parameters:
    cases = Cases.load()
    found = explain([Results.load(name) for name in parameters.approaches], cases, load_folds(), parameters.seed)
    write_metrics(
        paths.METRICS / "explanations.json", {name: each.measures for name, each in found.items()}, cases.simulated
    )
    save_all(explanation_figures(found, cases, parameters.seed), paths.REPORT / "explanations")
