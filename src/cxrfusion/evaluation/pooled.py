"""Out-of-fold predictions, pooled over each repeat's folds."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.censoring import censoring_weights
from cxrfusion.cohort.tree import UNKNOWN
from cxrfusion.evaluation.metrics import defined_mean, scores
from cxrfusion.models.results import Results
from cxrfusion.pipeline.arrays import Bools, Floats, Ints
from cxrfusion.prepare.folds import Fold


def mean_of(parts: Sequence[Mapping[str, Floats | float]]) -> dict[str, Floats]:
    """Each score's mean. That of the AUROC is over the parts that have both classes."""
    means = {name: defined_mean if name == "auroc" else np.mean for name in parts[0]}
    return {name: mean(np.array([each[name] for each in parts]), axis=0) for name, mean in means.items()}


@dataclass(frozen=True)
class Pooled:
    """A row for each case each time that it was tested, and for each finding."""

    cases: Ints
    repeat: Ints
    fold: Ints  # the position among the folds of all repeats
    question: Ints  # the position in `Cases.questions`
    labels: Ints
    called: Ints
    probabilities: Floats
    shares: Floats  # (rows, leaves): the class mix that the row's model was trained on
    weights: Floats  # 1, or more for a case that also stands for censored ones
    crossed: bool = False  # whether these patients also trained the models that scored the others
    second: Floats | None = None  # like `probabilities`, from a fold in which the case was for validation, or NaN

    @classmethod
    def once(cls, cases: Ints, labels: Ints, called: Ints, given: Floats, shares: Floats) -> "Pooled":
        """Cases that one model predicted. With several findings, the other arguments have a first axis for those."""
        leaves, count = given.shape[-1], len(np.atleast_2d(labels))
        rows, question = np.tile(cases, count), np.repeat(np.arange(count), len(cases))
        mixes, given = shares.reshape(count, leaves)[question], given.reshape(-1, leaves)
        return cls(rows, 0 * rows, 0 * rows, question, labels.ravel(), called.ravel(), given, mixes, np.ones(len(rows)))

    @property
    def widening(self) -> float:
        """Of an interval from the bootstrap, which misses half the variance of cross-validation."""
        return math.sqrt(2) if self.crossed else 1

    def where(self, chosen: Bools) -> "Pooled":
        return replace(self, **{name: rows[chosen] for name, rows in vars(self).items() if np.ndim(rows)})

    def asking(self, question: int) -> "Pooled":
        return self.where(self.question == question)

    def against_rest(self, label: int) -> "Pooled":
        """As two leaves, of which this is the second."""

        def two(by_leaf: Floats) -> Floats:
            return np.column_stack([1 - by_leaf[:, label], by_leaf[:, label]])

        labels, called = np.where(self.labels == UNKNOWN, UNKNOWN, self.labels == label), 1 * (self.called == label)
        second = None if self.second is None else two(self.second)
        given, shares = two(self.probabilities), two(self.shares)
        return replace(self, labels=labels, called=called, probabilities=given, shares=shares, second=second)

    def of_class(self, question: int, label: int) -> "Pooled":
        return self.asking(question).against_rest(label)

    @property
    def parts(self) -> list[Bools]:
        """The rows that are scored together: those of one repeat and one finding."""
        keys = self.repeat * (self.question.max(initial=0) + 1) + self.question
        return [keys == key for key in np.unique(keys)]

    def labelled(self, cases: Cases) -> "Pooled":
        """The rows that can be scored. Under a horizon they stand for the censored too, but only if one reaches it."""
        weights, is_scored = self.weights.copy(), self.labels != UNKNOWN
        if cases.followed is not None:
            followed = cases.followed[self.cases]
            for rows in self.parts:
                weights[rows] = censoring_weights(self.labels[rows], followed[rows])
            is_scored &= is_scored.all() or (followed >= cases.horizon).any()
        return replace(self, weights=weights).where(is_scored)

    def mean(self, score: Callable[["Pooled"], dict[str, float]]) -> dict[str, float]:
        """Score each of the `parts`, and average."""
        each = [score(self.where(rows)) for rows in self.parts] or [score(self)]
        return {name: float(value) for name, value in mean_of(each).items()}

    def scores(self) -> dict[str, float]:
        return self.mean(lambda part: scores(part.labels, part.called, part.probabilities, part.weights))


def labels_by_question(cases: Cases) -> Ints:
    return np.array([each.labels for each in cases.questions])


def tested(results: Results, cases: Cases, folds: list[Fold], variant: str | None = None) -> Pooled:
    """With the cases that have no label. `folds` are as from `fits_of`."""
    fit = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
    rows = np.concatenate([fold.test for fold in folds])
    repeat, position, question = np.array([(fold.repeat, fold.position, fold.question) for fold in folds])[fit].T
    given = np.concatenate([each.variants[variant] if variant else each.test for each in results.folds])
    shares = np.array([each.shares for each in results.folds])[fit]
    labels, called = (
        labels_by_question(cases)[question, rows],
        cases.tree.call(given, shares, results.decision, results.top_down),
    )
    pooled = Pooled(rows, repeat, position, question, labels, called, given, shares, np.ones(len(rows)))
    if not np.isin(rows, folds[0].known).any():
        return pooled
    second = np.full((len(cases.questions), len(cases), len(cases.tree.leaves)), np.nan)
    for fold, each in zip(folds, results.folds, strict=True):
        second[fold.question, fold.validation] = each.validation
    return replace(pooled, crossed=True, second=None if variant else second[question, rows])


def pool(results: Results, cases: Cases, folds: list[Fold], variant: str | None = None) -> Pooled:
    return tested(results, cases, folds, variant).labelled(cases)


def tested_externally(results: Results, cases: Cases, folds: list[Fold]) -> Pooled:
    """The external cases, as the saved model predicts them."""
    rows, (given, shares, called) = folds[0].external, results.externally(cases)
    return Pooled.once(rows, labels_by_question(cases)[:, rows], called, given, shares)
