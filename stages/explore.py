"""Describe the patients."""

import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.core import paths
from cxrfusion.core.stage import stage
from cxrfusion.core.storage import write_csv
from cxrfusion.evaluation.characteristics import characteristics, first_cases
from cxrfusion.report.exploration import exploration_figures
from cxrfusion.report.style import save_all

with stage():
    cases = Cases.load()
    table, focus = first_cases(cases, pd.read_parquet(paths.TABLE))
    described = characteristics(table, focus, cases.focus, cases.title)
    write_csv(paths.METRICS / "characteristics.csv", described)
    save_all(exploration_figures(table, focus, cases.focus, cases.title), paths.PLOTS / "explore")
