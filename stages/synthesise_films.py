"""Draw a film for each synthetic row."""

from cxrfusion.cohort.cases import Cases
from cxrfusion.core import paths
from cxrfusion.core.stage import stage
from cxrfusion.core.storage import write_metrics
from cxrfusion.prepare.folds import load_folds
from cxrfusion.synthesis.films import make_films
from cxrfusion.synthesis.order import load_order

with stage() as parameters:
    cases, sources = Cases.load(), (paths.CTGAN, paths.IMPUTED, paths.IMAGES)
    found = make_films(
        cases.labels, load_folds(), load_order(), sources, paths.SYNTHETIC, parameters.cgan, parameters.seed
    )
    write_metrics(paths.METRICS / "cgan.json", {"folds": found}, cases.simulated)
