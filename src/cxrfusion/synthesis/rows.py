"""The ctgan stage: synthetic rows for each fold, and how like the real ones they are."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Ctgan
from cxrfusion.pipeline.runtime import derive_seed
from cxrfusion.prepare.coding import Coding
from cxrfusion.prepare.folds import Fold
from cxrfusion.prepare.imputed import Imputed
from cxrfusion.synthesis.balance import labels_to_add
from cxrfusion.synthesis.plan import SynthesisPlan, Synthetic
from cxrfusion.synthesis.quality import RowQuality
from cxrfusion.synthesis.resample import oversample

_MOST_COLUMNS = 12  # of each kind, that SDMetrics scores; its pairs grow with the square
_FEWEST_TO_SCORE = 10


def table_quality(real: Floats, synthetic: Floats, coding: Coding) -> dict[str, Any]:
    """SDMetrics' quality report, on the first numeric and the first categorical columns."""
    from sdmetrics.reports import QualityReport

    # By kind, or hundreds of rare flags, which are easy to match, would crowd out the labs.
    columns = [index for kind in (True, False) for index in np.flatnonzero(coding.numeric == kind)[:_MOST_COLUMNS]]
    kinds = {str(i): {"sdtype": "numerical" if coding.numeric[i] else "categorical"} for i in columns}
    report = QualityReport()
    with warnings.catch_warnings(action="ignore"):
        frames = (pd.DataFrame(rows[:, columns].astype(float), columns=list(kinds)) for rows in (real, synthetic))
        report.generate(*({"rows": each} for each in frames), {"tables": {"rows": {"columns": kinds}}}, verbose=False)
    shapes, trends = report.get_properties()["Score"][:2]
    unscored = (
        {"undefined": {"column_pair_trends": "no two columns go together strongly enough"}} if np.isnan(trends) else {}
    )
    return {"quality": report.get_score(), "column_shapes": shapes, "column_pair_trends": trends, **unscored}


def make_rows(fold: Fold, folder: Path, layout: Layout, plan: SynthesisPlan, settings: Ctgan, seed: int) -> RowQuality:
    """Write one fold's synthetic labels and, if the table is in use, rows. Returns their measures."""
    cases = Cases.load(layout.cases).asking(fold.question)
    labels = cases.labels[fold.train]
    wanted = labels_to_add(cases.tree, labels, plan.max_ratio)
    found: dict[str, Any] = {"added": dict(zip(cases.tree.leaves, cases.tree.counts(wanted), strict=True))}
    if not len(wanted):
        return RowQuality(**found)
    rows = None
    if "table" in plan.modalities and (table := Imputed.load(layout.imputed / fold.name)).completed.size:
        from cxrfusion.synthesis.copies import copy_check
        from cxrfusion.synthesis.ctgan import synthetic_rows
        from cxrfusion.synthesis.measures import ON_ROWS, utility

        real, projection, seed = (
            table.completed[fold.train],
            table.projection,
            derive_seed(seed, "ctgan", fold.key),
        )
        drawn = synthetic_rows(real, labels, projection.coding.level_counts, np.append(wanted, labels), settings, seed)
        (rows, twins), unseen = np.split(drawn, [len(wanted)]), table.completed[fold.validation]
        found["utility"] = utility(ON_ROWS, twins, real, labels, unseen, cases.labels[fold.validation])
        found |= copy_check(*map(projection.scaled, (rows, real, unseen)))
        if len(wanted) >= _FEWEST_TO_SCORE:  # against real rows of the same class mix
            found |= table_quality(real[oversample(labels, np.tile(wanted, 3), seed)], rows, projection.coding)
    Synthetic(wanted, rows).save(folder, fold.key)
    return RowQuality(**found)
