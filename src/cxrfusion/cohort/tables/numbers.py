"""Numeric columns as laboratories write them."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from cxrfusion.cohort.text import NO_VALUE, fold
from cxrfusion.pipeline.errors import InputError

Mark = Literal["point", "comma"]

LARGEST = 1e30  # beyond this the models' 32-bit arithmetic overflows
_FEW_WORDS = 4  # so many remarks among a handful of new patients do not make a column text
BLANKS = NO_VALUE - {"pending"} | {"na", "none", "-", "--", "."}  # how programs and people write an empty cell
NOT_MEASURED = BLANKS | {"pending", "inf", "-inf", "not done", "not_done", "unknown"}
_CELL = re.compile(
    r"(?P<bound>[<>]=?|[≤≥])? ?(?P<sign>[+-])?(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]?)"
    r"(?P<exponent>e[+-]?\d+)? ?(?P<unit>[%°a-zμ][^\d<>]*\d?)?"
)
_FORM: dict[Mark, re.Pattern[str]] = {
    "point": re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{3})+)(\.\d*)?"),
    "comma": re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?"),
}


@dataclass(frozen=True)
class _Reading:
    values: dict[Mark, float]  # what the cell means under each decimal mark that it fits
    bound: bool = False
    unit: str | None = None


def _read(cell: str) -> _Reading:
    match = _CELL.fullmatch(fold(cell).replace("\N{MINUS SIGN}", "-"))
    if not match:
        return _Reading({})
    values = {}
    for mark, form in _FORM.items():
        if form.fullmatch(match["digits"]):
            plain = re.sub("[,' ]" if mark == "point" else "[.' ]", "", match["digits"]).replace(",", ".")
            value = float((match["sign"] or "") + plain + (match["exponent"] or ""))
            if abs(value) < LARGEST:
                values[mark] = value
    return _Reading(values, bool(match["bound"]), match["unit"])


def _marks_shown(readings: dict[str, _Reading]) -> set[Mark]:
    return {next(iter(each.values)) for each in readings.values() if len(each.values) == 1}


def read_numbers(
    columns: list[pd.Series], decimal: Mark | None = None, allow_text: bool = False
) -> tuple[list[pd.Series], dict[str, Counter[str]]]:
    """Each column as floats, and for each a count of the cells that were not plain numbers.

    `1,234` is settled by `decimal`, else by the rest of its column, else by the other columns. A column that is
    mostly text is an error, unless `allow_text`.
    """
    readings = [{cell: _read(cell) for cell in column.unique()} for column in columns]
    in_table: set[Mark] = set().union(*map(_marks_shown, readings))
    numbers, notes = [], {}
    for column, read in zip(columns, readings, strict=True):
        values, counts = _settle(column, read, {decimal} if decimal else _marks_shown(read) or in_table, allow_text)
        numbers.append(column.map(values).astype(float))
        if counts:
            notes[str(column.name)] = counts
    return numbers, notes


def _settle(
    column: pd.Series, readings: dict[str, _Reading], marks: set[Mark], allow_text: bool
) -> tuple[dict[str, float], Counter[str]]:
    def place(cell: str) -> str:
        return f"column '{column.name}', line {(column == cell).idxmax()}: '{cell}'"

    units = {each.unit: cell for cell, each in readings.items() if each.values and each.unit not in (None, "h", "l")}
    if len(units) > 1:
        first, second = list(units.values())[:2]
        raise InputError(f"{place(second)} is in another unit than '{first}'. Give the column one unit.")

    values: dict[str, float] = {}
    counts: Counter[str] = Counter()
    unreadable = []
    for cell, count in column.value_counts(sort=False).items():
        reading = readings[cell]
        meanings = set(reading.values.values())
        if len(meanings) > 1:
            if len(marks) > 1 or (not marks and "," in cell):
                raise InputError(
                    f"{place(cell)} could be {min(meanings):g} or {max(meanings):g}. "
                    "Set 'decimal: point' or 'decimal: comma' in the cohort's description (predict: --decimal)."
                )
            meanings = {reading.values[next(iter(marks), "point")]}
        values[cell] = meanings.pop() if meanings else math.nan
        if reading.values and reading.bound:
            counts["bound taken as its value"] += count
        elif not reading.values and cell:
            counts["text taken as missing"] += count
            unreadable += [cell] * count if fold(cell) not in NOT_MEASURED else []
    readable = column.map(values).notna().sum()
    if not allow_text and len(unreadable) > max(readable, len(column) / 2, _FEW_WORDS):
        raise InputError(
            f"{place(unreadable[0])} is not a number, like most of the column. List it under 'categorical'."
        )
    return values, counts
