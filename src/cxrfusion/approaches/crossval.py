"""The train stage: one approach fitted on every fold."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from cxrfusion.approaches.fitted import FoldModel
from cxrfusion.approaches.inputs import Inputs, Task
from cxrfusion.approaches.results import FoldResult, Results
from cxrfusion.approaches.setup import Job, Setup
from cxrfusion.approaches.sources import gathered, load_inputs, load_task
from cxrfusion.cohort.cases import Cases
from cxrfusion.core.losses import case_losses
from cxrfusion.core.runtime import derive_seed
from cxrfusion.core.workers import spread
from cxrfusion.features.extractor import UNTRAINED
from cxrfusion.prepare.folds import Fold
from cxrfusion.prepare.imputed import FITTED


def _choose(candidates: list[Setup], task: Task) -> FoldModel:
    """The candidate with the least log loss on the validation patients."""
    models = (FoldModel.fit(setup, task) for setup in candidates)
    if len(candidates) == 1:
        return next(models)
    best = min(models, key=lambda model: case_losses(task.validation.labels, model.held_out).mean())
    chosen = best.approach.setup.settings
    best.approach.findings["tuned"] = {
        key: value for key, value in chosen.items() if value != candidates[0].settings.get(key)
    }
    return best


def _fit_fold(fold: Fold, job: Job, cases: Cases, root: Path, models: Path) -> FoldResult:
    inputs: Inputs = load_inputs(job.approach, job.candidates[0].modalities, len(cases), fold, root)
    task = load_task(job.approach, cases, inputs, fold, derive_seed(job.seed, job.approach, fold.name), root)
    model = _choose(job.candidates, task)
    model.save(models / fold.name)
    if inputs.imputed:
        shutil.copytree(
            gathered(job.approach, root) / fold.name / FITTED, models / fold.name / FITTED, dirs_exist_ok=True
        )
    test = inputs.take(fold.test)
    return FoldResult(
        model.shares,
        model.held_out,
        model.probabilities(test),
        model.probabilities(inputs.take(fold.external)),
        {name: FoldModel.fit(setup, task).probabilities(test) for name, setup in job.variants.items()}
        | model.approach.parts(test),
        model.approach.findings,
    )


def cross_validate(job: Job, cases: Cases, folds: list[Fold], models: Path) -> Results:
    """Fit every fold, saving each model under `models`."""
    results = Results(job.approach, job.decision, job.top_down, skipped=job.skipped)
    if job.skipped:
        return results
    work = partial(_fit_fold, job=job, cases=cases, root=Path.cwd(), models=models.absolute())
    untrained = any(trunk.sha256 == UNTRAINED for trunk in job.candidates[0].trunks.values())
    return replace(
        results,
        untrained=untrained,
        calibrated=job.calibrated,
        imputed=job.imputed,
        modalities=job.candidates[0].modalities,
        weights=job.candidates[0].weights,
        folds=list(spread(work, folds, f"Training {job.approach}", accelerated=True)),
    )


def prediction_table(results: Results, cases: Cases, folds: list[Fold]) -> pd.DataFrame:
    """A row for each real case each time that it was tested."""
    leaves = np.array(cases.tree.leaves)
    columns = ["patient", "film", "repeat", "fold", "label", "predicted", *(f"p_{leaf}" for leaf in leaves)]
    parts = []
    for fold, result in zip(folds, results.folds, strict=False):
        called = cases.tree.call(result.test, result.shares, results.decision, results.top_down)
        tested = cases.frame.iloc[fold.test]
        values = [
            tested["patient"],
            tested["film"],
            fold.repeat,
            fold.fold,
            leaves[tested["label"]],
            leaves[called],
        ]
        parts.append(pd.DataFrame(dict(zip(columns, [*values, *result.test.T], strict=True))))
    return pd.concat(parts) if parts else pd.DataFrame(columns=columns)
