"""A column of numbers as measurements: what is missing, what is a slip, and what the description must settle."""

import re
from collections import Counter
from dataclasses import dataclass, field

import pandas as pd

from cxrfusion.cohort.tables.cells import among
from cxrfusion.cohort.tables.codes import codes_among, impossible
from cxrfusion.cohort.tables.declared import AS_WRITTEN, Declared, Trained
from cxrfusion.cohort.tables.faults import Fault, are_strays, place
from cxrfusion.cohort.tables.numbers import Numbers
from cxrfusion.cohort.tables.scales import age_unit, in_one_unit
from cxrfusion.cohort.tables.units import AGE, quantity_named
from cxrfusion.cohort.text import NOT_MEASURED, fold

_NO_RESULT = re.compile(
    r"pend|ha?emol|clot|lipa?em|icteri|\bqns\b|insuff|cancel|reject|unsuit|contamin|error|invalid|refus|declin|"
    r"miss|\bunk|unable|await|to follow|in progress|\bsee\b|comment|\bnote|\btnp\b|\btb[acd]\b|^#|^[\W_x]+$|"
    r"\bnot? ?_?(done|known|tested|performed|measured|recorded|available|applicable|obtained|result|sample|data)|"
    r"^n.?[adk].?$|n[aã]o realiz|no realiz|non (fait|réalis)|fehlt|nicht|未[测查做检]|^缺失$"
)
_RESULT = re.compile(
    r"neg\w*|pos\w*|tr|trace|normal|nil|absent|present|(not |un)?detect\w+|(non.?)?reactive|high|low|small|moderate|"
    r"large|ra|room air|air|\d?[+-]+|\+/-|阴性|阳性"
)
_FEW_WORDS = 4  # so many remarks of any other kind are slips in a column of any length
_MOST_NAMED = 12
STRAY = "stray value taken as missing"


@dataclass(frozen=True)
class Measured:
    values: pd.Series  # NaN where there is none
    unit: str | None = None
    counts: Counter[str] = field(default_factory=Counter)  # of the cells that were not plain numbers
    faults: list[Fault] = field(default_factory=list)


def _results_in_words(cells: pd.Series, is_text: pd.Series, readable: int) -> Fault | None:
    """Words for no result are missing. Other words may be just the results that matter most."""
    counts = cells[is_text].value_counts()
    counts = counts[[fold(cell) not in NOT_MEASURED and not is_no_result(cell) for cell in counts.index]]
    known = counts[[bool(_RESULT.fullmatch(fold(cell))) or count > 2 for cell, count in counts.items()]]
    filled = readable + counts.sum()
    if known.sum() <= filled / 100 and counts.sum() <= max(_FEW_WORDS, filled / 50):
        return None
    first = place(cells, cells == counts.index[0])
    if counts.sum() > readable and len(counts) > 1:
        fix = "List the column under 'categorical', or give each word its number under 'values'."
        return Fault(f"{first} is not a number, like most of the column. {fix}")
    return Fault(
        f"{first} is a result in words, like {counts.sum()} cell(s) in all. Give each word its number, or list it "
        "under 'missing' if it means no result.",
        {"values": {str(cells.name): dict.fromkeys(map(str, counts.index[:_MOST_NAMED]), "NUMBER")}},
    )


def is_no_result(cell: str) -> bool:
    return bool(_NO_RESULT.search(fold(cell))) and not _RESULT.fullmatch(fold(cell))


def measured(numbers: Numbers, declared: Declared, trained: Trained | None) -> Measured:
    """For new patients, `trained` is given. Their words and codes are then missing, and each gets a note."""
    cells, name = numbers.cells, str(numbers.cells.name)
    listed = pd.to_numeric(list(declared.codes), errors="coerce")
    coded = among(cells, declared.codes) | (numbers.values.isin(listed[~pd.isna(listed)]) & ~numbers.is_bound)
    is_text = numbers.values.isna() & (cells != "") & ~coded
    values, faults = numbers.values[~coded].dropna(), [numbers.fault]
    if not trained:
        faults.append(_results_in_words(cells, is_text, len(values)))

    doubted = values[~(among(cells, declared.vouched) | numbers.is_bound)[values.index]]
    codes = [] if declared.has_no_codes else codes_among(doubted, trained.quantiles if trained else None)
    usable = values.drop(doubted.index[doubted.isin(codes)])
    usable, unit, fault = in_one_unit(cells[usable.index], usable, numbers.units[usable.index], declared, trained)
    quantity = quantity_named(name)
    is_in_range = quantity is not AGE or (unit or age_unit(declared.heading or name)) in AGE.ranges
    if is_in_range and not declared.has_no_codes and declared.unit != AS_WRITTEN:
        slips = impossible(usable, quantity) & usable.index.isin(doubted.index)
        is_habit = usable[slips].value_counts().max() > max(2, len(usable) / 1000)
        if not declared.is_test and (is_habit or not are_strays(slips.sum(), len(usable))):
            codes += sorted(set(values[slips.index[slips]]))
        usable = usable.mask(slips)
    is_code = doubted.isin(codes).reindex(cells.index, fill_value=False)
    if codes and not trained and not (declared.is_test and are_strays(is_code.sum(), len(values))):
        faults.append(
            Fault(
                f"{place(cells, is_code)} looks like a code for no value, like {is_code.sum()} cell(s) in all. "
                "List the codes or, if these are real values, give the column an empty list.",
                {"missing": {name: [int(code) if code % 1 == 0 else code for code in codes[: 4 * _MOST_NAMED]]}},
            )
        )
    faults += [] if trained and trained.is_same_unit else [fault]
    counts = Counter(
        {
            "bound taken as its value": int(numbers.is_bound.sum()),
            "text taken as missing": int(is_text.sum()),
            "code taken as missing": int(coded.sum() + is_code.sum()),
            STRAY: int(len(values) - usable.count() - is_code.sum()),
            "converted to the column's unit": int((usable.dropna() != values[usable.dropna().index]).sum()),
        }
    )
    return Measured(usable.reindex(cells.index), unit, +counts, list(filter(None, faults)))
