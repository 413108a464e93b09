"""Which columns could name the film, the patient, the time and the label. Each list has the likeliest first."""

import itertools
import re
from collections.abc import Callable

import pandas as pd

from cxrfusion.cohort.films import views
from cxrfusion.cohort.films.headers import Header
from cxrfusion.cohort.films.names import NameIndex
from cxrfusion.cohort.ledger import MIN_SHARED
from cxrfusion.cohort.survey.columns import MOST_LEVELS, OUTCOME, Column
from cxrfusion.cohort.tables.cells import per_cell
from cxrfusion.cohort.tables.ids import ANY_ID, IN_PATH, PERSON, STAY, id_key, joined_by, looks_personal
from cxrfusion.cohort.tables.levels import NEGATIVE, NO, YES, read_levels
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.tables.units import quantity_named
from cxrfusion.cohort.text import PLACEHOLDERS, fold_label

_VISIT = rf"{STAY}|accession|sample|specimen|exam|image|film|case|study|\brow"
_SITE = r"^(hospital|site|cent(re|er)|location|source|institution)( name| id| code)?$"
# For the label: how much each of these speaks for a column, in its name and among its values.
_LABEL_NAMES = {
    r"finding|diagnos|\blabels?\b|\bclass\b|\btarget\b|ground truth|^y$|诊断|진단": 4,
    OUTCOME: 3,
    r"covid|\bcov\b|\bsars\b|pneumonia|tuberc|\btb\b": 2,
    r"result|pathogen|disease|\bpcr\b|status|severity|\bicu\b|intensive|intubat|ventilated|ad+mit+ed": 1,
    r"\b(sex|gender|age|race|ethnic\w*|smok\w*|marital|history|prior|previous|days?|date|reader|nyha|asa)\b": -4,
}
_LABEL_VALUES = {
    r"pneumonia|covid|tubercul|opacity|no finding|bacterial|肺炎|폐렴": 3,
    r"^(died|dead|deceased|expired|death|surviv\w+|alive|recovered|discharged|severe|死亡)$": 3,
    r"^(normal|healthy|control|well|ill|positive)$": 1,
}
_CODES = NO | YES | {"-1"}  # these tell nothing of anyone, however rare
_WELL = NO | NEGATIVE | {"normal", "no finding", "healthy", "alive", "survived", "discharged"}
_CLEAR_LEAD = 2


def _ranked(columns: list[Column], score: Callable[[Column], float], least: float) -> list[Column]:
    scores = {column.name: score(column) for column in columns if len(column.sample)}
    return sorted((each for each in columns if scores.get(each.name, -9) >= least), key=lambda each: -scores[each.name])


def _is_varied(column: Column) -> bool:
    return column.levels > min(len(column.filled) / 20, 200) and column.levels > 2


def film_columns(columns: list[Column], films: list[Header]) -> list[Column]:
    index = NameIndex(each.name for each in films)

    def share(column: Column) -> float:
        """Of different files, since ages too may be the stems of films that are numbered."""
        found = {name for cell in column.sample for name in index.find(cell)[:1]}
        return len(found) / min(len(column.sample), len(films))

    return _ranked([each for each in columns if films and _is_varied(each)], share, 0.25)


def patient_columns(
    table: Table, columns: list[Column], films: list[Header], film: Column | None
) -> tuple[list[Column], bool]:
    """And whether the first is sure. A person's id comes before the ids of her visits, whatever they are called."""
    stated = {id_key(each.patient).lstrip("0") for each in films} - {""}

    def score(column: Column) -> float:
        in_films = column.sample.map(lambda cell: id_key(cell).lstrip("0") in stated).mean() > 0.5
        in_path = column.sample.str.match(IN_PATH).mean() > 0.9
        is_unique = column.levels > 0.9 * len(column.cells)
        signs = {
            6: in_films
            and (column.levels > min(len(stated), len(column.cells)) / 2)
            and not column.numbers.mod(1).any(),
            4: column.is_called(PERSON) or in_path,
            2: column.is_called(ANY_ID) and (is_unique or looks_personal(column.name, column.cells)),
            1: column is film or column.is_counter or looks_personal(column.name, column.cells),
            -1.5: column.is_called(_VISIT) and not column.is_called(PERSON),
        }
        return sum(weight for weight, holds in signs.items() if holds) + (column is film) / 2

    found = _ranked([each for each in columns if each is film or _is_varied(each)], score, 0)
    found = [each for each in found if score(each) > 0 and not quantity_named(each.name)]
    for other in columns if found else ():
        if (
            other is not film
            and other is not found[0]
            and len(joined_by(table, found[0].cells, other.cells.rename(other.name)))
        ):
            found = [other, *(each for each in found if each is not other)]
    return found, bool(found) and score(found[0]) >= 4 and all(score(each) < 4 for each in found[1:])


