"""Write the report, and print the verdict."""

from cxrfusion.core import paths
from cxrfusion.core.stage import stage
from cxrfusion.report.blocks import write_page
from cxrfusion.report.run import Run
from cxrfusion.report.sections import sections
from cxrfusion.report.verdict import closing_lines

with stage() as parameters:
    run = Run.load(parameters)
    write_page(f"cxrfusion report: {run.cases.title}", sections(run), paths.REPORT, run.cases.simulated)
    print(closing_lines(run), f"The report is {paths.REPORT / 'index.html'}.", sep="\n")
