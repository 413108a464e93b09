"""`stack` beside CatBoost and AutoGluon's TabularPredictor: `python -m benchmarks.tables DATA [COHORT ...]`.

All have the same columns, patients and cores. The seconds are those of a whole process, with its imports.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.rivals import contender, environment, last_third, scores, trained_on
from benchmarks.study import RESULTS, ROOT, Record, public_data, study
from cxrfusion.cohort.cases import Cases
from cxrfusion.prepare.folds import load_folds

TARGETS = {"stonybrook": "death", "support": "in_hospital", "physionet": "death"}
AUTOGLUON = ("autogluon.tabular[lightgbm,catboost,xgboost,fastai]==1.6.3", "torch==2.13.0", "pyarrow")
AUTOGLUON += ("plum-dispatch==2.5.8",)  # with a later one, its fastai network fails


def _run(cohort: str, data: Path, python: Path, record: Record) -> None:
    with study(cohort, data, approaches=["stack"], target=TARGETS[cohort]) as project:
        project.stages("plan", "ingest", "split", "images", "features@stack")
        layout, cases = project.layout, Cases.load(project.layout.cases)
        pd.read_parquet(layout.table).assign(label=cases.labels).to_parquet(layout.data / "rival.parquet")
        for design, folds in {"five folds": load_folds(layout.folds), "last third": [last_third(cases)]}.items():
            seconds, ours = trained_on(project, "stack", cases, folds)
            record[f"{cohort}, {design}: stack"] = {"seconds": seconds, **scores(ours)}
            for name in ("CatBoost", "AutoGluon"):
                seconds = project.run(python, ROOT / "benchmarks/tabular_fit.py", name, "data").seconds
                theirs = contender(name, cases, folds, np.load(layout.data / "rival.npy"))
                record[f"{cohort}, {design}: {name}"] = {"seconds": seconds, **scores(theirs, ours)}


if __name__ == "__main__":
    folder, results, rival = public_data(), Record("tables", RESULTS), environment("tabular", *AUTOGLUON)
    for name in sys.argv[2:] or TARGETS:
        _run(name, folder, rival, results)
