"""Whether synthetic cases help `hierarchical`: `python -m benchmarks.balancing DATA [COHORT ...]`.

Each way of balancing the classes is set against none, on the same five folds. On some cohorts that is done again with
the focus class cut to a few patients in every training fold. The test folds stay whole.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.rivals import scores, trained_on
from benchmarks.study import RESULTS, Record, public_data, study
from cxrfusion.cohort.cases import Cases
from cxrfusion.prepare.folds import Fold, load_folds, save_folds

COHORTS = {"rsna": (50, 20), "support": (50, 20), "cohen": (), "stonybrook": (20,), "physionet": (), "einstein": ()}
COHORTS |= {"kermany": ()}
METHODS = ("none", "weights", "smote", "gan")


def _cut(cases: Cases, fold: Fold, patients: int) -> Fold:
    """A fifth of those who stay are validation patients."""
    rng, is_focus = np.random.default_rng(fold.fold), cases.labels == cases.tree.leaves.index(cases.focus)

    def kept(rows: np.ndarray, count: int) -> np.ndarray:
        chosen = rng.choice(np.unique(cases.groups[rows[is_focus[rows]]]), count, replace=False)
        return rows[~is_focus[rows] | np.isin(cases.groups[rows], chosen)]

    return replace(fold, train=kept(fold.train, patients * 4 // 5), validation=kept(fold.validation, patients // 5))


def _run(cohort: str, data: Path, record: Record) -> None:
    target = "in_hospital" if cohort == "support" else None
    with study(cohort, data, approaches=["hierarchical"], target=target) as project:
        project.sharing_cache().stages("plan", "ingest", "split", "images")
        layout = project.layout
        cases, whole = Cases.load(layout.cases), load_folds(layout.folds)
        for patients in (None, *COHORTS[cohort]):
            save_folds(folds := [_cut(cases, fold, patients) if patients else fold for fold in whole], layout.folds)
            project.stages("impute", "features@hierarchical")
            title, found = f"{cohort}, {patients or 'all'}", {}
            for method in METHODS:
                project.set(synthesis={"method": method}).stages("plan", "ctgan", "cgan")
                found[method] = replace(trained_on(project, "hierarchical", cases, folds)[1], name=method)
                record[f"{title}: {method}"] = scores(found[method], None if method == "none" else found["none"])
            for name in ("ctgan", "cgan"):
                if "utility" in (measured := project.metrics(name)):
                    copies = sum(each.get("copies", 0) for each in measured["folds"].values())
                    record[f"{title}: {name}"] = measured["utility"] | {"copies": copies}


if __name__ == "__main__":
    folder, results = public_data(), Record("balancing", RESULTS)
    for name in sys.argv[2:] or COHORTS:
        _run(name, folder, results)
