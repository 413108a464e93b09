"""Make each fold's synthetic rows."""

from functools import partial

from cxrfusion.cohort.cases import Cases
from cxrfusion.core import paths
from cxrfusion.core.stage import stage
from cxrfusion.core.storage import write_metrics
from cxrfusion.prepare.folds import load_folds
from cxrfusion.synthesis.order import load_order
from cxrfusion.synthesis.rows import make_rows

with stage() as parameters:
    cases, order = Cases.load(), load_order()
    make = partial(make_rows, cases=cases, order=order, settings=parameters.ctgan, seed=parameters.seed)
    found = order.fill(make, "table", load_folds(), paths.CTGAN)
    write_metrics(paths.METRICS / "ctgan.json", {"folds": found}, cases.simulated)
