"""Impute, scale and reduce the table on each fold."""

import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.core import paths
from cxrfusion.core.stage import stage
from cxrfusion.core.storage import write_metrics
from cxrfusion.prepare.folds import load_folds
from cxrfusion.prepare.tables import impute_folds

with stage() as parameters:
    found = impute_folds(pd.read_parquet(paths.TABLE), load_folds(), paths.IMPUTED, parameters.impute, parameters.seed)
    write_metrics(paths.METRICS / "impute.json", found, Cases.load().simulated)
