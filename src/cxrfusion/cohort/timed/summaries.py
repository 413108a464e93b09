"""Each case's measurements as feature columns, such as `creatinine max`."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cxrfusion.cohort.keys import columns_of
from cxrfusion.cohort.sources import Measurements
from cxrfusion.cohort.tables.cells import among
from cxrfusion.cohort.tables.columns import discarded_among
from cxrfusion.cohort.tables.declared import FEWEST_VALUES, QUANTILES, Declarations
from cxrfusion.cohort.tables.faults import FEWEST_TO_JUDGE, Fault, are_strays
from cxrfusion.cohort.tables.ids import STAY
from cxrfusion.cohort.tables.numbers import Mark, marks_in, read_numbers
from cxrfusion.cohort.tables.shelf import Shelf
from cxrfusion.cohort.tables.stream import whole
from cxrfusion.cohort.tables.table import MAX_COLUMNS, NoRowsError, Table
from cxrfusion.cohort.tables.values import Measured
from cxrfusion.cohort.text import BLANKS, NO_VALUE, fold, words_of
from cxrfusion.cohort.timed.known import Test
from cxrfusion.cohort.timed.naming import fates, name_tests
from cxrfusion.cohort.timed.placing import NO_CASE, place_values
from cxrfusion.cohort.timed.reading import read_test
from cxrfusion.cohort.timed.store import BETWEEN_KEYS, Store, open_store
from cxrfusion.pipeline.errors import InputError

MAX_CELLS = 250_000_000  # cases times columns
_OF_TEST = "SELECT position, after, line, value, unit FROM placed WHERE test = ? ORDER BY position, after, line"
_MOST_LISTED = 1000  # cells of one test that were taken as missing


@dataclass
class Summaries:
    end: pd.Series  # by line, the hours from the case's time to its prediction; NaN without timed measurements
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    tests: dict[str, Test] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)  # all that the tables' tests answer to, used or not
    cells: dict[str, Counter[str]] = field(default_factory=dict)  # by test, as `Reading.counts`
    counts: Counter[str] = field(default_factory=Counter)  # of the tables' values, by what became of them
    unused: list[tuple[int, str, str]] = field(default_factory=list)  # line, test and cell
    wordy: list[str] = field(default_factory=list)  # the tests without numbers, each with a cell
    others: list[str] = field(default_factory=list)  # for new patients, the tests that the model does not know
    notes: list[str] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)

    @classmethod
    def none(cls, lines: pd.Index) -> "Summaries":
        return cls(pd.Series(np.nan, lines))

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.columns, self.end.index, copy=False)


def _summarised(values: pd.DataFrame, wanted: Collection[str], count: int) -> dict[str, np.ndarray]:
    """`values` has `position`, `after` and `value`, in the order in which they were taken."""
    by_case = values.groupby("position")
    found = {name: by_case["value"].agg(name) for name in wanted if name != "slope"}
    if "slope" in wanted:  # by least squares, for each hour
        hours, sizes = (values["after"] - by_case["after"].transform("mean")) / 3600, values["value"]
        moments = pd.DataFrame({"both": hours * (sizes - by_case["value"].transform("first")), "time": hours**2})
        sums = moments.groupby(values["position"]).sum()
        found["slope"] = (sums["both"] / sums["time"]).where(by_case["after"].max() > by_case["after"].min())
    absent = {name: 0 if name == "count" else np.nan for name in wanted}
    return {name: found[name].reindex(range(count), fill_value=absent[name]).to_numpy(float) for name in wanted}


def _without_overlap(rows: pd.DataFrame, starts: list[int]) -> pd.DataFrame:
    """Two exports may cover the same days."""
    if len(starts) < 2:
        return rows
    file = pd.Series(np.searchsorted(starts, rows["line"]), rows.index)
    return rows[file == file.groupby([rows[key] for key in ("position", "after", "value")]).transform("min")]


class Summariser:
    """For new patients, `trained` has the model's tests, and `same_units` those whose unit the user vouches for."""

    def __init__(
        self,
        shelf: Shelf,
        table: Table,
        rows: pd.DataFrame,
        refused: Mapping[str, str],
        trained: Mapping[str, Test] | None = None,
        same_units: Iterable[str] = (),
    ) -> None:
        """`rows` are those of `table` to summarise for, and `refused` has the columns that no model may see."""
        self._shelf, self._description, self._table, self._rows = shelf, shelf.description, table, rows
        self._refused, self._trained, self._same = refused, trained, set(map(fold, same_units))
        self._found = Summaries.none(rows.index)
        self._elsewhere: list[str] = []  # an entry's tests that the model knows with another window

    def summaries(self, scratch: Path) -> Summaries:
        for entry in self._description.measurements if len(self._rows) else ():
            with open_store(scratch) as store:
                self._add(entry, store)
        return self._found

    def _cases(self, entry: Measurements, keys: list[str]) -> pd.DataFrame:
        cells = [self._table.column(name, "measurements.key")[self._rows.index] for name in keys]
        cases = self._rows.assign(stay=list(map(BETWEEN_KEYS.join, zip(*cells, strict=True))) if keys else "")
        stamps = [self._table.column(name, "time") for name in columns_of(self._description.time)]
        cases["stamp"] = stamps[-1] if stamps else ""
        named = cases[~among(cases["patient"], NO_VALUE)]
        starts = named.drop_duplicates(["patient", "stay", "time"]) if self._description.time else named
        if not entry.time and (again := starts.duplicated(["patient", "stay"])).any():
            raise InputError(
                f"the measurements have no dates, and patient '{starts['patient'][again].iloc[0]}' has several rows in "
                f"{self._table.path.name}, such as line {again.idxmax()}. Name the column of both tables that tells "
                "her stays apart as their 'key'."
            )
        return cases

    def _require_key(self, entry: Measurements, values: Table, keys: list[str]) -> None:
        """Without dates, only a key keeps out the values of a patient's other stays."""
        if entry.time or keys:
            return
        patients = values.column(entry.patient or self._description.patient, "patient")
        shared = [name for name in values.header if re.search(STAY, words_of(name)) and self._table.has(name)]
        for name in shared:
            if (values.column(name, "key").replace("", None).groupby(patients).nunique() > 1).any():
                raise InputError(
                    f"{values.path} has several stays of one patient. Add `key: {name}` to its measurements."
                )

    def _add(self, entry: Measurements, store: Store) -> None:
        description, found, keys = self._description, self._found, entry.key
        if draws := self._table.draws if description.is_in_main_table(entry) else None:
            # Elapsed time counts from the start of the case that the row itself names.
            has_stays = not entry.time and not self._rows["patient"].is_unique
            keys = keys or columns_of(description.time) * has_stays
            self._require_key(entry, draws, keys)
            store.add(whole(draws), entry, description, keys)
        else:
            for name in entry.table:
                anchors = {entry.patient or description.patient: "measurements.patient"}
                with suppress(*[NoRowsError] * (self._trained is not None)):
                    stream = self._shelf.stream(name, entry.sheet, anchors)
                    self._require_key(entry, stream.opening, keys)
                    store.add(stream, entry, description, keys)
        title, cases = " and ".join(list(store.starts.values())[:2] or entry.table), self._cases(entry, keys)
        if not store.count:
            return self._require(False, f"{title} has no values in the columns that 'measurements' names.")
        found.notes += [f"Line {at + 2} of the measurements is line 2 of {x}." for at, x in store.starts.items() if at]

        tests = name_tests(store.distinct("test"), entry, self._shelf, self._trained or {})
        tests = tests.assign(fate=pd.array(fates(tests, entry, self._trained is None), "string"))
        tests = tests.sort_values("name", key=lambda names: names.map(fold), kind="stable")
        tests["test"] = pd.factorize(tests["name"].map(fold))[0]
        found.names |= {each for row in tests.itertuples() for each in self._names(row, store)}
        store.keep("tests", tests[["cell", "test", "fate"]])
        placed = place_values(store, cases, entry, description)
        if draws and keys and not are_strays(lost := placed.left_out.get(NO_CASE, 0), store.count):
            raise InputError(f"{title} does not say which stay {lost} values are of. Fill in '{keys[0]}' on every row.")
        found.end = np.fmax(found.end, placed.end) if entry.window_hours else found.end

        held = store.frame("SELECT DISTINCT test FROM placed")["test"]
        width = len(found.columns) + len(held) * len(entry.summaries)
        if width > MAX_COLUMNS or width * len(cases) > MAX_CELLS:
            raise InputError(
                f"{title} would give {width:,} columns for {len(cases):,} rows. The limit is {MAX_COLUMNS:,} columns, "
                f"and {MAX_CELLS:,} cells. Choose fewer under 'tests' or 'summaries'."
            )
        marked = "SELECT DISTINCT value FROM placed WHERE contains(value, ?) ORDER BY value LIMIT 5000"
        marks = marks_in(cell for mark in ",." for cell in store.frame(marked, mark)["value"])
        before, self._elsewhere, within, again = len(found.tests), [], 0, 0
        for row in tests[tests["test"].isin(held)].drop_duplicates("test").itertuples():
            every = store.frame(_OF_TEST, int(row.test))
            rows = _without_overlap(every, list(store.starts))
            kept = rows["line"].nunique()
            within, again = within + kept, again + every["line"].nunique() - kept
            self._add_test(entry, self._names(row, store), row, rows, marks)
        if self._elsewhere and len(found.tests) == before:
            raise InputError(
                f"{title} has tests such as '{self._elsewhere[0]}', which the model learnt with another window than "
                f"{list(entry.window)}. Give the measurements in the order, and with the windows, of its description."
            )
        counts = {"in a case's window": within, "that repeat an earlier file's": again}
        counts |= {"outside every window": placed.candidates - within - again, **placed.left_out}
        found.counts.update({f"values of {title} {fate}": count for fate, count in counts.items() if count})
        matches = placed.candidates or NO_CASE not in placed.left_out
        cause = "Check the times, 'dates' and 'window_hours'." if matches else placed.example
        return self._require(bool(within), f"no value of {title} lies in any case's window. {cause}")

    def _require(self, holds: bool, fault: str) -> None:
        """A few new patients may well have had no test."""
        if not holds and (self._trained is None or len(self._rows) >= FEWEST_TO_JUDGE):
            raise InputError(fault)

    def _names(self, test: Any, store: Store) -> list[str]:
        return list(dict.fromkeys([test.name, test.label, test.code, *store.aliases.get(test.cell, ())]))

    def _add_test(self, entry: Measurements, names: list[str], test: Any, rows: pd.DataFrame, marks: set[Mark]) -> None:
        once = rows.drop_duplicates("line").set_index("line")
        if fold(test.name) in self._refused:
            raise InputError(
                f"measurements: '{test.name}' is {self._refused[fold(test.name)]} and would inflate every score. Take "
                "it out of 'columns', or list it under 'without'."
            )
        own = Table(self._table.path, [names], once[["value"]].set_axis([0], axis=1), self._table.values)
        for half in own.halves(test.name):
            name = " ".join(filter(None, [entry.prefix, half]))
            cells = own.column(half, "measurements")
            if not cells.any() or (self._trained is not None and not self._is_due(name, entry)):
                continue
            read, other_units = self._values(entry, name, cells, once["unit"], own.names_of(half), marks)
            if read.values.count():
                values = rows.assign(value=read.values[rows["line"]].to_numpy())
                self._keep(entry, name, test, values, read.unit or "", other_units)

    def _known(self, name: str) -> Test | None:
        return next((test for key, test in (self._trained or {}).items() if fold(key) == fold(name)), None)

    def _is_due(self, name: str, entry: Measurements) -> bool:
        """For new patients, whose one file may hold the tests of several entries."""
        if not (known := self._known(name)):
            self._found.others.append(name)
        elif known.window != entry.window_hours:
            self._elsewhere.append(name)
        return bool(known and known.window == entry.window_hours and name not in self._found.tests)

    def _values(
        self, entry: Measurements, name: str, cells: pd.Series, units: pd.Series, names: list[str], marks: set[Mark]
    ) -> tuple[Measured, dict[str, bool]]:
        """A test's numbers by line, as from `read_test`."""
        found, declared = self._found, Declarations(self._description).about(names, is_test=True)
        (numbers,) = read_numbers([cells], self._description.decimal, marks)
        is_named = any(fold(each) in map(fold, names) for each in (*entry.tests, *entry.columns))
        words = (~among(cells[numbers.values.isna()], BLANKS)).sum()
        if numbers.values.count() <= words / 100 and not is_named:
            found.wordy += [f"{name} ('{cells.max()}')"]
            return Measured(numbers.values[:0]), {}
        read, other_units = read_test(numbers, units, declared, self._known(name), fold(name) in self._same)
        unused = cells[discarded_among(cells, read.values, declared)].sort_index()
        found.unused += [(line, name, cell) for line, cell in unused.head(_MOST_LISTED).items()]
        found.cells |= {name: read.counts} if read.counts else {}
        found.faults += read.faults
        return read, other_units

    def _keep(
        self, entry: Measurements, name: str, test: Any, rows: pd.DataFrame, unit: str, other_units: dict[str, bool]
    ) -> None:
        found, rows = self._found, rows.dropna(subset="value")
        columns: dict[str, str] = {summary: f"{name} {summary}" for summary in entry.summaries}
        if name in found.tests:
            raise InputError(f"two entries of 'measurements' have the test '{name}'. Give one of them a 'prefix'.")
        summaries = _summarised(rows, entry.summaries, len(self._rows))
        found.columns |= {columns[summary]: values for summary, values in summaries.items()}
        tested = rows["position"].unique()
        found.tests[name] = Test(
            code=test.code,
            label=test.label,
            columns=columns,
            window=entry.window_hours,
            share=len(tested) / len(self._rows),
            quantiles=rows["value"].quantile(QUANTILES).tolist() if len(tested) >= FEWEST_VALUES else None,
            unit=unit,
            other_units=other_units,
        )
