"""Deal the patients into folds."""

from cxrfusion.cohort.cases import Cases
from cxrfusion.core import paths
from cxrfusion.core.stage import stage
from cxrfusion.core.storage import write_metrics
from cxrfusion.prepare.folds import save_folds
from cxrfusion.prepare.split import describe_folds, make_folds

with stage() as parameters:
    cases = Cases.load()
    folds = make_folds(cases, parameters.split, parameters.seed)
    save_folds(folds)
    write_metrics(paths.METRICS / "split.json", describe_folds(cases, folds), cases.simulated)
