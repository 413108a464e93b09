"""The columns that a description allows the models to see, typed."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

import pandas as pd
from pydicom.datadict import keyword_dict

from cxrfusion.cohort.description import Description
from cxrfusion.cohort.keys import columns_of
from cxrfusion.cohort.tables.cells import among
from cxrfusion.cohort.tables.declared import AS_WRITTEN, Declarations, Declared, Trained
from cxrfusion.cohort.tables.faults import Fault, explained
from cxrfusion.cohort.tables.levels import read_levels
from cxrfusion.cohort.tables.numbers import Numbers, read_numbers
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.tables.values import Measured, measured
from cxrfusion.cohort.text import BLANKS, fold
from cxrfusion.pipeline.errors import InputError, suggestion

DICOM = "dicom."


@dataclass(frozen=True)
class Reading:
    """Some rows' feature columns, indexed by the line in the file."""

    cells: pd.DataFrame  # as written
    values: pd.DataFrame  # floats with NaN, or folded text with None
    discarded: pd.DataFrame  # whether a cell says something, yet gives no value
    counts: dict[str, Counter[str]]  # by column, of the cells that were not plain numbers
    units: dict[str, str] = field(default_factory=dict)  # by column, where that is known
    faults: list[Fault] = field(default_factory=list)  # while there are any, the values must not be used


class FeatureColumns:
    """Resolves the allow-list at once, so that a wrong name is found before any film is read."""

    def __init__(self, description: Description, target: str, table: Table) -> None:
        self._description, self._table = description, table
        self._kinds: dict[str, str] = {}
        self.named: set[str] = set()  # those that no wildcard chose
        refused = reserved(description, target, table)
        for kind, patterns in description.features:
            for pattern in patterns:
                for name in self._names(pattern, kind):
                    if fold(name) in refused:
                        raise InputError(
                            f"features.{kind}: '{pattern}' selects '{name}', which is {refused[fold(name)]} "
                            "and would inflate every score. Take it out of the features."
                        )
                    if self._kinds.setdefault(name, kind) != kind:
                        raise InputError(f"features: '{name}' is both numeric and categorical. List it once.")
                    self.named |= {name} if table.has(pattern) or pattern.startswith(DICOM) else set()

    def _names(self, pattern: str, kind: str) -> list[str]:
        key = f"features.{kind}"
        if not pattern.startswith(DICOM):
            names = [str(self._table.column(name, key).name) for name in self._table.selected(pattern, key)]
            return [half for name in names for half in self._table.halves(name)] if kind == "numeric" else names
        keyword = pattern.removeprefix(DICOM)
        if keyword not in keyword_dict:
            raise InputError(f"{key}: '{keyword}' is not a DICOM keyword. {suggestion(keyword, keyword_dict)}")
        if not self._description.images:
            raise InputError(f"{key}: '{pattern}' needs 'images', the folder of films.")
        return [pattern]

    @property
    def names(self) -> list[str]:
        return list(self._kinds)

    @property
    def as_written(self) -> list[str]:
        return [name for name, declared in self._declared().items() if declared.unit == AS_WRITTEN]

    @property
    def keywords(self) -> tuple[str, ...]:
        return tuple(name.removeprefix(DICOM) for name in self._kinds if name.startswith(DICOM))

    def _declared(self) -> dict[str, Declared]:
        declarations = Declarations(self._description)
        return {name: declarations.about(self._table.names_of(name)) for name in self._kinds}

    def read(self, lines: pd.Index, tags: list[dict[str, str]], trained: Mapping[str, Trained] | None) -> Reading:
        """These lines' cells, and their films' DICOM tags. For new patients, `trained` is given, by folded name."""
        declared = self._declared()
        cells = {
            name: self._table.replaced(
                pd.Series([each.get(name.removeprefix(DICOM), "") for each in tags], lines, object, name)
            )
            if name.startswith(DICOM)
            else self._table.column(name, "features").loc[lines]
            for name in self._kinds
        }
        numeric = [cells[name] for name, kind in self._kinds.items() if kind == "numeric"]
        numbers = read_numbers([each for each in numeric if not each.name.startswith(DICOM)], self._description.decimal)
        numbers += read_numbers([each for each in numeric if each.name.startswith(DICOM)], "point")
        found = {
            name: measured(each, declared[name], None if trained is None else trained.get(fold(name), Trained()))
            for each in numbers
            for name in [str(each.cells.name)]
        }
        values = {
            name: found[name].values if name in found else read_levels(cells[name], declared[name].codes)
            for name in cells
        }
        discarded = {name: discarded_among(cells[name], values[name], declared[name]) for name in cells}
        frame = partial(pd.DataFrame, index=lines)
        return Reading(
            frame(cells),
            frame(values),
            frame(discarded),
            {name: each.counts for name, each in found.items() if each.counts},
            {name: each.unit for name, each in found.items() if each.unit},
            [fault for each in found.values() for fault in each.faults],
        )


def faults_text(faults: list[Fault], description: Description) -> str:
    return explained(faults, description.model_dump(include={"missing", "units", "values"}))


def discarded_among(cells: pd.Series, values: pd.Series, declared: Declared) -> pd.Series:
    return ~among(cells[values.isna()], BLANKS | declared.codes).reindex(cells.index, fill_value=True)


def numbers_in(table: Table, name: str, key: str, description: Description) -> tuple[Numbers, Measured]:
    """A column that is no feature, read like one."""
    (numbers,) = read_numbers([table.column(name, key)], description.decimal)
    found = measured(numbers, Declarations(description).about(table.names_of(name)), None)
    if found.faults:
        raise InputError(faults_text(found.faults, description))
    return numbers, found


def require_declared_columns(description: Description, table: Table, tests: Iterable[str] = ()) -> None:
    """A misspelt name under one of these keys would leave its column unsettled, and say nothing."""
    known = Table(table.path, [*table.names, *([name] for name in tests)], table.cells)
    for key in ("missing", "units", "values"):
        for name in getattr(description, key):
            if not (name.startswith(DICOM) or known.has(name) or known.matching(name)):
                known.position(name, key)


def reserved(description: Description, name: str, table: Table) -> dict[str, str]:
    """By folded name, the columns that no model may see, and what each is."""
    target = description.targets[name]
    # Another target may have the same outcome, with the time that it took.
    alike = [each for each in description.targets.values() if each.label_columns == target.label_columns]
    roles: dict[str | None, str] = {
        **{table.header[at]: "filled in at a draw, perhaps after the measurements' window," for at in table.drawn},
        description.patient: "the patient's id",
        description.film: "the film's name",
        **{column: "the time of the outcome" for each in alike for column in columns_of(each.duration)},
        **dict.fromkeys(columns_of(target.event_time), "the time of the outcome"),
        **dict.fromkeys(target.label_columns, f"the label of target '{name}'"),
    }
    return {own: role for column, role in roles.items() for own in table.own_names([column])}
