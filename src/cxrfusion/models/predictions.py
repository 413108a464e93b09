"""data/predictions/APPROACH.csv, and data/external/APPROACH.csv."""

from collections.abc import Sequence
from itertools import compress, groupby

import numpy as np
import pandas as pd

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.tree import UNKNOWN, LabelTree
from cxrfusion.models.results import Results
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.prepare.folds import Fold


def named_findings(findings: Sequence[str], has: np.ndarray) -> list[str]:
    """`has` is (findings, cases)."""
    return [" | ".join(compress(findings, own)) or "no finding" for own in has.T]


def call_columns(tree: LabelTree, findings: Sequence[str], given: Floats, called: Ints) -> dict[str, object]:
    """`given` is (questions, cases, leaves), and `called` (questions, cases)."""
    names, probabilities = (findings, given[:, :, 1]) if findings else (tree.leaves, given[0].T)
    predicted = named_findings(findings, called) if findings else np.array(tree.leaves)[called[0]]
    return {"predicted": predicted, **{f"p_{name}": each for name, each in zip(names, probabilities, strict=True)}}


def label_columns(cases: Cases) -> pd.DataFrame:
    """Empty for a case that is censored, or uncertain for the finding."""
    if cases.findings:
        return (
            pd.DataFrame({f"label_{each.finding}": each.labels for each in cases.questions})
            .astype(str)
            .replace(str(UNKNOWN), "")
        )
    return pd.DataFrame({"label": np.array([*cases.tree.leaves, ""])[cases.labels]})


def external_table(results: Results, cases: Cases, folds: list[Fold]) -> pd.DataFrame:
    """A row for each case of the external sites."""
    own = cases.frame[["patient", "film", "site"]].join(label_columns(cases))
    if results.skipped:
        return own[:0]
    given, _, called = results.externally(cases)
    return own.iloc[folds[0].external].assign(**call_columns(cases.tree, cases.findings, given, called))


def prediction_table(results: Results, cases: Cases, folds: list[Fold]) -> pd.DataFrame:
    """A row for each real case each time that it was tested."""
    labels, count = label_columns(cases), len(cases.questions)

    def rows(fold: Fold, tested: Ints, given: Floats, called: Ints) -> pd.DataFrame:
        own = cases.frame[["patient", "film"]].assign(repeat=fold.repeat, fold=fold.fold).join(labels).iloc[tested]
        return own.assign(**call_columns(cases.tree, cases.findings, given, called))

    if results.skipped:
        return rows(folds[0], np.empty(0, int), np.empty((count, 0, len(cases.tree.leaves))), np.empty((count, 0), int))
    parts = []
    for _, pairs in groupby(zip(folds, results.folds, strict=True), lambda pair: pair[0].position):
        (fold, *_), own = zip(*pairs, strict=True)
        given, shares = np.array([each.test for each in own]), np.array([each.shares for each in own])
        parts.append(
            rows(fold, fold.test, given, cases.tree.call_each(given, shares, results.decision, results.top_down))
        )
    return pd.concat(parts)
