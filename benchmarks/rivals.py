"""What the benchmarks that compare predictions share."""

import subprocess
import venv
from pathlib import Path

import numpy as np

from benchmarks.study import OUT, Project
from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.bootstrap import replicates
from cxrfusion.evaluation.comparison import Contender, compare
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.models.results import Results
from cxrfusion.pipeline.arrays import Floats
from cxrfusion.prepare.folds import Fold, save_folds
from cxrfusion.prepare.split import set_aside

_THIRD_SEED = 2027


def environment(name: str, *packages: str) -> Path:
    """The Python of an environment of its own, with these packages."""
    folder = OUT / name
    if not folder.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([folder / "bin/python", "-m", "pip", "install", "--quiet", *packages], check=True)
    return folder / "bin/python"


def last_third(cases: Cases) -> Fold:
    """It tests the patients who have no part in any choice of design."""
    third = set_aside(cases.labels, cases.groups, 1 / 3, _THIRD_SEED)
    known, test = np.flatnonzero(~third), np.flatnonzero(third)
    aside = set_aside(cases.labels[known], cases.groups[known], 0.2, 0)
    return Fold(0, 0, known[~aside], known[aside], test, test[:0], np.arange(len(cases.filmless)))


def contender(name: str, cases: Cases, folds: list[Fold], given: Floats) -> Contender:
    """`given` has the probabilities of the folds' test cases, one fold after another."""
    rows = np.concatenate([each.test for each in folds])
    pooled = Pooled.once(rows, cases.labels[rows], given.argmax(1), given, given.mean(axis=0))
    return Contender(name, pooled, replicates(pooled, cases.groups, 1000, 0))


def trained_on(project: Project, approach: str, cases: Cases, folds: list[Fold]) -> tuple[float, Contender]:
    """The seconds that the approach's train stage takes on these folds, and its predictions."""
    save_folds(folds, project.layout.folds)
    seconds = project.stages(f"train@{approach}").seconds
    given = np.concatenate([each.test for each in Results.load(approach, project.layout.training).folds])
    return seconds, contender(approach, cases, folds, given)


def scores(one: Contender, ahead: Contender | None = None) -> dict[str, float]:
    """With how far the other one is ahead in AUROC."""
    found = {name: one.pooled.scores()[name] for name in ("auroc", "log_loss")}
    if ahead:
        (gap,) = compare([(ahead, one)], "auroc")
        found |= {"behind": gap.difference, "low": gap.low, "high": gap.high}
    return found
