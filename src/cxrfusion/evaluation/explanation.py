"""What each fitted model relies on, measured on its own test cases in the first repeat."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.tables.ticks import with_blank_levels
from cxrfusion.cohort.tree import UNKNOWN
from cxrfusion.evaluation.metrics import ratio, scores
from cxrfusion.evaluation.pooled import mean_of
from cxrfusion.evaluation.results import AttentionShares, Reliance
from cxrfusion.features.extractor import Weights
from cxrfusion.models.attention import film_maps
from cxrfusion.models.fitted import FoldModel
from cxrfusion.models.inputs import Inputs
from cxrfusion.models.losses import case_losses
from cxrfusion.models.results import Results, Trained
from cxrfusion.models.sources import load_inputs
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.runtime import derive_seed
from cxrfusion.pipeline.workers import spread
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
    measures: Reliance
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
    order = np.random.default_rng(0).permutation(np.flatnonzero(cases.labels[fold.test] != UNKNOWN))
    right = (called == cases.labels[fold.test])[order]
    chosen = np.concatenate([order[right][:_ATTENDED], order[~right][:_ATTENDED]])
    maps = film_maps(model, inputs.take(fold.test[chosen]), called[chosen])
    return None if maps is None else Attention(fold.test[chosen], called[chosen], maps)


def _attention_measures(attention: Attention, inputs: Inputs, cases: Cases) -> AttentionShares:
    assert inputs.films
    lungs = inputs.films.take(attention.cases).lungs().at(attention.maps.shape[1])
    inside = ratio((attention.maps * lungs).sum((1, 2)), attention.maps.sum((1, 2)))
    right = attention.called == cases.labels[attention.cases]
    return AttentionShares(
        cases=len(inside),
        share_in_lungs_when_right=pd.Series(inside[right]).mean(),
        share_in_lungs_when_wrong=pd.Series(inside[~right]).mean(),
        share_of_film_that_is_lung=lungs.mean(),
    )


def _explain(results: Results, cases: Cases, folds: list[Fold], layout: Layout, seed: int) -> Explanation:
    name, attention = results.approach, None
    measures: dict[str, Any] = {}
    weights = Weights(folder=results.weights, root=layout.root)
    shuffled, given, rises = [], defaultdict(list), defaultdict(list)
    for fold in (fold for fold in folds if fold.repeat == 0):
        model = FoldModel.load(layout.models / name / fold.key, cases.tree, weights, trusted=True)
        inputs = load_inputs(name, model.approach.config.modalities, len(cases), fold, layout)
        asked = cases.questions[fold.question]
        if fold is folds[0] and (attention := _attention(model, inputs, asked, fold, results)):
            measures["grad_cam"] = _attention_measures(attention, inputs, asked)
        if inputs.table is None:
            break
        rng = np.random.default_rng(derive_seed(seed, "explain", fold.key))
        rows = rng.permutation(fold.test[asked.labels[fold.test] != UNKNOWN])[:_MOST_CASES]
        own, donors = inputs.take(rows), inputs.take(np.roll(rows, 1))
        labels, counts = asked.labels[rows], asked.weights(fold.test)[rows]
        shuffled.append((np.full(len(rows), fold.question), labels, counts))
        given["neither"].append(model.probabilities(own))
        if inputs.films:
            given["image"].append(model.probabilities(replace(own, films=donors.films, features=donors.features)))
            given["table"].append(model.probabilities(replace(own, table=donors.table, imputed=donors.imputed)))
        for column in _columns_to_try(inputs.table.iloc[fold.train], asked.labels[fold.train]):
            without = model.probabilities(_with_column_from(own, donors, column))
            rises[column].append((case_losses(labels, without) - case_losses(labels, given["neither"][-1])) @ counts)
    if shuffled:
        questions, labels, counts = map(np.concatenate, zip(*shuffled, strict=True))
        importance = {column: np.sum(each) / counts.sum() for column, each in rises.items()}
        measures["log_loss_rise_by_column"] = dict(sorted(importance.items(), key=lambda item: -item[1]))
        each_question, areas = [questions == question for question in np.unique(questions)], {}
        for key, parts in given.items():
            found = np.concatenate(parts)
            scored = [scores(labels[rows], labels[rows], found[rows], counts[rows]) for rows in each_question]
            areas[key] = float(mean_of(scored)["auroc"])
        measures["auroc_drop_by_modality"] = {
            key: areas["neither"] - area for key, area in areas.items() if key != "neither"
        }
    return Explanation(Reliance(**measures), attention)


def explain(trained: Trained, layout: Layout, seed: int) -> dict[str, Explanation]:
    """Permutation importance of each column and modality, and maps on the film, for every approach that ran."""
    work = partial(_explain, cases=trained.cases, folds=trained.folds, layout=layout, seed=seed)
    sent = iter(list(spread(work, [each for each in trained.ran if not each.local], "Explaining", accelerated=True)))
    return {each.approach: work(each) if each.local else next(sent) for each in trained.ran}
