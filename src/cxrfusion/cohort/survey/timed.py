"""Recognising a long table of measurements, the dictionary of its tests, and the tables that could be joined."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from cxrfusion.cohort.survey.columns import Column
from cxrfusion.cohort.survey.roles import clock_column
from cxrfusion.cohort.tables.shape import TEST, VALUE
from cxrfusion.cohort.tables.stream import open_stream
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.tables.units import kind_of, units_in
from cxrfusion.cohort.text import fold
from cxrfusion.pipeline.errors import InputError

MOST_TABLES = 12  # with more, each may be named after a patient
_UNITS = {"days": "day", "minutes": "min|offset"}
Columns = dict[str, Column]  # by folded name


def columns_in(table: Table) -> Columns:
    return {fold(name): Column(name, table.cells[at]) for at, name in enumerate(table.header)}


def openings(paths: list[Path], encoding: str | None) -> dict[Path, Columns]:
    """The first rows of each that is a table."""
    found = {}
    for path in paths if len(paths) <= MOST_TABLES else ():
        with suppress(InputError):
            found[path] = columns_in(open_stream(path, None, encoding=encoding).opening)
    return found


def name_and_value(columns: Columns) -> tuple[Column, Column] | None:
    """Of a long table. A value has many different numbers, and a test's name many rows."""
    values = [each for each in columns.values() if each.is_called(VALUE) and each.levels > 10 and each.numbers.count()]
    tests = [each for each in columns.values() if each.is_called(TEST) and 1 < each.levels < len(each.cells) / 4]
    tests = [
        each
        for each in tests
        if not (each.is_called(VALUE) or each.is_called("unit|uom")) and each.share_of_dates < 0.5
    ]
    return (tests[0], max(values, key=lambda each: each.numbers.notna().mean())) if tests and values else None


def _timing(columns: list[Column]) -> dict[str, Any]:
    if dates := [each for each in columns if each.share_of_dates > 0.6]:
        date = max(dates, key=lambda each: each.is_called("chart|collect|draw|sampl|taken|specimen"))
        clock = clock_column(columns, date)
        return {"time": [date.name, clock.name] if clock else date.name, "window_hours": ["-24", "24"]}
    for column in (each for each in columns if each.is_called(r"time|elapsed|offset|\b(hours?|days?|min(ute)?s?)\b")):
        has_unit = column.sample.str.contains(":").any() or "time" in map(kind_of, units_in(column.name))
        if has_unit or column.numbers.count():
            guess = next((unit for unit, words in _UNITS.items() if column.is_called(words)), "hours")
            unit = {} if has_unit else {"unit": guess}
            return {"elapsed": column.name, **unit, "window_hours": ["0", "24"]}
    return {}


def long_entry(pair: tuple[Column, Column], free: list[Column], tables: dict[str, Columns]) -> dict[str, Any]:
    """The keys of `measurements` for a long table. `free` are the columns that may hold its times."""
    name, value = pair
    entry = {
        **_timing([each for each in free if each.name not in (name.name, value.name)]),
        "name": name.name,
        "value": value.name,
    }
    for path, other in tables.items():
        key = other.get(fold(name.name))
        labels = [
            each for each in other.values() if each is not key and re.search("label|name|descr|title", each.words)
        ]
        if key and labels and key.levels > 0.9 * len(key.cells):
            entry["names"] = {"table": path, "key": key.name, "label": labels[0].name}
    return entry
