"""Date columns as people and spreadsheets write them."""

import re
from datetime import datetime, timedelta
from typing import Literal

import numpy as np
import pandas as pd
from dateutil import parser

from cxrfusion.cohort.tables.cells import among, per_cell
from cxrfusion.cohort.tables.faults import are_strays, place
from cxrfusion.cohort.text import BLANKS, NO_VALUE, fold
from cxrfusion.pipeline.errors import InputError

Order = Literal["day_first", "month_first"]

_EXCEL_EPOCH = datetime(1899, 12, 30)
_EXCEL_DAYS = re.compile(r"\d{5}([.,]\d+)?")
_FRACTION = re.compile(r"0([.,]\d+)?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?")
_CLOCK = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.\d+)?)?")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})[/. -](\d{1,2})[/. -](\d{2,4})(?!\d)(?<! \d\d(?=:))")
_MONTHS = {
    "jan": "jän|janv|ene|gen",
    "feb": "f[eé]v",
    "mar": "mär|mrz|mrt|maa",
    "apr": "avr|abr",
    "may": "mai|mag|mei",
    "jun": "juin|giu",
    "jul": "juil|lug",
    "aug": "ao[uû]|ago",
    "sep": "set",
    "oct": "okt|ott|out",
    "nov": "nov",
    "dec": "dez|déc|dic",
}
# Forms that dateutil does not know, or misreads, and the same in forms that it knows.
_RESPELT = [
    (re.compile(old), new)
    for old, new in {
        r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]?": r"\1-\2-\3 ",
        r"(?<![\d.])(\d{1,4})\. ?(\d\d?)\. ?(\d{1,4})\b\.?(?= |$|,)": r"\1.\2.\3",
        r"(\d[a-z]{3}\d{2,4}|/\d{4}):": r"\1 ",  # SAS
        r"(\d\d?) ?[时時点시] ?(\d\d?) ?[分분]?( ?\d\d?[秒초])?": r"\1:\2",
        r"(?<=\d) +(\d\d?)\.(\d\d)\.(\d\d)$": r" \1:\2:\3",
        r"(?<=[\d,]) +(\d\d?)[.h](\d\d)(?= ?([ap]m|uhr|h)?$)": r" \1:\2",
        r"(?:下午|午後|오후) ?([\d:]+)": r" \1 pm",
        r"(?:上午|午前|오전) ?([\d:]+)": r" \1 am",
        **{rf"(?<=\d)([-. /]*)(?:{name}|{others})[^\W\d]*\.?": rf"\1{name}" for name, others in _MONTHS.items()},
        r"(:\d\d) ?(uhr|h|hrs)$": r"\1",
    }.items()
]
# What databases write for "never".
NEVER = re.compile(r"(0000|0001|1753|189\d|1900|2999|[3-9]\d{3})-|(1901|1970)-01-01|2099-12-31|[0\W]+$|2958465$")


def _plain(cell: str) -> str:
    if _ISO.fullmatch(cell):
        return cell
    text = fold(cell)
    for old, new in _RESPELT:
        text = old.sub(new, text)
    return text.upper()


def _order_shown(column: pd.Series, plain: dict[str, str]) -> Order:
    dates = {cell: found for cell, text in plain.items() if (found := _YEAR_LAST.search(text))}
    day_first = any(int(date[1]) > 12 for date in dates.values())
    month_first = any(int(date[2]) > 12 for date in dates.values())
    doubtful = [cell for cell, date in dates.items() if int(date[1]) != int(date[2])]
    if day_first == month_first and doubtful:
        fault = "mixes day-first and month-first dates" if day_first else "fits both day-first and month-first"
        raise InputError(
            f"column '{column.name}' {fault} (line {(column == doubtful[0]).idxmax()}: '{doubtful[0]}'). "
            "Set 'dates: day_first' or 'dates: month_first' in the cohort's description (predict: --dates)."
        )
    return "day_first" if day_first else "month_first"


def _require_year_last(column: pd.Series, plain: dict[str, str]) -> None:
    """`21-03-14` is year first if, down the column, its first number hardly changes while its last does."""
    dates = {cell: found for cell, text in plain.items() if (found := _YEAR_LAST.search(text)) and len(found[3]) == 2}
    first, last = (np.ptp([int(each[part]) for each in dates.values()] or [0]) for part in (1, 3))
    if first <= 8 and last > 15:
        raise InputError(
            f"{place(column, column.isin(dates))} seems to begin with its year. Write years in four digits."
        )


