"""Draw a film for each synthetic row."""

from functools import partial

from cxrfusion.cohort.cases import Cases
from cxrfusion.core import paths
from cxrfusion.core.stage import stage
from cxrfusion.core.storage import write_metrics
from cxrfusion.prepare.folds import load_folds
from cxrfusion.synthesis.films import make_films
from cxrfusion.synthesis.order import load_order

with stage() as parameters:
    cases, order = Cases.load(), load_order()
    make = partial(make_films, labels=cases.labels, order=order, settings=parameters.cgan, seed=parameters.seed)
    found = order.fill(make, "image", load_folds(), paths.SYNTHETIC)
    write_metrics(paths.METRICS / "cgan.json", {"folds": found}, cases.simulated)
