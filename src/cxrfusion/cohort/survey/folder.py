"""From a folder of raw files to all that a draft says. None of it is any one patient's."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from cxrfusion.cohort.films.faults import OTHER_FORMAT
from cxrfusion.cohort.films.files import list_files
from cxrfusion.cohort.films.headers import Header, read_headers
from cxrfusion.cohort.ledger import MIN_SHARED
from cxrfusion.cohort.survey import roles
from cxrfusion.cohort.survey.classes import class_folders
from cxrfusion.cohort.survey.columns import Column
from cxrfusion.cohort.survey.timed import Columns, long_entry, name_and_value, openings
from cxrfusion.cohort.tables.codes import codes_among
from cxrfusion.cohort.tables.formats import preference
from cxrfusion.cohort.tables.ids import IN_PATH
from cxrfusion.cohort.tables.levels import SEX_COLUMNS
from cxrfusion.cohort.tables.numbers import read_numbers
from cxrfusion.cohort.tables.table import Table, read_table
from cxrfusion.cohort.tables.times import read_times
from cxrfusion.cohort.tables.units import AGE, quantity_named
from cxrfusion.cohort.text import fold
from cxrfusion.pipeline.errors import InputError


@dataclass
class Survey:
    keys: dict[str, str | list[str]] = field(default_factory=dict)  # a description's, and "label"
    doubts: dict[str, list[str]] = field(default_factory=dict)  # by key, the other candidates
    features: dict[str, list[str]] = field(default_factory=lambda: {"numeric": [], "categorical": []})
    left_out: dict[str, str] = field(default_factory=dict)
    codes: dict[str, list[float]] = field(default_factory=dict)  # by feature, for no value
    spellings: dict[str, int] = field(default_factory=dict)  # of the label, with their numbers of patients
    rare_spellings: int = 0
    doubtful_dates: bool = False
    measurements: list[dict[str, Any]] = field(default_factory=list)  # each with a description's keys
    joins: list[str] = field(default_factory=list)  # the other tables with a row for each patient
    passed_over: str = ""  # why the folder's table was not used; it may quote a cell
    unread: Counter[str] = field(default_factory=Counter)  # images, by the reason

    def choose(self, key: str, candidates: list[Column], is_sure: bool) -> Column | None:
        if candidates:
            self.keys[key] = candidates[0].name
            self.doubts |= {} if is_sure else {key: [each.name for each in candidates[1:]]}
        return next(iter(candidates), None)


def _tables_in(folder: Path) -> dict[Path, tuple[int, ...]]:
    """The likeliest main table first, each with what ranks it beside its size."""
    ranks = {path: preference(path) for path in (list_files(folder) if folder.is_dir() else [])}
    tables = {path: (len(path.parts), rank, len(path.suffixes)) for path, rank in ranks.items() if rank is not None}
    return dict(sorted(tables.items(), key=lambda each: (each[1], -each[0].stat().st_size)))


def _find_table(folder: Path, tables: dict[Path, tuple[int, ...]], opened: dict[Path, Columns], found: Survey) -> Path:
    if not tables:
        raise InputError(
            f"{folder} has no table, such as a CSV or xlsx file, and no folder of films for each class. Put the "
            "cohort's table and films there, or link it to their folder."
        )
    long = {path: pair for path, columns in opened.items() if (pair := name_and_value(columns))}
    # A dictionary has the long table's column of tests.
    aside = {path for path, columns in opened.items() for name, _ in long.values() if fold(name.name) in columns}
    candidates = [path for path in tables if path not in aside] or list(long)
    path = candidates[0]
    found.keys["table"] = path.relative_to(folder).as_posix()
    # Their names stay out of the draft, since a file may be named after a patient.
    if any(
        each.parent == path.parent and each.stem != path.stem and tables[each][1] == tables[path][1]
        for each in candidates
    ):
        found.doubts["table"] = []
    return path


def _find_codes(columns: list[pd.Series], found: Survey) -> None:
    for numbers in read_numbers(columns):
        codes = [each for each in codes_among(numbers.values.dropna()) if (numbers.values == each).sum() >= MIN_SHARED]
        found.codes |= {str(numbers.cells.name): codes} if codes else {}


def _find_long(
    pair: tuple[Column, Column], free: list[Column], others: dict[str, Columns], found: Survey
) -> dict[str, Any]:
    tests, values = pair
    _find_codes([cells.rename(name) for name, cells in values.cells.groupby(tests.cells) if name], found)
    return long_entry(pair, free, others)


def _find_further(columns: dict[str, Column], others: dict[str, Columns], found: Survey) -> list[Column]:
    """The measurements, and what could be joined. Returns the main table's columns that are about a whole case."""
    patient, own = columns[str(found.keys["patient"])], list(columns.values())
    main = {fold(name): column for name, column in columns.items()}
    if (pair := name_and_value(main)) and patient.cells.duplicated().mean() > 0.5:
        varying = [
            each.name
            for each in own
            if (each.cells[each.filled.index].groupby(patient.cells).nunique() > 1).mean() > 0.5
        ]
        found.measurements.append(_find_long(pair, [columns[name] for name in varying], others, found))
        found.left_out |= dict.fromkeys(varying, "differs between a patient's rows")
        own = [each for each in own if each.name not in varying]
    alike: dict[str, dict[str, Any]] = {}  # files with the same columns are one table
    for path, other in others.items():
        if not (ids := other.get(fold(patient.name))):
            continue
        if pair := name_and_value(other):
            entry = _find_long(pair, [each for each in other.values() if each is not ids], others, found)
            alike.setdefault(repr([entry, list(other)]), {"table": [], **entry})["table"].append(path)
        elif ids.levels == len(ids.cells) >= MIN_SHARED:
            found.joins.append(path)
    found.measurements += alike.values()
    if any("time" in entry for entry in found.measurements):
        _find_time(own, found)
        if "time" not in found.keys and "images" not in found.keys:
            raise InputError(
                "the measurements have dates, but no column of the table says when a case starts, such as the time of "
                "admission. Add one, or write the description yourself."
            )
    return own


