"""Whether two approaches, or an approach and a reader, really differ."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from cxrfusion.core.arrays import Bools, Floats
from cxrfusion.evaluation.bootstrap import interval
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.prepare.folds import Fold

ALPHA = 0.05
UNCLEAR = "no clear difference"
COMPARED = ("auroc", "log_loss")


def corrected_t_test(differences: Floats, test_over_train: float) -> float:
    """The two-sided p value of Nadeau and Bengio's corrected resampled t-test (Machine Learning 2003).

    Folds share training patients, so the plain test's variance is too small.
    """
    differences = differences[np.isfinite(differences)]
    if len(differences) < 2:
        return np.nan
    spread = np.sqrt((1 / len(differences) + test_over_train) * differences.var(ddof=1))
    if spread == 0:
        return float(differences.mean() == 0)
    return float(2 * stats.t.sf(abs(differences.mean()) / spread, len(differences) - 1))


def mcnemar(first_right: Bools, second_right: Bools) -> float:
    """The exact two-sided p value."""
    discordant = int((first_right != second_right).sum())
    return stats.binomtest(int((first_right & ~second_right).sum()), discordant).pvalue if discordant else 1.0


def holm(p: Floats) -> Floats:
    """Holm's correction for multiple comparisons. A test that could not be made stays NaN and is not counted."""
    adjusted = np.full(len(p), np.nan)
    order = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def judge(rows: list[dict[str, Any]], higher_is_better: bool = True) -> list[dict[str, Any]]:
    """Correct one family of tests, each with `first`, `second`, `difference` and `p`, and put each in words."""
    judged = []
    for row, adjusted in zip(rows, holm(np.array([row["p"] for row in rows], float)), strict=True):
        # A test on the folds and an interval on the pooled cases can disagree; a claim needs both.
        clear = adjusted < ALPHA and not row.get("low", 1) <= 0 <= row.get("high", 1)
        better = row["first" if (row["difference"] > 0) == higher_is_better else "second"]
        untested = {"undefined": "the test needs at least two different test sets"} if np.isnan(adjusted) else {}
        judged.append(
            row | {"p_corrected": adjusted, "verdict": f"{better} is better" if clear else UNCLEAR} | untested
        )
    return judged


@dataclass(frozen=True)
class Contender:
    name: str
    pooled: Pooled
    replicates: dict[str, Floats]

    def by_fold(self, metric: str) -> Floats:
        return np.array(
            [self.pooled.where(self.pooled.fold == fold).scores()[metric] for fold in np.unique(self.pooled.fold)]
        )


def compare(pairs: list[tuple[Contender, Contender]], folds: list[Fold], metric: str) -> list[dict[str, Any]]:
    """For each pair, the first's score less the second's, with its paired interval and corrected test."""
    test_over_train = sum(len(fold.test) for fold in folds) / sum(len(fold.train) for fold in folds)
    resampled = len({fold.test.tobytes() for fold in folds}) > 1
    contenders = {each.name: each for pair in pairs for each in pair}
    overall = {name: each.pooled.scores()[metric] for name, each in contenders.items()}
    by_fold = {name: each.by_fold(metric) for name, each in contenders.items()}
    rows = [
        {
            "first": first.name,
            "second": second.name,
            "difference": overall[first.name] - overall[second.name],
            **interval(first.replicates[metric] - second.replicates[metric]),
            "p": corrected_t_test(by_fold[first.name] - by_fold[second.name], test_over_train) if resampled else np.nan,
        }
        for first, second in pairs
    ]
    return judge(rows, higher_is_better=metric != "log_loss")
