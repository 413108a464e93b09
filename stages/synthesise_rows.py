"""Make each fold's synthetic rows."""

from cxrfusion.cohort.cases import Cases
from cxrfusion.core import paths
from cxrfusion.core.stage import stage
from cxrfusion.core.storage import write_metrics
from cxrfusion.prepare.folds import load_folds
from cxrfusion.synthesis.order import load_order
from cxrfusion.synthesis.rows import make_rows

with stage() as parameters:
    cases = Cases.load()
    found = make_rows(cases, load_folds(), load_order(), paths.IMPUTED, paths.CTGAN, parameters.ctgan, parameters.seed)
    write_metrics(paths.METRICS / "ctgan.json", {"folds": found}, cases.simulated)
