"""Which film belongs to which row: by the name in the table, or by patient and time."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from cxrfusion.cohort.films.headers import Header

AFTER_EVENT = "film taken at or after the event"

Match = tuple[str, str | None]  # the file's name, and why the row has none, if so


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/")).parts


class NameIndex:
    """Finds files by path, name or stem, as a table written on any system gives them."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_ending: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._by_path: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name in names:
            parts = _parts(name.casefold())
            self._by_path[parts].append(name)
            for last in dict.fromkeys([parts[-1], PurePosixPath(parts[-1]).stem]):
                for start in range(len(parts)):
                    self._by_ending[(*parts[start:-1], last)].append(name)

    def find(self, wanted: str) -> list[str]:
        parts = _parts(wanted.casefold())
        found = self._by_path.get(parts) or self._by_ending.get(parts, [])
        # The table may give more of the path than lies below the folder of films.
        for start in range(1, len(parts)):
            found = found or self._by_path.get(parts[start:], [])
        return [name for name in found if name == wanted] or found


def match_by_name(wanted: pd.Series, headers: dict[str, Header]) -> dict[int, Match]:
    index = NameIndex(headers)
    matches: dict[int, Match] = {}
    for line, name in wanted.items():
        found = index.find(name)
        # A stem may also fit a sidecar, such as the film's report.
        found = [each for each in found if not headers[each].fault] or found[:1]
        fault = "no film named" if not name else "name fits several files" if found else "film not found"
        matches[line] = (found[0], None) if len(found) == 1 else (name, fault)
    return matches


def match_by_patient(
    rows: pd.DataFrame, films: Iterable[Header], window_hours: tuple[float, float] | None
) -> dict[int, Match]:
    """Give each row its own film. `rows` has `patient`, `time` and `event`; no window means no times."""
    films_of: dict[str, list[Header]] = defaultdict(list)
    for film in films:
        films_of[film.patient].append(film)
    lines, times, events = rows.index.to_numpy(), rows["time"].to_numpy(), rows["event"].to_numpy()
    matches: dict[int, Match] = {}
    for patient, stays in rows.groupby("patient").indices.items():
        own = films_of.get(patient, [])
        if not own:
            found: list[Match] = [("", "no usable film for the patient")] * len(stays)
        elif window_hours:
            found = _nearest(times[stays], events[stays], own, window_hours)
        elif len(own) == len(stays) == 1:
            found = [(own[0].name, None)]
        else:
            found = [("", "several films or rows for the patient, and no 'time' to pair them by")] * len(stays)
        matches.update(zip(lines[stays].tolist(), found, strict=True))
    return matches


def _nearest(times: np.ndarray, events: np.ndarray, films: list[Header], window: tuple[float, float]) -> list[Match]:
    """Pair as many of one patient's rows as can be, with the least time between rows and films."""
    taken = np.array([film.time for film in films], "datetime64[s]")
    hours = (taken - times[:, None]) / np.timedelta64(1, "h")
    in_window = (hours >= window[0]) & (hours <= window[1])
    allowed = in_window & ~(taken >= events[:, None])
    paired = dict(zip(*linear_sum_assignment(np.where(allowed, np.abs(hours), 1e12)), strict=True))

    def match(row: int) -> Match:
        if row in paired and allowed[row, paired[row]]:
            return films[paired[row]].name, None
        if np.isnat(times[row]):
            return "", "no readable time"
        if allowed[row].any():
            return "", "film belongs to another row of the patient"
        return "", AFTER_EVENT if in_window[row].any() else "no film within the time window"

    return [match(row) for row in range(len(times))]
