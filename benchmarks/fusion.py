"""Whether `stack` gains from two modalities, and loses nothing to one that is noise, on the simulated demo.

`python -m benchmarks.fusion` writes benchmarks/results/fusion.json.
"""

import numpy as np
import pandas as pd

from benchmarks.study import RESULTS, Record, study
from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.bootstrap import replicates
from cxrfusion.evaluation.comparison import Contender, compare
from cxrfusion.evaluation.pooled import pool
from cxrfusion.models.results import Results
from cxrfusion.pipeline.layout import Layout
from cxrfusion.prepare.folds import fits_of, load_folds


def make_noise(layout: Layout, modality: str) -> None:
    """Give every case another case's row, or another's film."""
    order = np.random.default_rng(0).permutation(len(Cases.load(layout.cases)))
    if modality == "table":
        pd.read_parquet(layout.table).iloc[order].reset_index(drop=True).to_parquet(layout.table)
    else:
        with np.load(layout.films) as stored:
            films = {str(case): stored[str(other)] for case, other in enumerate(order)}
        np.savez(layout.films, **films)


if __name__ == "__main__":
    record = Record("fusion", RESULTS)
    with study(approaches=["stack"]) as project:
        project.stages("plan", "simulate")
        for noise in (None, "table", "image"):
            project.stages("ingest", "split")
            if noise:
                make_noise(project.layout, noise)
            project.stages("images", "features@stack", "train@stack")
            cases = Cases.load(project.layout.cases)
            folds = fits_of(cases, load_folds(project.layout.folds))
            results = Results.load("stack", project.layout.training)
            both = pool(results, cases, folds)
            for modality in ("image", "table"):
                alone = pool(results, cases, folds, f"{modality} alone")
                first, second = (
                    Contender(name, each, replicates(each, cases.groups, 1000, 0))
                    for name, each in (("both", both), ("alone", alone))
                )
                (test,) = compare([(first, second)], "auroc")
                record[f"{noise or 'neither'} is noise, against {modality} alone"] = {
                    "auroc_both": both.scores()["auroc"],
                    "auroc_alone": alone.scores()["auroc"],
                    "behind": test.difference,
                    **{end: getattr(test, end) for end in ("low", "high")},
                    "log_loss_both": both.scores()["log_loss"],
                    "log_loss_alone": alone.scores()["log_loss"],
                }
