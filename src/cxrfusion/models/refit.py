"""An approach fitted again on less: fewer columns, one modality, fewer patients or fewer sites. Nothing is saved."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from cxrfusion.cohort.cases import Cases
from cxrfusion.models.configuration import TrainingPlan
from cxrfusion.models.crossval import fit_best
from cxrfusion.models.registry import create
from cxrfusion.models.results import FoldResult, Results
from cxrfusion.models.sources import load_inputs, load_known
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import Impute, Modality
from cxrfusion.pipeline.runtime import derive_seed
from cxrfusion.pipeline.workers import spread
from cxrfusion.prepare.folds import Fold, fits_of
from cxrfusion.prepare.tables import TableModel

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Refit:
    plan: TrainingPlan
    folds: list[Fold]
    modality: Modality | None = None  # the only one that it sees
    columns: list[str] | None = None  # the only ones of the table


def _fit_fold(refit: Refit, cases: Cases, layout: Layout, impute: Impute) -> list[FoldResult] | str:
    """Its one fold, for each finding; or why it cannot be fitted. The imputers too learn from these cases alone."""
    plan, (fold,) = refit.plan, refit.folds
    candidates = [each.changed([refit.modality]) if refit.modality else each for each in plan.candidates]
    inputs = replace(load_inputs(plan.approach, candidates[0].modalities, len(cases), fold, layout), imputed=None)
    if refit.columns and inputs.table is not None:
        inputs = replace(inputs, table=inputs.table[refit.columns])
        cases = replace(cases, filmless_table=cases.filmless_table[refit.columns])
    done = []
    try:
        if create(candidates[0]).takes_imputed and inputs.table is not None:
            table = TableModel.fit(inputs.table.iloc[fold.train], impute, derive_seed(plan.seed, "impute", fold.name))
            inputs = replace(inputs, imputed=table.apply(inputs.table))
        for fit in fits_of(cases, [fold]):
            model = fit_best(candidates, load_known(cases, inputs, fit, derive_seed(plan.seed, plan.approach, fit.key)))
            given = model.probabilities(inputs.take(fit.test))
            done.append(FoldResult(model.shares, model.held_out, given, given[:0]))
    except InputError as error:
        return str(error).rstrip(".")
    return done


def refit_all(refits: Mapping[Key, Refit], cases: Cases, layout: Layout, impute: Impute) -> dict[Key, Results]:
    """One that cannot be fitted is `skipped`."""
    approaches = {key: create(refit.plan.candidates[0]) for key, refit in refits.items()}
    due = [replace(refit, folds=[fold]) for refit in refits.values() for fold in refit.folds]
    work = partial(_fit_fold, cases=cases, layout=layout, impute=impute)
    is_local = any(each.stays_in_process() for each in approaches.values())
    done = iter(list(map(work, due) if is_local else spread(work, due, "Refitting", accelerated=True)))
    found = {}
    for key, refit in refits.items():
        parts = [next(done) for _ in refit.folds]
        why = next((part for part in parts if isinstance(part, str)), None)
        fits = [fit for part in parts if not isinstance(part, str) for fit in part]
        found[key] = Results(
            refit.plan.approach, refit.plan.decision, approaches[key].top_down, skipped=why, folds=fits
        )
    return found
