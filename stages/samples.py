"""Draw what preparation and synthesis made, for the first fold."""

from cxrfusion.cohort.cases import Cases
from cxrfusion.core import paths
from cxrfusion.core.stage import stage
from cxrfusion.core.storage import read_json
from cxrfusion.prepare.folds import load_folds
from cxrfusion.report.imputation import imputation_figures
from cxrfusion.report.samples import sample_figures
from cxrfusion.report.style import save_all

with stage() as parameters:
    cases, fold = Cases.load(), load_folds()[0]
    importance = read_json(paths.METRICS / "impute.json")["importance"]
    save_all(imputation_figures(paths.IMPUTED / fold.name, importance, cases.title), paths.PLOTS / "impute")
    save_all(sample_figures(cases, fold, parameters.images), paths.REPORT / "samples")
