"""Out-of-fold predictions, pooled over each repeat's folds."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cxrfusion.cohort.cases import Cases
from cxrfusion.evaluation.metrics import scores
from cxrfusion.models.results import Results
from cxrfusion.pipeline.arrays import Bools, Floats, Ints
from cxrfusion.prepare.folds import Fold


@dataclass(frozen=True)
class Pooled:
    """A row for each case each time that it was tested."""

    cases: Ints
    repeat: Ints
    fold: Ints  # the position in the list of all folds
    labels: Ints
    called: Ints
    probabilities: Floats
    shares: Floats  # (rows, leaves): the class mix that the row's model was trained on
    crossed: bool = False  # whether these patients also trained the models that scored the others
    second: Floats | None = None  # like `probabilities`, from a fold in which the case was for validation, or NaN

    def where(self, chosen: Bools) -> "Pooled":
        return replace(self, **{name: rows[chosen] for name, rows in vars(self).items() if np.ndim(rows)})

    def mean(self, score: Callable[["Pooled"], dict[str, float]]) -> dict[str, float]:
        """Score each repeat's pooled predictions, and average over the repeats."""
        each = [score(self.where(self.repeat == repeat)) for repeat in np.unique(self.repeat)] or [score(self)]
        return {name: float(np.mean([found[name] for found in each])) for name in each[0]}

    def scores(self) -> dict[str, float]:
        return self.mean(lambda part: scores(part.labels, part.called, part.probabilities))


def _pooled(
    results: Results, cases: Cases, rows: Ints, repeat: Ints, fold: Ints, given: Floats, shares: Floats
) -> Pooled:
    called = cases.tree.call(given, shares, results.decision, results.top_down)
    return Pooled(rows, repeat, fold, cases.labels[rows], called, given, shares)


def pool(results: Results, cases: Cases, folds: list[Fold], variant: str | None = None) -> Pooled:
    position = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
    tested = np.concatenate([fold.test for fold in folds])
    pooled = _pooled(
        results,
        cases,
        tested,
        np.array([fold.repeat for fold in folds])[position],
        position,
        np.concatenate([each.variants[variant] if variant else each.test for each in results.folds]),
        np.array([each.shares for each in results.folds])[position],
    )
    if not np.isin(tested, folds[0].known).any():
        return pooled
    second = np.full((len(cases), len(cases.tree.leaves)), np.nan)
    for fold, each in zip(folds, results.folds, strict=True):
        second[fold.validation] = each.validation
    return replace(pooled, crossed=True, second=None if variant else second[tested])


def pool_external(results: Results, cases: Cases, folds: list[Fold]) -> Pooled:
    """The external cases, as the mean of all the fold models predicts them."""
    rows = folds[0].external
    given = np.mean([each.external for each in results.folds], axis=0)
    shares = np.tile(np.mean([each.shares for each in results.folds], axis=0), (len(rows), 1))
    return _pooled(results, cases, rows, 0 * rows, 0 * rows, given, shares)
