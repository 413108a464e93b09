"""`stack` beside AutoGluon's MultiModalPredictor, on the third of the patients that it was not designed on.

`python -m benchmarks.automl DATA [COHORT ...]` writes benchmarks/out/automl.json. AutoGluon is installed into an
environment of its own, and gets twice the time that `stack` took.
"""

import subprocess
import sys
import venv
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.study import OUT, ROOT, Project, Record, public_data, study
from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.bootstrap import replicates, score_interval
from cxrfusion.evaluation.comparison import Contender, compare
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.models.results import Results
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.storage import read_json
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.folds import Fold, save_folds
from cxrfusion.prepare.split import deal, set_aside

AUTOGLUON = ("autogluon.multimodal==1.6.3", "torch==2.12.1", "torchvision==0.27.1")
BACKBONE = "resnet18.tv_in1k"  # small enough to converge on a CPU in the time
_MALLOC = [f"MALLOC_{name}_THRESHOLD_={2**28}" for name in ("TRIM", "MMAP")]  # as cxrfusion sets for itself
_THIRD_SEED = 2027


def _environment() -> Path:
    folder = OUT / "autogluon"
    if not folder.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([folder / "bin/python", "-m", "pip", "install", "--quiet", *AUTOGLUON], check=True)
    return folder / "bin/python"


def _fold(cases: Cases, number: int, known: Ints, test: Ints) -> Fold:
    aside = set_aside(cases.labels[known], cases.groups[known], 0.2, number)
    return Fold(0, number, known[~aside], known[aside], test, test[:0], np.arange(len(cases.filmless)))


def _pooled(cases: Cases, rows: Ints, given: Floats) -> Pooled:
    return Pooled.once(rows, cases.labels[rows], given.argmax(1), given, given.mean(axis=0))


def _stack(project: Project, cases: Cases, folds: list[Fold]) -> tuple[float, Pooled]:
    save_folds(folds, project.layout.folds)
    seconds = project.stages("train@stack").seconds
    given = np.concatenate([each.test for each in Results.load("stack", project.layout.training).folds])
    return seconds, _pooled(cases, np.concatenate([each.test for each in folds]), given)


def _export(project: Project, cases: Cases, fold: Fold) -> None:
    """The same cases for AutoGluon: cropped films, which it augments in its own way, and the table."""
    table, films = pd.read_parquet(project.layout.table), Films.load(project.layout.images).plain()
    table = table.assign(film=[str(project.root / f"data/{case}.png") for case in table.index], label=cases.labels)
    for case, path in enumerate(table["film"]):
        Image.fromarray(films[case]).save(path, compress_level=1)
    for part in ("train", "validation", "test"):
        table.iloc[getattr(fold, part)].to_csv(project.root / f"data/{part}.csv", index=False)


def _scores(pooled: Pooled) -> dict[str, float]:
    return {name: pooled.scores()[name] for name in ("auroc", "log_loss")}


def _run(cohort: str, data: Path, record: Record) -> None:
    with study(cohort, data, approaches=["stack"]) as project:
        seconds = project.stages("plan", "ingest", "images", "features@stack").seconds
        cases = Cases.load(project.layout.cases)
        third = set_aside(cases.labels, cases.groups, 1 / 3, _THIRD_SEED)
        known, test = np.flatnonzero(~third), np.flatnonzero(third)
        dealt = enumerate(deal(cases.labels[known], cases.groups[known], 5, 0))
        _, development = _stack(project, cases, [_fold(cases, i, known[~held], known[held]) for i, held in dealt])
        record[f"{cohort}: stack, five folds of the two thirds"] = _scores(development)

        fold = _fold(cases, 0, known, test)
        training, ours = _stack(project, cases, [fold])
        seconds, drawn = seconds + training, replicates(ours, cases.groups, 1000, 0)
        span = score_interval(ours, cases.groups, "auroc", drawn["auroc"])
        record[f"{cohort}: stack"] = {"seconds": seconds, **_scores(ours), "low": span.low, "high": span.high}
        if cohort not in ("kermany", "rsna"):
            return
        python = _environment()
        _export(project, cases, fold)
        cost = project.run("env", *_MALLOC, python, ROOT / "benchmarks/autogluon_fit.py", "data", BACKBONE, 2 * seconds)
        found: dict[str, Any] = read_json(project.root / "data/autogluon.json")
        theirs = _pooled(cases, test, np.array(found.pop("probabilities")))
        rival = Contender("AutoGluon", theirs, replicates(theirs, cases.groups, 1000, 0))
        (gap,) = compare([(Contender("stack", ours, drawn), rival)], "auroc")
        record[f"{cohort}: AutoGluon, {BACKBONE}"] = {
            "seconds": cost.seconds,
            **_scores(theirs),
            **found,
            **{f"stack_ahead_{name}": getattr(gap, name) for name in ("low", "high")},
        }


if __name__ == "__main__":
    folder, results = public_data(), Record("automl")
    for name in sys.argv[2:] or ["rsna", "kermany"]:
        _run(name, folder, results)
