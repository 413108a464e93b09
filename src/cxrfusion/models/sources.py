"""Loading an approach's inputs for one fold from the earlier stages' files."""

from typing import Any

import numpy as np
import pandas as pd

from cxrfusion.cohort.cases import FINDING, Cases, weights_among
from cxrfusion.features.extractor import Trunk
from cxrfusion.models.configuration import TRUNKS, Configuration, TrainingPlan
from cxrfusion.models.inputs import Inputs, KnownCases, Labelled
from cxrfusion.models.registry import create
from cxrfusion.pipeline.arrays import Ints
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Modality
from cxrfusion.pipeline.stamps import read_plan
from cxrfusion.pipeline.storage import read_json
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.folds import Fold
from cxrfusion.prepare.imputed import Imputed
from cxrfusion.synthesis.plan import Synthetic


def load_plan(approach: str, layout: Layout, given: Any = None) -> TrainingPlan:
    """With the trunks that the features stage pinned. `given` is the classifier, if one was passed in Python."""
    plan = read_plan(layout.stamp(f"train@{approach}"), TrainingPlan)
    trunks, weights = read_json(layout.inputs / approach / TRUNKS), plan.weights.under(layout.root)

    def ready(config: Configuration) -> Configuration:
        own = {name: Trunk(**trunks[name]) for name in create(config).networks()}
        return config.model_copy(update={"trunks": own, "weights": weights, "given": given})

    variants = {title: ready(config) for title, config in plan.variants.items()}
    return plan.model_copy(update={"candidates": list(map(ready, plan.candidates)), "variants": variants})


def load_inputs(approach: str, modalities: list[Modality], count: int, fold: Fold, layout: Layout) -> Inputs:
    """Every case of the cohort, with the table as this fold prepared it."""
    folder = layout.inputs / approach
    return Inputs(
        count,
        Films.load(layout.images) if "image" in modalities else None,
        {path.stem: np.load(path, mmap_mode="r") for path in sorted(folder.glob("*.npy"))},
        pd.read_parquet(layout.table) if "table" in modalities else None,
        Imputed.load(folder / fold.name) if (folder / fold.name).is_dir() else None,
    )


def load_known(cases: Cases, inputs: Inputs, fold: Fold, seed: int, made: Synthetic | None = None) -> KnownCases:
    """The fold's training and validation cases, and no others."""
    others = [FINDING + name for position, name in enumerate(cases.findings) if position != fold.question]
    own_others, filmless_others = (each.reindex(columns=others).to_numpy(int) for each in (cases.frame, cases.filmless))
    cases, weights = cases.questions[fold.question], fold.weights(cases)

    def labelled(rows: Ints) -> Labelled:
        return Labelled(inputs.take(rows), cases.labels[rows], cases.groups[rows], weights[rows], own_others[rows])

    synthetic = None
    if made:
        count = len(made.labels)
        films = None if made.films is None else Films.of(made.films)
        rows = None if made.rows is None or not inputs.imputed else Imputed(inputs.imputed.projection, made.rows)
        synthetic = Labelled(Inputs(count, films, imputed=rows), made.labels, np.full(count, -1), np.ones(count))
    filmless = None
    if len(fold.filmless) and inputs.table is not None:
        table, about = cases.filmless_table, cases.filmless.iloc[fold.filmless]
        groups = about["group"].to_numpy(int) + cases.groups.max() + 1
        own, counts = Inputs(len(table), table=table).take(fold.filmless), weights_among(about)
        filmless = Labelled(own, about["label"].to_numpy(int), groups, counts, filmless_others[fold.filmless]).take(
            np.flatnonzero(counts)
        )
    return KnownCases(cases.tree, labelled(fold.train), labelled(fold.validation), seed, synthetic, filmless)
