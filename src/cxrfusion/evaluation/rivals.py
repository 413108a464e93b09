"""What the recommended model is held against: itself with less to see, or an existing score."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats
from scipy.special import expit, ndtri

from cxrfusion.cohort.cases import SCORE, Cases
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.models.regression import fit_logistic, log_odds, with_intercept
from cxrfusion.pipeline.arrays import Bools, Floats
from cxrfusion.prepare.folds import Fold


@dataclass(frozen=True)
class Rival:
    """The three have the same labelled rows."""

    about: str
    model: Pooled
    own: Pooled | None  # None for a score that has not been turned into a risk
    ranking: Pooled | None = None  # for the AUROC, a score as it is and not as a risk


def as_risk(known: Floats, positive: Bools, weights: Floats, new: Floats) -> Floats:
    """By logistic regression on the known cases' scores, on whichever scale fits them best: as they are, as normal
    scores or, if they are probabilities, as log odds."""
    if not len(known):
        return np.full(len(new), 0.5)
    both, count = np.append(known, new), len(known)
    distinct, first = np.unique(known, return_index=True)
    scales = [both, np.interp(both, distinct, ndtri((stats.rankdata(known)[first] - 0.5) / count))]
    scales += [log_odds(both.clip(1e-4, 1 - 1e-4))] * bool(known.min() >= 0 and known.max() <= 1)

    def fitted(values: Floats) -> Floats:
        design = with_intercept((values - values[:count].mean()) / (values[:count].std() or 1))
        return expit(design @ fit_logistic(design[:count], 1 * positive, weights, penalty=0.1)[:, 1]).clip(
            1e-6, 1 - 1e-6
        )

    best = max(
        map(fitted, scales), key=lambda risk: weights @ np.log(np.where(positive, risk[:count], 1 - risk[:count]))
    )
    return best[count:]


def runs_backwards(scores: Floats, positive: Bools) -> bool:
    """Whether the class has the lower scores, as with a coma scale. Taken as it is, it would be no rival."""
    return bool(stats.rankdata(scores)[positive].sum() < positive.sum() * (len(scores) + 1) / 2)


def with_second(pooled: Pooled, values: Floats) -> Pooled:
    """Two leaves, with these as the second's probabilities."""
    return replace(pooled, probabilities=np.column_stack([1 - values, values]), second=None)


def score_rival(name: str, model: Pooled, cases: Cases, folds: list[Fold]) -> Rival | str:
    """`model` has the cases without a label too. Without folds, the score only ranks. A text is why there is none."""
    if len(cases.questions) > 1:
        return "a score speaks for one class, and the target has several findings"
    labels, values = cases.questions[0].labels, cases.frame[SCORE + name].to_numpy(float)
    model = model.where(np.isfinite(values[model.cases])).against_rest(cases.focus_label).labelled(cases)
    if len(np.unique(model.labels)) < 2:
        return "the tested cases that have it are not of both classes"
    risks, votes = np.zeros(len(model.cases)), []
    for fold in folds:
        known, own = fold.known[np.isfinite(values[fold.known])], model.fold == fold.position
        positive = labels[known] == cases.focus_label
        risks[own] = as_risk(values[known], positive, fold.weights(cases)[known], values[model.cases[own]])
        votes.append(runs_backwards(values[known], positive))
    # One direction for all, or the folds' scores could not be ranked together.
    is_backwards = bool(np.mean(votes or runs_backwards(values[model.cases], model.labels == 1)) > 0.5)
    about = (
        f"an existing score, with {'lower' if is_backwards else 'higher'} values for '{cases.questions[0].focus_name}'"
    )
    ranks = stats.rankdata(values[model.cases] * (-1 if is_backwards else 1)) / (len(risks) + 1)
    return Rival(about, model, with_second(model, risks) if folds else None, with_second(model, ranks))
