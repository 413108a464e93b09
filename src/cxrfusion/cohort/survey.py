"""Guessing what each file and column of a new cohort is."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from cxrfusion.cohort.films import views
from cxrfusion.cohort.films.headers import Header, read_header
from cxrfusion.cohort.films.matching import NameIndex
from cxrfusion.cohort.inventory import list_files
from cxrfusion.cohort.ledger import MIN_SHARED
from cxrfusion.cohort.tables.numbers import NOT_MEASURED, read_numbers
from cxrfusion.cohort.tables.table import read_table
from cxrfusion.cohort.tables.times import read_times
from cxrfusion.cohort.text import fold, fold_label
from cxrfusion.pipeline.errors import InputError

_TABLES = (".csv", ".tsv", ".xlsx", ".txt")  # in order of preference
_SAMPLE = 300
_MOST_LEVELS = 30
# Matched against a column's name, split into lower-case words.
_PATIENT = (r"\b(patient|subject|pat|pt) ?(id|no|number|code)\b|\b(mrn|pid)\b", r"^(patient|subject|id)$", r"\bid\b")
_LABEL = (
    r"finding|diagnos|\blabel|\bclass\b|\btarget\b",
    r"result|pathogen|disease|\bpcr\b",
    r"outcome|surviv|death|died",
)
_SITE = (r"^(hospital|site|cent(re|er)|location|source|institution)( name| id)?$",)
_IDENTIFIER = (
    r"\b(id|uid|mrn|ssn|nhs|dob|zip|url|doi|file|path)\b|name|birth|phone|address|e ?mail|postcode|accession|"
    r"folder|licen[cs]e|initials|passport|insurance"
)
_OUTCOME = (
    r"surviv|death|died|\bdead|decease|mortal|\b(icu|los|ward)\b|intensive|tubat|ventilat|ad+mit|admission|hospitali[sz]|discharg|"
    r"outcome|length of stay|supplemental|diagnos|finding|\blabel|\bclass\b|radiologist|"
    r"\breport|impression|\bicd|follow ?up"
)
_PLACEHOLDERS = NOT_MEASURED - {"none"} | {"todo", "tbd", "unlabelled", "unlabeled"}


@dataclass
class Survey:
    roles: dict[str, str] = field(default_factory=dict)  # a description's keys, and "label"
    features: dict[str, list[str]] = field(default_factory=lambda: {"numeric": [], "categorical": []})
    left_out: dict[str, str] = field(default_factory=dict)
    spellings: dict[str, int] = field(default_factory=dict)  # of the label, with their numbers of patients
    placeholders: set[str] = field(default_factory=set)
    rare_spellings: int = 0
    doubtful_dates: bool = False


def _words(name: str) -> str:
    return fold(re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name))


def _named(columns: dict[str, pd.Series], patterns: tuple[str, ...]) -> str | None:
    return next((name for pattern in patterns for name in columns if re.search(pattern, _words(name))), None)


def _sample(cells: pd.Series) -> pd.Series:
    filled = cells[~cells.map(fold).isin(NOT_MEASURED)]
    return filled.iloc[:: len(filled) // _SAMPLE + 1]


def _best(shares: dict[str, float], least: float) -> str | None:
    return max((name for name, share in shares.items() if share >= least), key=lambda name: shares[name], default=None)


def _share_of_dates(cells: pd.Series) -> float:
    sample = _sample(cells)
    written = sample[sample.str.contains(r"\d[/ -]\w|\d\.\d+\.\d|[a-z] \d", case=False)]
    return max(read_times(written, order).count() for order in ("day_first", "month_first")) / max(len(sample), 1)


def _find_films(folder: Path, files: list[Path], found: Survey) -> list[Header]:
    headers = [
        each for each in (read_header(path, folder, ("PatientAge", "PatientSex")) for path in files) if not each.fault
    ]
    tops = Counter(each.name.split("/")[0] if "/" in each.name else "." for each in headers)
    masks = [top for top in tops if "mask" in top.casefold()]
    others = [top for top in tops if top not in masks]
    if others:
        # Several folders may be one for each patient, whose names must stay out of the draft.
        found.roles |= {"images": others[0] if len(others) == 1 else ".", **({"masks": masks[0]} if masks else {})}
    return [each for each in headers if each.name.split("/")[0] not in masks]


def _find_roles(columns: dict[str, pd.Series], films: list[Header], found: Survey) -> None:
    index, ids = NameIndex(each.name for each in films), {each.patient for each in films} - {""}
    samples = {name: sample for name, cells in columns.items() if len(sample := _sample(cells)) and films}
    varied = {name: sample for name, sample in samples.items() if sample.nunique() > len(sample) / 3}
    film = _best({name: sample.map(lambda cell: bool(index.find(cell))).mean() for name, sample in varied.items()}, 0.3)
    patient = (
        _best({name: sample.isin(ids).mean() for name, sample in varied.items()}, 0.3)
        or _named(columns, _PATIENT)
        or film
    )
    roles = {"film": film, "patient": patient or next(iter(columns)), "site": _named(columns, _SITE)}
    if films:
        roles["view"] = _best(
            {name: (sample.map(views.view_named).isin(views.FRONTAL)).mean() for name, sample in samples.items()}, 0.4
        )
    if films and not film:
        visits = {
            name: cells for name, cells in columns.items() if not re.search("birth|dob|death|discharg", _words(name))
        }
        roles["time"] = _best({name: _share_of_dates(cells) for name, cells in visits.items()}, 0.6)
    if time := roles.get("time"):
        try:
            read_times(columns[time])
        except InputError:
            found.doubtful_dates = True
    classes = {
        name: cells
        for name, cells in columns.items()
        if name not in roles.values()
        and not re.search(
            _IDENTIFIER, _words(name).replace("name", "") if _named({name: cells}, _LABEL) else _words(name)
        )
        if 2 <= cells.map(fold_label).nunique() <= min(2 * _MOST_LEVELS, len(cells) / 2)
    }
    roles["label"] = _named(classes, _LABEL) or next(reversed(classes), None)
    if not roles["label"]:
        raise InputError(
            "no column of the table looks like a label, with a few values that repeat. Write the description yourself."
        )
    found.roles |= {key: name for key, name in roles.items() if name}


def _kind(name: str, cells: pd.Series) -> str:
    """ "numeric" or "categorical", or why the column is no feature."""
    sample, levels = _sample(cells), cells[cells != ""].map(fold_label).nunique()
    if re.search(_IDENTIFIER, _words(name)):
        return "looks like a name or an identifier"
    if re.search(_OUTCOME, _words(name)):
        return "looks like an outcome, or something known only afterwards"
    if re.search(r"\b(modality|scanner|manufacturer)\b", _words(name)):
        return "describes the film, not the patient"
    if sample.empty or cells.nunique() < 2:
        return "is empty or constant"
    if re.search(r"\b(date|datetime|timestamp|year)\b", _words(name)) or _share_of_dates(cells) > 0.5:
        return "is a date, which would tell a model when a disease was about"
    if (
        sample.str.fullmatch(r"\d{6,}").all()
        and levels > 0.9 * (cells != "").sum()
        and not (sample.astype(float) % 100 == 0).all()
    ):
        return "looks like a name or an identifier"
    try:
        is_number = (
            read_numbers([sample], "point")[0][0].notna().mean() > 0.8
            or read_numbers([sample], "comma")[0][0].notna().mean() > 0.8
        )
    except InputError:
        is_number = False
    if is_number and levels > 2:
        return "numeric"
    few = levels <= max(2, min(2 * _MOST_LEVELS, (cells != "").sum() / MIN_SHARED))
    return (
        "categorical" if few and sample.str.len().mean() < 40 else "is free text, or differs for nearly every patient"
    )


def survey(folder: Path) -> Survey:
    files = list_files(folder) if folder.is_dir() else []
    tables = [path for path in files if path.suffix.lower() in _TABLES and not path.name.startswith((".", "~"))]
    if not tables:
        raise InputError(
            f"{folder} has no CSV, TSV or xlsx file. Put the cohort's table and films "
            "there, or link it to their folder."
        )
    path = min(tables, key=lambda each: (len(each.parts), _TABLES.index(each.suffix.lower()), -each.stat().st_size))
    found, table = Survey({"table": path.relative_to(folder).as_posix()}), read_table(path, None)
    repeated = {name for name, count in Counter(map(fold, table.header)).items() if count > 1}
    columns = {
        name: table.cells[position] for position, name in enumerate(table.header) if name and fold(name) not in repeated
    }
    found.left_out = {name: "is the name of several columns" for name in repeated if name}
    films = _find_films(folder, files, found)
    _find_roles(columns, films, found)

    used = {found.roles.get(key) for key in ("patient", "film", "time", "view", "site", "label")}
    for name, cells in columns.items():
        if name not in used and (kind := _kind(name, cells)) in found.features:
            found.features[kind].append(name)
        elif name not in used:
            found.left_out[name] = kind
    for keyword, kind, own in (("PatientAge", "numeric", ("age",)), ("PatientSex", "categorical", ("sex", "gender"))):
        if len({each.tags.get(keyword) for each in films} - {"", None}) > 1 and not set(own) & set(map(fold, columns)):
            found.features[kind].append(f"dicom.{keyword}")

    label = columns[found.roles["label"]]
    for key, cells in label[label != ""].groupby(label.map(fold_label), sort=False):
        spelling, patients = " ".join(cells.mode()[0].split()), columns[found.roles["patient"]][cells.index].nunique()
        if patients < MIN_SHARED:
            found.rare_spellings += 1
            continue
        found.spellings[spelling] = patients
        found.placeholders |= {spelling} if key in _PLACEHOLDERS else set()
    found.spellings = dict(sorted(found.spellings.items(), key=lambda item: -item[1]))
    return found
