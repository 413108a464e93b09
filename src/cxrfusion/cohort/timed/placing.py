"""Which values lie in which case's window."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cxrfusion.cohort.description import Description
from cxrfusion.cohort.sources import Measurements
from cxrfusion.cohort.tables.cells import among, per_cell
from cxrfusion.cohort.tables.faults import are_strays, place
from cxrfusion.cohort.tables.ids import id_key, read_ids, require_zeros
from cxrfusion.cohort.tables.numbers import read_numbers
from cxrfusion.cohort.tables.times import read_clocks, read_moments
from cxrfusion.cohort.tables.units import converted, kind_of, units_in
from cxrfusion.cohort.text import BLANKS, NO_VALUE, fold
from cxrfusion.cohort.timed.store import BETWEEN_KEYS, ZONE, Store
from cxrfusion.pipeline.errors import InputError

DAY = 86400  # seconds
NO_CASE = "of no case"
_SPAN = r"^(-)?(?:(\d+) ?d(?:ays?)?,? ?\+?)?(\d+):([0-5]\d)(?::([0-5]\d)(?:\.\d+)?)?$"

_TIMED = """
CREATE VIEW timed AS
SELECT line, raw.value, raw.unit, tests.test, tests.fate, patients.person, stays.stay,
    days.second + coalesce(clocks.second, 0) AS second, clocks.ahead, days.is_whole AND clocks.second IS NULL AS is_day
FROM raw JOIN tests ON raw.test = tests.cell JOIN patients ON raw.patient = patients.cell
    JOIN stays ON raw.stay = stays.cell JOIN days ON raw.day = days.cell JOIN clocks ON raw.clock = clocks.cell
"""
# A value with a date alone counts as taken at the end of that day, unless the case too has only a date.
_PLACED = f"""
CREATE TABLE placed AS
SELECT test, position, timed.second - cases.second - coalesce(timed.ahead - cases.ahead, 0) AS after, line, value, unit
FROM timed JOIN cases USING (person, stay)
WHERE fate IS NULL AND after + (is_day AND NOT cases.is_whole)::INT * {DAY - 1} BETWEEN ? AND ?
ORDER BY test
"""
_FATES = f"""
SELECT count(*) AS rows, coalesce(fate, CASE
    WHEN known.person IS NULL THEN '{NO_CASE}' WHEN second IS NULL THEN 'with no readable time' END) AS why
