"""Which model to use. One approach is the reference, fixed beforehand, so that no score picks its own opponents."""

from typing import Any

import numpy as np

from cxrfusion.core.arrays import Ints
from cxrfusion.evaluation.bootstrap import LEVEL, score_interval
from cxrfusion.evaluation.comparison import UNCLEAR, Contender, compare

_REFERENCE = "stack"


def _reference(contenders: list[Contender]) -> list[Contender]:
    """`stack` or, without it, the first approach; none if no approach ran."""
    return [each for each in contenders if each.name == _REFERENCE] or contenders[:1]


def against_reference(contenders: list[Contender], metric: str) -> list[dict[str, Any]]:
    return compare([(one, each) for one in _reference(contenders) for each in contenders if each is not one], metric)


def verdict(contenders: list[Contender], tests: list[dict[str, Any]], groups: Ints) -> dict[str, Any]:
    """The content of verdict.json. `tests` is `against_reference` for the AUROC."""
    clear = sorted((row for row in tests if row["verdict"] != UNCLEAR), key=lambda row: row["difference"])
    better_than, worse_than = (
        [row["second"] for row in clear if np.sign(row["difference"]) == sign] for sign in (1, -1)
    )
    reference = next((each.name for each in _reference(contenders)), None)
    recommended = next(iter(worse_than), reference)

    def beats_chance(each: Contender) -> bool:
        # Any but the recommended one stands out by its score alone, so its interval allows for all that were tried.
        level = LEVEL if each.name == recommended else 1 - (1 - LEVEL) / len(contenders)
        return score_interval(each.pooled, groups, "auroc", each.replicates["auroc"], level)["low"] > 0.5

    above = [each.name for each in contenders if beats_chance(each)]
    return {
        "recommended": recommended,
        "reference": reference,
        "better_than": better_than,
        "worse_than": worse_than,
        "above_chance": recommended in above,
        "others_above_chance": [name for name in above if name != recommended],
    }