def _find_films(folder: Path, found: Survey) -> list[Header]:
    every = read_headers(folder.absolute(), ("PatientAge", "PatientSex")).values()
    found.unread.update(each.fault for each in every if each.fault and each.fault.startswith(OTHER_FORMAT))
    headers = [each for each in every if not each.fault]
    tops = dict.fromkeys(each.name.split("/")[0] if "/" in each.name else "." for each in headers)
    masks = [top for top in tops if "mask" in top.casefold()]
    others = [top for top in tops if top not in masks]
    if others:
        # Several folders may be one for each patient, whose names must stay out of the draft.
        found.keys |= {"images": others[0] if len(others) == 1 else ".", **({"masks": masks[0]} if masks else {})}
    return [each for each in headers if each.name.split("/")[0] not in masks]


def _find_time(columns: list[Column], found: Survey) -> None:
    dates = roles.time_columns(columns)
    if date := found.choose("time", dates, len(dates) == 1):
        found.keys |= {"time": [date.name, clock.name]} if (clock := roles.clock_column(columns, date)) else {}
        try:
            read_times(date.cells)
        except InputError:
            found.doubtful_dates = True


def _find_roles(
    table: Table, columns: list[Column], films: list[Header], given: dict[str, Column], found: Survey
) -> None:
    free = [each for each in columns if each is not given.get("label")]
    film = found.choose("film", roles.film_columns(free, films)[:1], True)
    candidates = ([given["patient"]], True) if "patient" in given else roles.patient_columns(table, free, films, film)
    if not (patient := found.choose("patient", *candidates)):
        raise InputError("no column of the table looks like a patient's id. Name one with --patient.")
    free = [each for each in free if each is not patient and each is not film]
    for key, column in (("site", roles.site_column(free)), ("view", roles.view_column(free) if films else None)):
        found.choose(key, [column] if column else [], True)
    if films and not film:
        _find_time(free, found)
        found.doubts |= {} if any(each.patient for each in films) else {"images": []}

    people = patient.cells.str.extract(IN_PATH)[0].fillna(patient.cells)
    free = [each for each in free if each.name not in found.keys.values()]
    label = found.choose(
        "label", *(([given["label"]], True) if "label" in given else roles.label_columns(free, people))
    )
    if label:
        found.spellings, found.rare_spellings = roles.shared_spellings(label, people)
    if len(roles.classes_in(found.spellings)) < 2:
        fault = f"column '{label.name}' does not have" if label else "no column of the table has"
        raise InputError(
            f"{fault} two values that {MIN_SHARED} patients each share, as a label needs here. Name another with "
            "--label, or write the description yourself."
        )