FROM timed LEFT JOIN (SELECT DISTINCT person, stay FROM cases) known USING (person, stay) GROUP BY why ORDER BY why
"""


@dataclass(frozen=True)
class Placed:
    left_out: dict[str, int]  # values, by the reason
    candidates: int  # the others, each of which is in a window or outside all
    end: pd.Series  # by line, the hours from the case's time to the last moment that a value may be from
    example: str  # of an id from each side


def _seconds(times: pd.Series) -> pd.Series:
    return ((times - pd.Timestamp(0)) // pd.Timedelta(seconds=1)).astype("Int64")


def _unit(entry: Measurements) -> str | None:
    return entry.unit or next((each for each in units_in(entry.elapsed or "") if kind_of(each) == "time"), None)


def _ahead(cells: pd.Series) -> pd.Series:
    """By how many seconds the zone that a time states is ahead of UTC."""
    parts = cells.str.extract(rf":\d\d(?:\.\d+)?(?: ?[AaPp][Mm])?({ZONE})$")[0].str.replace(r"[ :ZUTC]", "", regex=True)
    hours, minutes = (pd.to_numeric("0" + parts.str[start : start + 2]) for start in (1, 3))
    return (np.where(parts.str[:1] == "-", -1, 1) * (3600 * hours + 60 * minutes)).astype("Int64")


def _elapsed(cells: pd.Series, entry: Measurements, description: Description) -> pd.Series:
    """In seconds. `H:MM` needs no unit."""
    parts = cells.str.extract(_SPAN)
    sign, spans = np.where(parts[0].notna(), -1, 1), parts[[1, 2, 3, 4]].astype(float).fillna(0)
    days, rest = spans[1] * DAY, spans[[2, 3, 4]] @ np.array([3600, 60, 1])
    written = (sign * days + np.where(days > 0, 1, sign) * rest).where(
        parts[2].notna()
    )  # as Python writes `-1 day, 23:00`
    (numbers,) = read_numbers([cells[written.isna()]], description.decimal)
    unit = _unit(entry)
    if numbers.fault or (numbers.values.any() and not unit):
        raise InputError(
            numbers.fault.text
            if numbers.fault
            else f"{place(numbers.cells, numbers.values != 0)} does not say its unit. Add `unit: hours`, "
            "or minutes or days."
        )
    own = per_cell(numbers.units, lambda each: {"": unit, "h?": "hours"}.get(each, each) or "hours")
    scale = per_cell(
        own, lambda each: 1 if each == "seconds" else 60 * (converted(1.0, each, "minutes") or np.nan), float
    )
    return written.fillna(numbers.values * scale).round().astype("Int64")


def _keep_times(store: Store, entry: Measurements, description: Description) -> bool:
    """Returns whether any value has only a date."""
    days, clocks = store.distinct("day"), store.distinct("clock")
    cells, zoned = store.cells(days, "day"), store.cells(clocks, "clock")
    ahead = _ahead(zoned)
    hours = read_clocks(zoned.mask(ahead.notna(), zoned.str.replace(f"{ZONE}$", "", regex=True))).dt.total_seconds()
    if entry.time:
        moments = read_moments([cells], description.dates)
        times = moments["time"].dt.normalize() if len(entry.clock_columns) > 1 else moments["time"]
        seconds, is_whole, is_filled = _seconds(times), moments["whole_day"], moments["filled"]
    else:
        seconds = _elapsed(cells, entry, description) if entry.elapsed else pd.Series(0, cells.index, "Int64")
        is_filled = ~among(cells, BLANKS | NO_VALUE) | (not entry.elapsed)
        # The number of a day is like a date.
        is_whole = pd.Series(bool(seconds.any() and not (seconds % DAY).any() and _unit(entry) == "days"), cells.index)
    if not are_strays(count := days["rows"][unread := is_filled & seconds.isna()].sum(), store.count):
        kind = "date" if entry.time else "number or H:MM"
        fix = "If it counts from the case's start, name it as 'elapsed'." if entry.time else "A date goes under 'time'."
        raise InputError(f"{place(cells, unread)} is not a {kind}, like {count} cell(s) in all. {fix}")
    # A program that knows no bare dates writes them all as midnight.
    hours = hours.where(pd.Series(hours.any(), hours.index))
    store.keep("days", pd.DataFrame({"cell": cells, "second": seconds.where(is_filled), "is_whole": is_whole}))
    store.keep(
        "clocks",
        pd.DataFrame({"cell": clocks["cell"], "second": hours.round().astype("Int64"), "ahead": ahead}),
    )
    return bool(is_whole.any() and not are_strays(clocks["rows"][hours.isna()].sum(), store.count))


def _keep_patients(store: Store, ids: pd.Series, description: Description) -> str:
    found = store.distinct("patient")
    cells, pattern = store.cells(found, "patient"), description.patient_pattern
    if not are_strays(blank := found["rows"][among(cells, NO_VALUE)].sum(), 20 * store.count):
        raise InputError(f"{place(cells, among(cells, NO_VALUE))} names no patient, like {blank} cell(s) in all.")
    # The pattern may be for the main table's column alone, such as a film's path.
    fits = not pattern or all(re.search(pattern, cell) for cell in cells if fold(cell) not in NO_VALUE)
    own = read_ids(cells, description if fits else description.model_copy(update={"patient_pattern": None}))
    require_zeros(own[~own.isin(ids)], ids[~ids.isin(own)], "the main table has")
    require_zeros(ids[~ids.isin(own)], own[~own.isin(ids)], "the measurements have")
    store.keep("patients", pd.DataFrame({"cell": cells, "person": per_cell(own, fold)}))
    return f"The main table has ids such as '{ids.iloc[0]}', and the measurements such as '{own.iloc[-1]}'."


def stay_of(cells: str) -> str:
    return BETWEEN_KEYS.join(map(id_key, cells.split(BETWEEN_KEYS)))


def place_values(store: Store, cases: pd.DataFrame, entry: Measurements, description: Description) -> Placed:
    """Make the table `placed`. `cases` has `patient`, `stay`, `time`, `whole_day` and the time's cell as `stamp`."""
    example = _keep_patients(store, cases["patient"].rename(description.patient), description)
    has_days, stays = _keep_times(store, entry, description), store.distinct("stay")["cell"]
    store.keep("stays", pd.DataFrame({"cell": stays, "stay": per_cell(stays, stay_of)}))
    known = {
        "position": np.arange(len(cases)),
        "person": per_cell(cases["patient"], fold),
        "stay": per_cell(cases["stay"], stay_of),
        "second": _seconds(cases["time"]) if entry.time else 0,
        "ahead": _ahead(cases["stamp"]),
        "is_whole": cases["whole_day"] & bool(entry.time),
    }
    store.keep("cases", pd.DataFrame(known))
    store.connection.execute(_TIMED)
    store.connection.execute(_PLACED, [round(hours * 3600) for hours in entry.window])
    fates = store.frame(_FATES)
    reasons = dict(zip(fates["why"], fates["rows"].tolist(), strict=True))
    candidates = sum(count for why, count in reasons.items() if pd.isna(why))
    end = entry.window[1] + (known["is_whole"] & has_days) * (DAY - 1) / 3600
    return Placed({why: count for why, count in reasons.items() if pd.notna(why)}, candidates, end, example)
