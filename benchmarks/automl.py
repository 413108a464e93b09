"""`stack` beside AutoGluon's MultiModalPredictor, on the third of the patients that it was not designed on.

`python -m benchmarks.automl DATA [COHORT ...]` writes benchmarks/results/automl.json. AutoGluon is installed into an
environment of its own, and gets twice the time that `stack` took.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.rivals import contender, environment, last_third, scores, trained_on
from benchmarks.study import RESULTS, ROOT, Project, Record, public_data, study
from cxrfusion.cohort.cases import Cases
from cxrfusion.pipeline.storage import read_json
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.folds import Fold

AUTOGLUON = ("autogluon.multimodal==1.6.3", "torch==2.12.1", "torchvision==0.27.1")
BACKBONE = "resnet18.tv_in1k"  # small enough to converge on a CPU in the time
_MALLOC = [f"MALLOC_{name}_THRESHOLD_={2**28}" for name in ("TRIM", "MMAP")]  # as cxrfusion sets for itself


def _export(project: Project, cases: Cases, fold: Fold) -> None:
    """The same cases for AutoGluon: cropped films, which it augments in its own way, and the table."""
    table, films = pd.read_parquet(project.layout.table), Films.load(project.layout.images).plain()
    table = table.assign(film=[str(project.root / f"data/{case}.png") for case in table.index], label=cases.labels)
    for case, path in enumerate(table["film"]):
        Image.fromarray(films[case]).save(path, compress_level=1)
    for part in ("train", "validation", "test"):
        table.iloc[getattr(fold, part)].to_csv(project.root / f"data/{part}.csv", index=False)


def _run(cohort: str, data: Path, record: Record) -> None:
    with study(cohort, data, approaches=["stack"]) as project:
        seconds = project.stages("plan", "ingest", "images", "features@stack").seconds
        cases = Cases.load(project.layout.cases)
        fold = last_third(cases)
        training, ours = trained_on(project, "stack", cases, [fold])
        seconds += training
        record[f"{cohort}: stack"] = {"seconds": seconds, **scores(ours)}
        python = environment("autogluon", *AUTOGLUON)
        _export(project, cases, fold)
        cost = project.run("env", *_MALLOC, python, ROOT / "benchmarks/autogluon_fit.py", "data", BACKBONE, 2 * seconds)
        found: dict[str, Any] = read_json(project.root / "data/autogluon.json")
        theirs = contender("AutoGluon", cases, [fold], np.array(found.pop("probabilities")))
        record[f"{cohort}: AutoGluon"] = {"seconds": cost.seconds, **scores(theirs, ours), **found}


if __name__ == "__main__":
    folder, results = public_data(), Record("automl", RESULTS)
    for name in sys.argv[2:] or ["rsna", "kermany"]:
        _run(name, folder, results)