def _find_features(table: Table, columns: list[Column], films: list[Header], found: Survey) -> None:
    used = {name for each in found.keys.values() for name in ([each] if isinstance(each, str) else each)}
    before = ""
    for column in columns:
        kind = column.kind if table.names[int(column.cells.name)][0] else "has no name"
        # A header such as `Size[Width,Height]` is split at its comma.
        kind = before if column.name.count("]") > column.name.count("[") and before not in found.features else kind
        before = kind
        if column.name not in used and kind in found.features:
            found.features[kind].append(column.name)
        elif column.name not in used:
            found.left_out[column.name] = kind
    _find_codes([each.cells.rename(each.name) for each in columns if each.name in found.features["numeric"]], found)
    has_age = any(quantity_named(each.name) is AGE for each in columns)
    has_sex = any(set(each.words.split()) & set(SEX_COLUMNS) for each in columns)
    for keyword, kind, in_table in (("PatientAge", "numeric", has_age), ("PatientSex", "categorical", has_sex)):
        is_stated = len({each.tags.get(keyword) for each in films} - {"", None}) > 1
        if is_stated and not in_table:
            found.features[kind].append(f"dicom.{keyword}")


def _from_table(
    folder: Path, films: list[Header], named: dict[str, str | None], encoding: str | None, found: Survey
) -> Survey:
    tables = _tables_in(folder)
    opened = openings(list(tables), encoding) if len(tables) > 1 else {}
    table = read_table(path := _find_table(folder, tables, opened, found), named["patient"], encoding=encoding)
    counts = Counter(map(fold, table.header))
    found.left_out = {name: "is the name of several columns" for name, count in counts.items() if count > 1}
    columns = {name: Column(name, table.cells[at]) for at, name in enumerate(table.header) if counts[fold(name)] == 1}
    given = {key: columns[str(table.column(name, f"--{key}").name)] for key, name in named.items() if name}
    _find_roles(table, list(columns.values()), films, given, found)
    others = {each.relative_to(folder).as_posix(): own for each, own in opened.items() if each.stem != path.stem}
    _find_features(table, _find_further(columns, others, found), films, found)
    if not (films or found.measurements or any(found.features.values())):
        unread = "".join(f" {count} file(s) are each an {reason}." for reason, count in found.unread.items())
        raise InputError(f"{folder} has no films, and no column of its table looks like a feature.{unread}")
    return found


def survey(folder: Path, patient: str | None, label: str | None, encoding: str | None) -> Survey:
    """`patient` and `label` are the columns that the user has named."""
    found = Survey({"encoding": encoding} if encoding else {})
    films = _find_films(folder, found) if folder.is_dir() else []
    try:
        return _from_table(folder, films, {"patient": patient, "label": label}, encoding, found)
    except InputError as error:
        classes, pattern = class_folders(films)
        if not classes or patient or label:
            raise
        return Survey(
            {"images": ".", **({"patient_pattern": pattern} if pattern else {})},
            doubts={} if all(each.patient for each in films) and not pattern else {"patient_pattern": []},
            spellings=classes,
            passed_over=str(error) if _tables_in(folder) else "",
            unread=found.unread,
        )
