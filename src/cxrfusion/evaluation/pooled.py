"""Out-of-fold predictions, pooled over each repeat's folds."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace

import numpy as np

from cxrfusion.approaches.results import Results
from cxrfusion.cohort.cases import Cases
from cxrfusion.core.arrays import Bools, Floats, Ints
from cxrfusion.evaluation.metrics import scores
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

    def where(self, chosen: Bools) -> "Pooled":
        return replace(self, **{each.name: getattr(self, each.name)[chosen] for each in fields(self)})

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
    return _pooled(
        results,
        cases,
        np.concatenate([fold.test for fold in folds]),
        np.array([fold.repeat for fold in folds])[position],
        position,
        np.concatenate([each.variants[variant] if variant else each.test for each in results.folds]),
        np.array([each.shares for each in results.folds])[position],
    )


def pool_external(results: Results, cases: Cases, folds: list[Fold]) -> Pooled:
    """The external cases, as the mean of all the fold models predicts them."""
    rows = folds[0].external
    given = np.mean([each.external for each in results.folds], axis=0)
    shares = np.tile(np.mean([each.shares for each in results.folds], axis=0), (len(rows), 1))
    return _pooled(results, cases, rows, 0 * rows, 0 * rows, given, shares)
