"""What each fitted model relies on, measured on its own test cases in the first repeat."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cxrfusion.approaches.attention import grad_cam
from cxrfusion.approaches.fitted import FoldModel
from cxrfusion.approaches.inputs import Inputs
from cxrfusion.approaches.results import Results
from cxrfusion.approaches.sources import load_inputs
from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.ticks import with_blank_levels
from cxrfusion.core import paths
from cxrfusion.core.arrays import Floats, Ints
from cxrfusion.core.losses import case_losses
from cxrfusion.core.runtime import derive_seed
from cxrfusion.core.workers import spread
from cxrfusion.evaluation.metrics import ratio, scores
from cxrfusion.prepare.folds import Fold
from cxrfusion.prepare.imputed import Imputed

_MOST_CASES = 400  # in each fold, for permutation
_MOST_COLUMNS = 100
_ATTENDED = 16  # right cases, and as many wrong ones, from the first fold


@dataclass(frozen=True)
class Attention:
    cases: Ints
    called: Ints
    maps: Floats


@dataclass(frozen=True)
class Explanation:
    measures: dict[str, Any]
    attention: Attention | None


def _with_column_from(inputs: Inputs, donors: Inputs, name: str) -> Inputs:
    assert inputs.table is not None and donors.table is not None
    if not (inputs.imputed and donors.imputed):
        return replace(inputs, table=inputs.table.assign(**{name: donors.table[name].to_numpy()}))
    chosen = np.array(inputs.imputed.projection.coding.names) == name
    completed = np.where(chosen, donors.imputed.completed, inputs.imputed.completed)
    return replace(inputs, imputed=Imputed(inputs.imputed.projection, completed))


def _columns_to_try(table: pd.DataFrame, labels: Ints) -> list[str]:
    """All that vary or, of a wide table, those whose means differ most between the training patients' classes."""
    numbers = with_blank_levels(table).apply(lambda cells: pd.factorize(cells)[0] if cells.dtype == object else cells)
    between = numbers.groupby(labels).transform("mean").var() / numbers.var()
    return between.dropna().nlargest(_MOST_COLUMNS).index.tolist()


def _attention(model: FoldModel, inputs: Inputs, cases: Cases, fold: Fold, results: Results) -> Attention | None:
    result = results.folds[0]
    called = cases.tree.call(result.test, result.shares, results.decision, results.top_down)
    order = np.random.default_rng(0).permutation(len(called))
    right = (called == cases.labels[fold.test])[order]
    chosen = np.concatenate([order[right][:_ATTENDED], order[~right][:_ATTENDED]])
    maps = grad_cam(model.approach, inputs.take(fold.test[chosen]), called[chosen])
    return None if maps is None else Attention(fold.test[chosen], called[chosen], maps)


def _attention_measures(attention: Attention, inputs: Inputs, cases: Cases) -> dict[str, float]:
    assert inputs.films
    lungs = inputs.films.take(attention.cases).lungs().at(attention.maps.shape[1])
    inside = ratio((attention.maps * lungs).sum((1, 2)), attention.maps.sum((1, 2)))
    right = attention.called == cases.labels[attention.cases]
    return {
        "cases": len(inside),
        **{
            f"share_in_lungs_when_{name}": pd.Series(inside[rows]).mean()
            for name, rows in (("right", right), ("wrong", ~right))
        },
        "share_of_film_that_is_lung": float(lungs.mean()),
    }


def _explain(results: Results, cases: Cases, folds: list[Fold], root: Path, seed: int) -> Explanation:
    name, measures, attention = results.approach, {}, None
    labels, given, rises = [], defaultdict(list), defaultdict(list)
    for fold in (fold for fold in folds if fold.repeat == 0):
        model = FoldModel.load(root / paths.MODELS / name / fold.name, cases.tree, results.weights)
        inputs = load_inputs(name, model.approach.setup.modalities, len(cases), fold, root)
        if fold is folds[0] and (attention := _attention(model, inputs, cases, fold, results)):
            measures["grad_cam"] = _attention_measures(attention, inputs, cases)
        if inputs.table is None:
            continue
        rng = np.random.default_rng(derive_seed(seed, "explain", fold.name))
        rows = rng.permutation(fold.test)[:_MOST_CASES]
        own, donors = inputs.take(rows), inputs.take(np.roll(rows, 1))
        labels.append(cases.labels[rows])
        given["neither"].append(model.probabilities(own))
        if inputs.films:
            given["image"].append(model.probabilities(replace(own, films=donors.films, features=donors.features)))
            given["table"].append(model.probabilities(replace(own, table=donors.table, imputed=donors.imputed)))
        for column in _columns_to_try(inputs.table.iloc[fold.train], cases.labels[fold.train]):
            shuffled = model.probabilities(_with_column_from(own, donors, column))
            rises[column].append(
                (case_losses(labels[-1], shuffled) - case_losses(labels[-1], given["neither"][-1])).sum()
            )
    if labels:
        truth = np.concatenate(labels)
        importance = {column: np.sum(each) / len(truth) for column, each in rises.items()}
        measures["log_loss_rise_by_column"] = dict(sorted(importance.items(), key=lambda item: -item[1]))
        areas = {key: scores(truth, truth, np.concatenate(each))["auroc"] for key, each in given.items()}
        measures["auroc_drop_by_modality"] = {
            key: areas["neither"] - area for key, area in areas.items() if key != "neither"
        }
    return Explanation(measures, attention)


def explain(results: list[Results], cases: Cases, folds: list[Fold], seed: int) -> dict[str, Explanation]:
    """Permutation importance of each column and modality, and Grad-CAM, for every approach that ran."""
    ran = [each for each in results if not each.skipped]
    work = partial(_explain, cases=cases, folds=folds, root=Path.cwd(), seed=seed)
    return dict(zip((each.approach for each in ran), spread(work, ran, "Explaining", accelerated=True), strict=True))
