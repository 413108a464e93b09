"""Date columns as people and spreadsheets write them."""

import re
from datetime import datetime, timedelta
from typing import Literal

import pandas as pd
from dateutil import parser

from cxrfusion.pipeline.errors import InputError

Order = Literal["day_first", "month_first"]

_EXCEL_EPOCH = datetime(1899, 12, 30)
_EXCEL_DAYS = re.compile(r"\d{5}([.,]\d+)?")
_YEAR_LAST = re.compile(r"(\d{1,2})[/.-](\d{1,2})[/.-]\d{2,4}(?!\d)")


def read_times(column: pd.Series, order: Order | None = None) -> pd.Series:
    """Wall-clock times, as DICOM headers keep them. A cell that is not a whole date is NaT."""
    cells = column.unique()
    order = order or _order_shown(column, [each for each in map(_YEAR_LAST.match, cells) if each])
    return pd.to_datetime(column.map({cell: _read(cell, order) for cell in cells}), errors="coerce")


def _order_shown(column: pd.Series, dates: list[re.Match[str]]) -> Order:
    day_first = any(int(date[1]) > 12 for date in dates)
    month_first = any(int(date[2]) > 12 for date in dates)
    doubtful = [date.string for date in dates if int(date[1]) != int(date[2])]
    if day_first == month_first and doubtful:
        fault = "mixes day-first and month-first dates" if day_first else "fits both day-first and month-first"
        raise InputError(
            f"column '{column.name}' {fault} (line {(column == doubtful[0]).idxmax()}: '{doubtful[0]}'). "
            "Set 'dates: day_first' or 'dates: month_first' in the cohort's description (predict: --dates)."
        )
    return "day_first" if day_first else "month_first"


def _read(cell: str, order: Order) -> datetime | None:
    if _EXCEL_DAYS.fullmatch(cell):
        return _EXCEL_EPOCH + timedelta(seconds=round(float(cell.replace(",", ".")) * 86400))
    year_last = _YEAR_LAST.match(cell)
    if year_last and int(year_last[2 if order == "day_first" else 1]) > 12:
        return None  # dateutil would swap day and month without a word
    day_first = bool(year_last) and order == "day_first"
    try:
        # dateutil fills what a cell lacks from `default`, so only a whole date is the same under two.
        first, second = (
            parser.parse(cell, default=default, dayfirst=day_first, ignoretz=True)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    except (ValueError, ArithmeticError):
        return None
    return first if first == second else None
