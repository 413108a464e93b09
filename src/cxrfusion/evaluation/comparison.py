"""Whether two approaches, or an approach and a reader, really differ. benchmarks/uncertainty.py tries the test."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.results import Comparison
from cxrfusion.pipeline.arrays import Floats

ALPHA = 0.05
UNCLEAR = "no clear difference"


@dataclass(frozen=True)
class Difference:
    """The first's score less the second's, and what it would vary by."""

    first: str
    second: str
    value: float
    testing: float  # the variance with other test patients, from the paired bootstrap
    training: float  # the variance of the mean over the folds, which also shows how much the fitted models differ
    folds: int

    @classmethod
    def of(cls, first: str, second: str, value: float, drawn: Floats, folds: Floats, pooled: Pooled) -> "Difference":
        """From the difference's replicates, and its value in each fold."""
        drawn, folds = drawn[np.isfinite(drawn)], folds[np.isfinite(folds)]
        # Repeats deal the same patients again, so the folds count by the patients that they cover.
        dealt = pooled.asking(pooled.question[0]).cases
        distinct = len(np.unique(dealt)) / len(dealt) * len(np.unique(pooled.fold))
        training = folds.var(ddof=1) / distinct if len(folds) > 1 else 0.0
        return cls(first, second, value, drawn.var(ddof=1) if len(drawn) > 1 else np.nan, training, len(folds))

    def noise(self, usual_training: float) -> Any:
        """The difference's distribution about its true value, as a frozen Student's t.

        Training adds the bootstrap's variance again or, if they disagree by more, that of the folds. A few folds may
        agree by luck, so they count for no less than those of the family's other comparisons. What they add rests on
        few values, and lowers the degrees of freedom by Satterthwaite's rule.
        """
        excess = max(max(self.training, usual_training) - self.testing, 0)
        variance = 2 * self.testing + excess
        freedom = max(self.folds - 1, 1) * (variance / excess) ** 2 if excess else np.inf
        return stats.t(freedom, scale=np.sqrt(variance) + 1e-12)


def holm_factors(p: Floats) -> Floats:
    """What Holm's correction multiplies each p value by. A test that could not be made gets NaN and is not counted."""
    factors, order = np.full(len(p), np.nan), np.argsort(p)[: np.isfinite(p).sum()]
    ordered = np.maximum(p[order], 1e-300)
    factors[order] = np.maximum.accumulate(ordered * np.arange(len(order), 0, -1)) / ordered
    return factors


def judge(family: list[Difference], higher_is_better: bool = True, are_alike: bool = True) -> list[Comparison]:
    """Correct a family of tests, and put each in words. An interval excludes zero just when its verdict is clear.

    Unless they `are_alike`, one difference's variance between the folds says nothing of another's.
    """
    usual = float(np.median([each.training for each in family if are_alike] or [0]))
    noises, rows = [each.noise(usual) for each in family], []
    tails = np.array([2 * noise.sf(abs(each.value)) for each, noise in zip(family, noises, strict=True)])
    for each, noise, p, factor in zip(family, noises, tails, holm_factors(tails), strict=True):
        reach = noise.isf(ALPHA / factor / 2)
        better = each.first if (each.value > 0) == higher_is_better else each.second
        rows.append(
            Comparison(
                first=each.first,
                second=each.second,
                difference=each.value,
                low=each.value - reach,
                high=each.value + reach,
                p=p,
                p_corrected=np.minimum(p * factor, 1),
                verdict=f"{better} is better" if p * factor < ALPHA else UNCLEAR,
                **({"undefined": "the test cases are all of one class"} if np.isnan(factor) else {}),
            )
        )
    return rows


def by_fold(pooled: Pooled, score: Callable[[Pooled], float]) -> Floats:
    return np.array([score(pooled.where(pooled.fold == fold)) for fold in np.unique(pooled.fold)])


@dataclass(frozen=True)
class Contender:
    name: str
    pooled: Pooled
    replicates: dict[str, Floats]
    is_reference: bool = False


def compare(pairs: list[tuple[Contender, Contender]], metric: str) -> list[Comparison]:
    """For each pair, the first's score less the second's, with its interval and corrected test."""
    pooled = {each.name: each.pooled for pair in pairs for each in pair}
    overall = {name: each.scores()[metric] for name, each in pooled.items()}
    folds = {name: by_fold(each, lambda part: part.scores()[metric]) for name, each in pooled.items()}
    family = [
        Difference.of(
            first.name,
            second.name,
            overall[first.name] - overall[second.name],
            first.replicates[metric] - second.replicates[metric],
            folds[first.name] - folds[second.name],
            first.pooled,
        )
        for first, second in pairs
    ]
    return judge(family, higher_is_better=metric != "log_loss")
