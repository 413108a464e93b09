"""Numbers as laboratories write them: with bounds, flags, units and either decimal mark."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from cxrfusion.cohort.tables.faults import Fault, place
from cxrfusion.cohort.tables.units import unit_named
from cxrfusion.cohort.text import Number, fold

Mark = Literal["point", "comma"]

LARGEST = 1e30  # beyond this the models' 32-bit arithmetic overflows
_BOUND = r"[<>]=?|=[<>]|[≤≥⩽⩾]|(?:less|greater|more|lower|higher) than(?: or equal to)?|below|above|under|over"
_FLAG = r"[↑↓⬆⬇▲▼*!#]+|[(\[]?\b(?:hh?|ll?|hi|lo|high|low|abnormal|crit|critical)\b[)\]]?|\([anc]\)"
_RANGE = r"[(\[] ?(?:[<>≤≥] ?|[\d.,]+ ?- ?)[\d.,]+ ?[)\]]"  # the reference range, after a result
_FLAGS = re.compile(rf"^(?:(?:{_FLAG}) ?)+|(?: ?(?:{_FLAG}|{_RANGE}|(?<=\d)(?:hh?|ll?)\b))+$")
_CELL = re.compile(
    rf"(?P<bound>{_BOUND})? ?(?P<sign>[+-])?(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]?)(?P<exponent>e[+-]?\d+)? ?"
    r"(?P<open>\+| ?(?:or|and) (?:over|older|more|above|less|under))? ?"
    r"(?P<unit>[x×*] ?10[\^*e]?\d+ ?/ ?\w+|(?:[%°]|/?[^\W\d])[^\d<>]*\d?)?"  # noqa: RUF001
)
_FORM: dict[Mark, re.Pattern[str]] = {
    "point": re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{3})+)(\.\d*)?"),
    "comma": re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?"),
}
_PLAIN = re.compile(r"-?[0-9]{1,15}(\.(?![0-9]{3}$)[0-9]+)?")
_HIGHEST_GRADE = 4  # a dipstick's `2+` is no number


class _Cell(NamedTuple):
    point: float = math.nan  # what it means under that decimal mark, if it fits
    comma: float = math.nan
    bound: bool = False
    unit: str = ""


@dataclass(frozen=True)
class Numbers:
    """One column, indexed by line."""

    cells: pd.Series  # as written
    values: pd.Series  # NaN where a cell is no number
    units: pd.Series  # "" where a cell names none
    is_bound: pd.Series  # cells such as `<0.5`, which are taken as their limit
    fault: Fault | None


def _read(cell: str) -> _Cell:
    if plain := _PLAIN.fullmatch(cell):
        return _Cell(value := float(cell), math.nan if plain[1] and not isinstance(cell, Number) else value)
    if isinstance(cell, Number):
        return _Cell(float(cell), float(cell))
    text = (
        fold(re.sub("([⁰¹²³⁴-⁹]+)", r"^\1", cell))
        .replace("\N{MINUS SIGN}", "-")
        .replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    )
    # The L of `mg/L` is no flag.
    match = _CELL.fullmatch(_FLAGS.sub(lambda flag: flag[0][:1] * text[: flag.start()].endswith("/"), text))
    if not match:
        return _Cell()
    values = []
    for mark, form in _FORM.items():
        digits = re.sub("[,' ]" if mark == "point" else "[.' ]", "", match["digits"]).replace(",", ".")
        written = (match["sign"] or "") + digits + (match["exponent"] or "")
        value = float(written) if form.fullmatch(match["digits"]) else math.nan
        is_grade = match["open"] == "+" and value <= _HIGHEST_GRADE
        values.append(value if abs(value) < LARGEST and not is_grade else math.nan)
    # `48h` is hours. Whether `48 H` and `2 L` are flags, only their column can tell.
    letter = re.search(r"\d ?([hHlL])$", cell)
    unit = unit_named(match["unit"] or "") if not letter else "hours" if letter[1] == "h" else f"{letter[1].lower()}?"
    return _Cell(values[0], values[1], bool(match["bound"] or match["open"]), unit)


def _marks_shown(read: pd.DataFrame) -> set[Mark]:
    fitting = read[list(_FORM)].notna()
    return {mark for mark in _FORM if (fitting[mark] & ~fitting.all(axis=1)).any()}


def _settle(column: pd.Series, codes: np.ndarray, read: pd.DataFrame, marks: set[Mark]) -> Numbers:
    first, second = ("comma", "point") if marks == {"comma"} else ("point", "comma")
    values, fault = read[first].fillna(read[second]), None
    for cell, point, comma in read.loc[(read["point"] - read["comma"]).abs() > 0, list(_FORM)].itertuples():
        if len(marks) > 1 or (not marks and "," in cell):
            fault = Fault(
                f"{place(column, column == cell)} could be {min(point, comma):g} or {max(point, comma):g}. "
                "Set 'decimal: point' or 'decimal: comma' in the cohort's description (predict: --decimal)."
            )
            break
    numbers, units, is_bound = (
        pd.Series(each.to_numpy()[codes], column.index, name=column.name)
        for each in (values.astype(float), read["unit"].where(values.notna(), ""), read["bound"] & values.notna())
    )
    return Numbers(column, numbers, units, is_bound, fault)


def _readings(cells: Iterable[str]) -> pd.DataFrame:
    cells = pd.Index(cells, dtype=object)
    return pd.DataFrame(list(map(_read, cells)), cells, _Cell._fields)


def marks_in(cells: Iterable[str]) -> set[Mark]:
    """The decimal marks that these cells leave no doubt about."""
    return _marks_shown(_readings(cells))


def read_numbers(
    columns: list[pd.Series], decimal: Mark | None = None, elsewhere: Iterable[Mark] = ()
) -> list[Numbers]:
    """`1,234` is settled by `decimal`, else by the rest of its column, else by the other columns and `elsewhere`."""
    distinct = [pd.factorize(column) for column in columns]
    readings = [_readings(cells) for _, cells in distinct]
    shown = list(map(_marks_shown, readings))
    in_table: set[Mark] = set(elsewhere).union(*shown)
    return [
        _settle(column, codes, read, {decimal} if decimal else own or in_table)
        for column, (codes, _), read, own in zip(columns, distinct, readings, shown, strict=True)
    ]