def time_columns(columns: list[Column]) -> list[Column]:
    def score(column: Column) -> float:
        is_other = column.is_called(r"birth|\bdo[bd]\b|death|died|discharg|disch|onset|follow")
        is_film = column.is_called(r"film|ray|cxr|stud|exam|imag")
        return 0 if is_other or column.share_of_dates < 0.6 else 1 + is_film

    return _ranked(columns, score, 1)


def clock_column(columns: list[Column], date: Column) -> Column | None:
    """The time of day, if it follows a column of bare dates."""
    after = next((second for first, second in itertools.pairwise(columns) if first is date), None)
    has_clock = after and after.sample.str.fullmatch(r"\d\d?:\d\d(:\d\d)?( ?[apAP][mM])?").mean() > 0.8
    return after if has_clock and not date.sample.str.contains(r":(?!00\b)").any() else None


def site_column(columns: list[Column]) -> Column | None:
    return next((each for each in columns if each.is_called(_SITE) and each.levels < len(each.cells) / 2), None)


def view_column(columns: list[Column]) -> Column | None:
    return next(
        iter(_ranked(columns, lambda each: each.sample.map(views.view_named).isin(views.FRONTAL).mean(), 0.3)), None
    )


def shared_spellings(label: Column, patients: pd.Series) -> tuple[dict[str, int], int]:
    """The spellings that enough patients share to enter a draft, with how many do, and the number of the others."""
    if (cells := label.cells[label.cells != ""]).empty:
        return {}, 0
    keys = read_levels(cells).fillna(per_cell(cells, fold_label))
    counts = patients[cells.index].groupby(keys, sort=False).nunique().sort_values(ascending=False, kind="stable")
    shared = counts[(counts >= MIN_SHARED) | counts.index.isin(_CODES)].head(MOST_LEVELS)
    shared = shared.sort_index(key=lambda each: ~each.isin(_WELL), kind="stable")  # the focus comes last
    spellings = {" ".join(cells[keys == key].mode()[0].split()): int(count) for key, count in shared.items()}
    if len(counts) == 1 and set(counts.index) <= YES and len(cells) < len(label.cells):  # ticks
        spellings = {"": patients[label.cells == ""].nunique(), **spellings}
    return spellings, len(counts) - len(shared)


def classes_in(spellings: dict[str, int]) -> list[str]:
    return [each for each in spellings if fold_label(each) not in PLACEHOLDERS]


def label_columns(columns: list[Column], patients: pd.Series) -> tuple[list[Column], bool]:
    """And whether the first is sure."""
    scores = {}
    for column in columns:
        named = [weight for pattern, weight in _LABEL_NAMES.items() if re.search(pattern, column.words)]
        is_many = column.levels > (MOST_LEVELS if max(named, default=0) < 4 else len(column.cells) / 2)
        if is_many or (column.levels > 10 and column.numbers.notna().mean() > 0.8) or column.share_of_dates > 0.5:
            continue
        classes = list(map(fold_label, classes_in(shared_spellings(column, patients)[0])))
        said = [
            weight for pattern, weight in _LABEL_VALUES.items() if any(re.search(pattern, each) for each in classes)
        ]
        if len(classes) > 1:
            scores[column.name] = sum(named) + max(said, default=0) + 2 * (len(column.filled) / len(column.cells) - 1)
    # With nothing else to go by, a label tends to come last.
    found = _ranked(
        columns[::-1] if max(scores.values(), default=0) <= 0 else columns, lambda each: scores.get(each.name, -9), -8
    )
    best, second = [*(scores[each.name] for each in found), 0, 0][:2]
    return [each for each in found if scores[each.name] > 0 or best <= 0], best >= 3 and best - second > _CLEAR_LEAD
