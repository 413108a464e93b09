"""The report's sections, in the order in which a co-author would ask."""

from cxrfusion.report.blocks import Document
from cxrfusion.report.manuscript import METHODS
from cxrfusion.report.run import Run
from cxrfusion.report.sections import (
    cohort,
    comparison,
    elsewhere,
    equation,
    explanations,
    methods,
    quality,
    summary,
    use,
)
from cxrfusion.report.sections.checklists import checklists


def document(run: Run) -> Document:
    sections = {"Verdict": summary.verdict(run), "Cohort": cohort.patients(run)}
    if run.pooled:
        sections |= {
            "Comparison": comparison.approaches(run),
            "Added value": comparison.added_value(run),
            "Thresholds": use.thresholds(run),
            "Calibration": use.calibration(run),
            "External sites": elsewhere.external(run),
            "Each site left out": elsewhere.sites(run),
            "Subgroups": elsewhere.subgroups(run),
            "Printable model": equation.printed(run),
            "Sample size": cohort.sample_size(run),
            "Explanations": explanations.reliance(run),
            "Worst errors": explanations.worst_errors(run),
        }
    sections |= {"Shortcut audit": quality.audit(run), "Processed films": quality.films(run)}
    if run.pooled:
        sections |= {
            "Further curves": comparison.further(run),
            "Synthesis": quality.synthesis(run),
            METHODS: methods.methods(run),
            "Reporting checklists": checklists(run),
        }
    return Document.of(f"Report: {run.cases.title}", run.cases.simulated, sections)
