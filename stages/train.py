"""Fit the approach named on the command line on every fold."""

import sys

from cxrfusion.approaches.crossval import cross_validate, prediction_table
from cxrfusion.approaches.manifest import describe_model
from cxrfusion.approaches.setup import load_job
from cxrfusion.cohort.cases import Cases
from cxrfusion.core import paths
from cxrfusion.core.stage import stage
from cxrfusion.core.storage import atomic, write_csv
from cxrfusion.prepare.folds import load_folds

with stage() as parameters:
    job, cases, folds = load_job(sys.argv[1]), Cases.load(), load_folds()
    with atomic(paths.MODELS / job.approach, folder=True) as models:
        results = cross_validate(job, cases, folds, models)
        describe_model(job, results, cases, folds, parameters.ingest, parameters.images, models)
    results.save()
    write_csv(paths.PREDICTIONS / f"{job.approach}.csv", prediction_table(results, cases, folds))
