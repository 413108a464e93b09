"""Which film belongs to which row: by the name in the table, or by patient and time."""

import functools
from collections import Counter
from collections.abc import Mapping
from datetime import timedelta

import numpy as np
import pandas as pd

from cxrfusion.cohort.films.headers import Header
from cxrfusion.cohort.films.kinds import DERIVED
from cxrfusion.cohort.films.names import NameIndex, parts_of

AFTER_EVENT = "film taken at or after the event"
EVENT_DAY = "from the day of an event that has no time of day"
AFTER_ROW = "film taken after the row's time"
NO_USABLE_FILM = "no usable film for the patient"
UNNAMED = "no film named"
NOT_FOUND = "film not found"
AMBIGUOUS = "name fits several files"
UNPAIRED = "several films or rows for the patient, and no 'time' to pair them by"
NO_TIME = "no readable time"
OUTSIDE_WINDOW = "no film within the time window"
UNMATCHED = "matches no row"
_REST_OF_DAY = np.timedelta64(86399, "s")
_SURELY_ITS_OWN = 2  # hours; a film so near to a row is that row's, even if the row may not use it
_SAME_EXAMINATION = timedelta(hours=6)

Match = tuple[str, str | None]  # the file's name, and why the row has none, if so


def match_by_name(wanted: pd.Series, headers: Mapping[str, Header]) -> dict[int, Match]:
    index = NameIndex(headers)

    @functools.cache
    def match(name: str) -> Match:
        found = index.find(name)
        # A stem may also fit a sidecar, such as the film's report, and an archive holds a whole examination.
        usable = [headers[each] for each in found if headers[each].is_usable]
        found = [film.name for film in usable if not is_superseded(film, usable)] or found[:1]
        if len(found) == 1:
            return found[0], None
        return name, UNNAMED if not name else AMBIGUOUS if found else NOT_FOUND

    # `a/1.png` and `b/1.png` both end in the name of the folder's one `1.png`.
    longer = {name: parts_of(name) for name in wanted.unique() if len(parts_of(name)) > len(parts_of(match(name)[0]))}
    claims = Counter(file for file, _ in {(match(name)[0], parts) for name, parts in longer.items()})
    return {
        line: (name, NOT_FOUND) if name in longer and claims[match(name)[0]] > 1 else match(name)
        for line, name in wanted.items()
    }


def is_superseded(film: Header, others: list[Header]) -> bool:
    """Whether the examination that a film is from also gave a more original one."""

    def is_together(other: Header) -> bool:
        is_near = not (film.time and other.time) or abs(film.time - other.time) <= _SAME_EXAMINATION
        return is_near or (film.study != "" and film.study == other.study)

    return bool(film.grade.rank) and any(other.grade < film.grade and is_together(other) for other in others)


def latest(taken: np.ndarray) -> np.ndarray:
    """The last moment at which films may have been taken. A header without a time of day gives midnight."""
    return taken + _REST_OF_DAY * (taken == taken.astype("datetime64[D]"))


def hours_after(times: np.ndarray, whole_day: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """From rows' times to films'. A date alone stands for its whole day, and a row's time for its whole minute."""
    end = times + _REST_OF_DAY * whole_day
    after, before = (
        (first - second) / np.timedelta64(1, "h") for first, second in ((taken, end), (latest(taken), times))
    )
    return np.where(after < ~whole_day / 60, 0, after) + np.minimum(before, 0)


def late_reason(taken: np.ndarray, events: np.ndarray, event_day: np.ndarray) -> np.ndarray:
    """For films that are not before their event."""
    return np.where(event_day & (taken < events + np.timedelta64(1, "D")), EVENT_DAY, AFTER_EVENT)


def nearest(stays: Mapping[str, np.ndarray], films: list[Header], window: tuple[float, float]) -> list[Match]:
    """For one patient's rows, given by column. A film can go only to the row that it is nearest to, so a row without
    a film of its own takes no other's."""
    times, whole_day, events = (stays[key][:, None] for key in ("time", "whole_day", "event"))
    taken = np.array([film.time for film in films], "datetime64[s]")
    hours = hours_after(times, whole_day, taken)
    in_window, late = (hours >= window[0]) & (hours <= window[1]), latest(taken) >= events
    distance = np.where(in_window & ~late, np.abs(hours), np.inf)
    nearest_row = np.where(np.abs(hours) <= _SURELY_ITS_OWN, np.abs(hours), distance).min(axis=0)
    paired: dict[int, int] = {}
    claims = np.argwhere((distance == nearest_row) & (distance < np.inf)).tolist()
    for row, film in sorted(claims, key=lambda at: (films[at[1]].grade > DERIVED, distance[*at], taken[at[1]])):
        if row not in paired and film not in paired.values():
            paired[row] = film

    def fault(row: int) -> str:
        if np.isnat(times[row, 0]):
            return NO_TIME
        just_after = (hours[row] > 0) & (hours[row] <= -window[0]) & (window[1] == 0)
        if (too_late := (in_window[row] | just_after) & late[row]).any():
            return str(late_reason(taken[too_late].min(), events[row, 0], stays["event_day"][row]))
        if just_after.any():
            return AFTER_ROW
        return "film belongs to another row of the patient" if distance[row].min() < np.inf else OUTSIDE_WINDOW

    return [(films[paired[row]].name, None) if row in paired else ("", fault(row)) for row in range(len(times))]
