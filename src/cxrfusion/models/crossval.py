"""The train stage: one approach fitted on every fold."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from cxrfusion.cohort.cases import Cases
from cxrfusion.features.extractor import UNTRAINED
from cxrfusion.models.configuration import Configuration, TrainingPlan
from cxrfusion.models.fitted import FoldModel
from cxrfusion.models.inputs import KnownCases
from cxrfusion.models.losses import case_losses
from cxrfusion.models.registry import create
from cxrfusion.models.results import FoldResult, Results
from cxrfusion.models.sources import load_inputs, load_known
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.runtime import derive_seed
from cxrfusion.pipeline.workers import spread
from cxrfusion.prepare.folds import Fold, fits_of
from cxrfusion.prepare.imputed import FITTED
from cxrfusion.prepare.split import fold_on_everyone
from cxrfusion.synthesis.plan import Synthetic


def fit_best(candidates: list[Configuration], known: KnownCases) -> FoldModel:
    """The candidate with the least log loss on the validation patients."""
    models = (FoldModel.first_fit(config, known) for config in candidates)
    if len(candidates) == 1:
        return next(models).final_fit(known)
    held = known.validation
    best = min(models, key=lambda model: case_losses(held.labels, model.held_out) @ held.weights)
    chosen = best.approach.config.settings
    best.learner.record.chosen["tuned"] = {
        key: value for key, value in chosen.items() if value != candidates[0].settings.get(key)
    }
    return best.final_fit(known)


def _fit_fold(fold: Fold, plan: TrainingPlan, cases: Cases, layout: Layout, models: Path) -> FoldResult:
    first = create(plan.candidates[0])
    inputs = load_inputs(plan.approach, first.config.modalities, len(cases), fold, layout)
    made = Synthetic.load(layout.synthetic, fold.key) if first.wants_synthetic_cases() else None
    known = load_known(cases, inputs, fold, derive_seed(plan.seed, plan.approach, fold.key), made)
    model = fit_best(plan.candidates, known)
    model.save(models / fold.key)
    if inputs.imputed and fold.question == 0:  # the findings share it
        fitted = Path(fold.name, FITTED)
        shutil.copytree(layout.inputs / plan.approach / fitted, models / fitted, dirs_exist_ok=True)
    test = inputs.take(fold.test)
    whole, parts = model.learner.with_parts(test) if len(test) else (model.learner.probabilities(test), {})
    return FoldResult(
        model.shares,
        model.held_out,
        model.calibration.apply(whole),
        model.probabilities(inputs.take(fold.external)),
        {name: FoldModel.fit(config, known).probabilities(test) for name, config in plan.variants.items()} | parts,
        model.learner.record,
    )


def cross_validate(plan: TrainingPlan, cases: Cases, folds: list[Fold], layout: Layout, models: Path) -> Results:
    """Fit each of the folds, once for each finding, saving its model under `models`."""
    if plan.skipped:
        return Results(plan.approach, plan.decision, skipped=plan.skipped)
    approach, work = (
        create(plan.candidates[0]),
        partial(_fit_fold, plan=plan, cases=cases, layout=layout, models=models),
    )
    local, fits = approach.stays_in_process(), fits_of(cases, folds)
    everyone = fits_of(cases, [fold_on_everyone(folds)] * approach.refits_on_everyone)
    due = fits + everyone
    done = list(map(work, due) if local else spread(work, due, f"Training {plan.approach}", accelerated=True))
    done, final = done[: len(fits)], done[len(fits) :]
    if final:  # the external sites test the model that is saved
        done = [replace(each, external=final[fit.question].external) for fit, each in zip(fits, done, strict=True)]
    return Results(
        plan.approach,
        plan.decision,
        approach.top_down,
        sentence=plan.sentence,
        untrained=any(trunk.sha256 == UNTRAINED for trunk in approach.config.trunks.values()),
        calibrated=approach.calibrated,
        is_reference=approach.is_reference,
        local=local,
        imputed=approach.takes_imputed,
        synthetic=approach.wants_synthetic_cases(),
        filmless=len(folds[0].filmless) * (approach.tolerates_gaps and approach.sees_table),
        shown={each.key: each.output for each in approach.extractors() if approach.shows_features},
        modalities=approach.config.modalities,
        weights=plan.weights.folder,
        shares=[each.shares.tolist() for each in final] or None,
        settings=approach.config.settings,
        trunks=[trunk.model_dump() for trunk in approach.config.trunks.values()],
        equations=[each.record.equation for each in final if each.record.equation],
        folds=done,
    )
