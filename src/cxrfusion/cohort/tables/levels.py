"""A categorical column's levels, with the spellings that surely mean the same merged."""

from collections.abc import Collection, Iterable

import pandas as pd

from cxrfusion.cohort.tables.cells import per_cell
from cxrfusion.cohort.text import NO_VALUE, NOT_MEASURED, fold_label, in_order

SEX_COLUMNS = ["sex", "gender"]
_FEMALE = frozenset({"f", "female", "woman", "w", "weiblich", "femme", "feminino", "femenino", "女", "女性", "여"})
_MALE = frozenset({"m", "male", "man", "männlich", "homme", "masculino", "男", "男性", "남"})
NO, YES = frozenset({"0", "n", "no", "false"}), frozenset({"1", "y", "yes", "true"})
NEGATIVE, POSITIVE = frozenset({"neg", "negative", "-"}), frozenset({"pos", "positive", "+"})
_PAIRS = ((_FEMALE, _MALE), (NO, YES), (NEGATIVE, POSITIVE))
_NEITHER = NOT_MEASURED | {"u", "unk", "o", "other"}


def sex_named(cell: str) -> str:
    """`f` or `m`, as in DICOM, or ""."""
    return "f" if fold_label(cell) in _FEMALE else "m" * (fold_label(cell) in _MALE)


def _meanings(levels: Collection[str]) -> dict[str, str]:
    """Equal for levels that mean the same. `M` is `male` only where the other levels are words for a sex too."""
    meanings = {level: in_order(level) for level in levels}
    for pair in _PAIRS:
        others = set(levels) - _NEITHER - pair[0] - pair[1]
        if len(others) <= (2 if pair[0] is _FEMALE else 0):
            meanings |= {level: min(words) for words in pair for level in levels if level in words}
    return meanings


def same_as(levels: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """For each of these levels that has one, the known level that means the same: itself, or else the shortest."""
    levels = list(levels)
    meanings = _meanings({*levels, *known})
    by_meaning = {meanings[level]: level for level in sorted(known, key=lambda each: (len(each), each), reverse=True)}
    return {level: by_meaning[meanings[level]] for level in levels if meanings[level] in by_meaning}


def read_levels(column: pd.Series, codes: Collection[str] = ()) -> pd.Series:
    """Folded text, with None for no value. `codes` are further folded cells that mean none."""
    folded = per_cell(column, fold_label)
    levels = set(folded.unique()) - NO_VALUE - set(codes)
    return per_cell(folded, same_as(levels, levels).get)