def _read(cell: str, order: Order) -> datetime | None:
    if _EXCEL_DAYS.fullmatch(cell):
        return _EXCEL_EPOCH + timedelta(seconds=round(float(cell.replace(",", ".")) * 86400))
    if re.match(r"\d{6}( |$)", cell):
        return None  # its year may come first or last
    year_last = _YEAR_LAST.search(cell)
    if year_last and int(year_last[2 if order == "day_first" else 1]) > 12:
        return None  # dateutil would swap day and month without a word
    day_first = bool(year_last) and order == "day_first"
    try:
        if _ISO.fullmatch(cell):
            return datetime.fromisoformat(cell)
        # dateutil fills what a cell lacks from `default`, so only a whole date is the same under two.
        first, second = (
            parser.parse(cell, default=default, dayfirst=day_first, ignoretz=True)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    except (ValueError, ArithmeticError):
        return None
    return first if first == second else None


def _times(column: pd.Series, order: Order | None) -> dict[str, datetime | None]:
    plain = {cell: _plain(cell) for cell in column.unique()}
    _require_year_last(column, plain)
    order = order or _order_shown(column, plain)
    return {cell: _read(text, order) for cell, text in plain.items()}


def read_times(column: pd.Series, order: Order | None = None) -> pd.Series:
    """Wall-clock times, as DICOM headers keep them. A cell that is not a whole date is NaT."""
    return pd.to_datetime(column.map(_times(column, order)), errors="coerce")


def _clocks(hours: pd.Series) -> pd.Series:
    """Times of day: `21:30`, `9.30 pm`, `2130`, `213000`, or parts of a day as Excel keeps them."""
    is_fraction = hours.str.fullmatch(_FRACTION).mean() > 0.5
    if hours.str.fullmatch(r"\d{5,6}\.\d+").any():  # DICOM's, with parts of a second
        hours = hours.str.replace(r"^(\d+)\.\d+$", r"\1", regex=True)
    digits = 6 if hours.str.fullmatch(r"\d{5,6}").any() else 4  # a spreadsheet drops the zeros in front
    has_minutes = hours.str.fullmatch(r"\d{3,6}").any()

    def clock(cell: str) -> timedelta | None:
        if is_fraction and _FRACTION.fullmatch(cell):
            return timedelta(seconds=round(float(cell.replace(",", ".")) * 86400))
        text = ":".join(re.findall("..", cell.zfill(digits))) if cell.isdigit() and has_minutes else cell
        text += ":00" * text.isdigit()
        if plain := _CLOCK.fullmatch(text):
            return timedelta(hours=int(plain[1]), minutes=int(plain[2]), seconds=int(plain[3] or 0))
        if re.fullmatch(r"24[:.]00(:00)?", text):
            return timedelta(days=1)
        time = _read(_plain(text), "day_first") or _read(_plain(f"2000-01-01 {text}"), "day_first")
        return timedelta(hours=time.hour, minutes=time.minute, seconds=time.second) if time else None

    return pd.to_timedelta(per_cell(hours, clock))


def read_clocks(hours: pd.Series) -> pd.Series:
    """Times of day, with NaT for a blank or a stray."""
    written = ~among(hours, BLANKS)
    clocks = _clocks(hours[written]).reindex(hours.index)
    if not are_strays(unread := written.sum() - clocks.count(), len(hours)):
        raise InputError(f"{place(hours, written & clocks.isna())} is not a time of day, like {unread} cell(s) in all.")
    return clocks


def read_moments(columns: list[pd.Series], order: Order | None) -> pd.DataFrame:
    """From one column, or from a date and a time of day: `time`, whether it is a `whole_day`, and whether the cell is
    `filled` with anything but a way of saying never."""
    dates = columns[0]
    read = _times(dates, order)
    never = [
        cell
        for cell, time in read.items()
        if NEVER.match(time.isoformat() if time else cell) or fold(cell) in BLANKS | NO_VALUE | {"nat"}
    ]
    times = pd.to_datetime(dates.map(read), errors="coerce")
    # A program that knows no bare dates writes them all as midnight.
    midnight = times.isna() | (times == times.dt.normalize())
    whole_day = midnight if midnight.all() else midnight & ~dates.str.contains(r"0[:.]00", regex=True)
    for clocks in map(read_clocks, columns[1:]):
        times, whole_day = times.mask(clocks.notna(), times.dt.normalize() + clocks), whole_day & clocks.isna()
    return pd.DataFrame({"time": times, "whole_day": whole_day, "filled": ~dates.isin(never)})
