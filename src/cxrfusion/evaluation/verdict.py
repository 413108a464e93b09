"""Which model to use. One approach is the reference, fixed beforehand, so that no score picks its own opponents."""

import numpy as np

from cxrfusion.evaluation.bootstrap import LEVEL, score_interval
from cxrfusion.evaluation.comparison import UNCLEAR, Contender, compare
from cxrfusion.evaluation.results import Comparison, Verdict
from cxrfusion.pipeline.arrays import Ints


def _reference(contenders: list[Contender]) -> Contender | None:
    """The approach that is meant as the reference or, without it, the first; none if no approach ran."""
    return max(contenders, key=lambda each: each.is_reference, default=None)


def against_reference(contenders: list[Contender], metric: str) -> list[Comparison]:
    reference = _reference(contenders)
    return compare([(reference, each) for each in contenders if reference and each is not reference], metric)


def verdict(contenders: list[Contender], tests: list[Comparison], groups: Ints) -> Verdict:
    """`tests` is `against_reference` for the AUROC."""
    clear = sorted((row for row in tests if row.verdict != UNCLEAR), key=lambda row: row.difference)
    better_than, worse_than = ([row.second for row in clear if np.sign(row.difference) == sign] for sign in (1, -1))
    reference = first.name if (first := _reference(contenders)) else None
    recommended = next(iter(worse_than), reference)

    def beats_chance(each: Contender) -> bool:
        # Any but the recommended one stands out by its score alone, so its interval allows for all that were tried.
        level = LEVEL if each.name == recommended else 1 - (1 - LEVEL) / len(contenders)
        return score_interval(each.pooled, groups, "auroc", each.replicates["auroc"], level).low > 0.5

    above = [each.name for each in contenders if beats_chance(each)]
    return Verdict(
        recommended=recommended,
        reference=reference,
        better_than=better_than,
        worse_than=worse_than,
        above_chance=recommended in above,
        others_above_chance=[name for name in above if name != recommended],
    )
