"""The columns that a description allows the models to see, typed."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import pandas as pd
from pydicom.datadict import keyword_dict

from cxrfusion.cohort.description import Description, Features
from cxrfusion.cohort.tables.numbers import BLANKS, read_numbers
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.text import NO_VALUE, fold, fold_label
from cxrfusion.pipeline.errors import InputError, suggestion

DICOM = "dicom."


@dataclass(frozen=True)
class Reading:
    """Some rows' feature columns, indexed by the line in the file."""

    cells: pd.DataFrame  # as written
    values: pd.DataFrame  # floats with NaN, or folded text with None
    discarded: pd.DataFrame  # whether a cell says something, yet gives no value
    counts: dict[str, Counter[str]]  # by column, of the cells that were not plain numbers


class FeatureColumns:
    """Resolves the allow-list at once, so that a wrong name is found before any film is read."""

    def __init__(self, description: Description, target: str, table: Table) -> None:
        self._description, self._table = description, table
        self._kinds: dict[str, str] = {}
        reserved = _reserved(description, target)
        for kind, patterns in description.features:
            for pattern in patterns:
                for name in self._names(pattern, f"features.{kind}"):
                    if fold(name) in reserved:
                        raise InputError(
                            f"features.{kind}: '{pattern}' selects '{name}', which is {reserved[fold(name)]} "
                            "and would inflate every score. Take it out of the features."
                        )
                    if self._kinds.setdefault(name, kind) != kind:
                        raise InputError(f"features: '{name}' is both numeric and categorical. List it once.")

    def _names(self, pattern: str, key: str) -> list[str]:
        if not pattern.startswith(DICOM):
            return [str(column.name) for column in self._table.matching(pattern, key)]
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
    def keywords(self) -> tuple[str, ...]:
        return tuple(name.removeprefix(DICOM) for name in self._kinds if name.startswith(DICOM))

    def read(self, lines: pd.Index, tags: list[dict[str, str]], allow_text: bool = False) -> Reading:
        """These lines' cells, and their films' DICOM tags. `allow_text` lets a column of numbers be mostly text."""
        cells = {
            name: pd.Series([each.get(name.removeprefix(DICOM), "") for each in tags], lines, object, name)
            if name.startswith(DICOM)
            else self._table.column(name, "features").loc[lines]
            for name in self._kinds
        }
        numeric = [cells[name] for name, kind in self._kinds.items() if kind == "numeric"]
        from_table, counts = read_numbers(
            [c for c in numeric if not c.name.startswith(DICOM)], self._description.decimal, allow_text
        )
        from_films, film_counts = read_numbers([c for c in numeric if c.name.startswith(DICOM)], "point", allow_text)
        numbers = {column.name: column for column in from_table + from_films}
        values = {name: numbers[name] if name in numbers else _categories(cells[name]) for name in cells}
        discarded = {name: _discarded(cells[name], values[name]) for name in cells}
        frame = partial(pd.DataFrame, index=lines)
        return Reading(frame(cells), frame(values), frame(discarded), counts | film_counts)


def _discarded(cells: pd.Series, values: pd.Series) -> pd.Series:
    return cells.isin([cell for cell in cells[values.isna()].unique() if fold(cell) not in BLANKS])


def age_and_sex(description: Description, target: str, table: Table) -> dict[str, FeatureColumns]:
    """For results by subgroup: the columns that the description names, else those called so, else the DICOM tags."""
    found = {}
    for key, kind, usual, keyword in (
        ("age", "numeric", ["age"], "PatientAge"),
        ("sex", "categorical", ["sex", "gender"], "PatientSex"),
    ):
        free = [name for name in usual if table.has(name) and name not in _reserved(description, target)]
        name = getattr(description, key) or next(iter(free), description.images and DICOM + keyword)
        if name:
            found[key] = FeatureColumns(
                description.model_copy(update={"features": Features(**{kind: [name]})}), target, table
            )
    return found


def _reserved(description: Description, name: str) -> dict[str, str]:
    target = description.targets[name]
    roles = {
        description.patient: "the patient's id",
        description.film: "the film's name",
        target.event_time: "the time of the outcome",
        target.column: f"the label of target '{name}'",
    }
    return {fold(column): role for column, role in roles.items() if column}


def _categories(column: pd.Series) -> pd.Series:
    levels = {cell: None if fold(cell) in NO_VALUE else fold_label(cell) for cell in column.unique()}
    return pd.Series([levels[cell] for cell in column], column.index, object)
