"""Who a row's patient is. A wrong id puts one person into both training and test."""

import re
from collections.abc import Iterable
from decimal import Decimal

import pandas as pd

from cxrfusion.cohort.description import Description
from cxrfusion.cohort.tables.cells import among, per_cell
from cxrfusion.cohort.tables.faults import are_strays, place
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.tables.units import AGE, quantity_named
from cxrfusion.cohort.text import NOT_MEASURED, fold, words_of
from cxrfusion.pipeline.documents import quoted
from cxrfusion.pipeline.errors import InputError

IN_PATH = r"(?i)^(?:.*[/\\])?((?:patient|subject|sub|pat|p)[-_]?\d+)[/\\]"  # the last folder that names a patient
_SCIENTIFIC = re.compile(r"\d(?:[.,](\d+))?[eE]\+(\d\d?)")
_AS_NUMBER = re.compile(r"(\d+|[1-9]\d{0,2}(?:,\d{3})+)(?:\.0{1,2})?|(\d+),00?")
_ID_WORD = r"(id|ids|no|nr|nbr|num|number|key|identifier|nummer|hash|pseudonym)"
_WHO = r"(patient|patienten|subject|subj|person|participant|pat|pt)"
STAY = r"visit|encounter|admission|hadm|stay|episode"
PERSON = (
    rf"\b({_WHO}|chart|nhs|national) ?({_ID_WORD}|code)\b|\b(mrn|pid|uhid|ssn|usubjid|medical record)\b|"
    rf"^(anon\w* |pseudo\w* )?{_WHO}$|患者(编号|id)|病[案历]号|환자 ?번호"
)
ANY_ID = rf"\b({_ID_WORD}|record)\b|[a-z]id$"
_RECORD = r"\b(hospital|hosp|unit|clinic) ?(no|nr|number|record)$"  # a patient's number, or else the hospital's
_NO_PERSON = (
    r"hospital|ward|site|cent(er|re)|clinic|unit|bed|room|dep(t|art)|doctor|physician|provider|nurse|reader|radiolog|"
    r"operator|device|scanner|machine|zip|post|icd|drg|diagnos|loinc|item|test|batch|date|time|year|birth|county|"
    r"region|practice|consultant|\bgp\b"
)
_MOST_IDS = 50  # rows' ids that one person can have; a value with more is a ward, or stands for "unknown"
_FEWEST_PEOPLE = 5


def _is_cut(cell: str) -> bool:
    """Whether a number in scientific form has lost digits."""
    found = _SCIENTIFIC.fullmatch(cell)
    return bool(found and len(found[1] or "") < int(found[2]))


def _plain(cell: str) -> str:
    """An id without what a spreadsheet or pandas adds to a number."""
    if number := _AS_NUMBER.fullmatch(cell):
        return (number[1] or number[2]).replace(",", "")
    if re.fullmatch(r"\d{3}([ -]\d{2,4}){2}", cell) and len(cell) > 10:  # as a national number is grouped
        return re.sub("[ -]", "", cell)
    is_whole = _SCIENTIFIC.fullmatch(cell) and not _is_cut(cell)
    return f"{Decimal(cell.replace(',', '.')):f}" if is_whole else cell.removeprefix("'")


def id_key(text: str) -> str:
    """Equal for two ways of writing one id, in a table or in a film's header."""
    return fold(_plain(text))


def require_digits(column: pd.Series) -> None:
    cut = per_cell(column, _is_cut, bool)
    if not are_strays(cut.sum(), len(column)):  # an id in hexadecimal may look like that too
        raise InputError(
            f"{place(column, cut)} has lost its last digits, as Excel does to a long number, so patients "
            "cannot be told apart. Export the table again with that column as text, and do not save it from Excel."
        )


def require_zeros(ids: pd.Series, others: Iterable[str], where: str, fewest: int = 1) -> None:
    """Stop if so many of these ids are among `others` with zeros in front."""
    padded = {each.lstrip("0"): each for each in others if each.startswith("0") and each.isdigit()}
    bare = ids.isin(
        [each for each in ids.unique() if padded.get(each.lstrip("0"), each)[len(each) :]] if padded else []
    )
    if ids[bare].nunique() >= fewest:
        whole = padded[ids[bare].iloc[0].lstrip("0")]
        raise InputError(
            f"{place(ids, bare)} seems to have lost its leading zeros, since {where} '{whole}'. Write the ids whole "
            f"or, for training, add `patient_digits: {len(whole)}` to the cohort's description."
        )


def read_ids(column: pd.Series, description: Description) -> pd.Series:
    require_digits(column)
    own = description.patient_pattern
    pattern, ids = re.compile(own or IN_PATH), {}
    for cell in column.unique():
        found = pattern.search(cell)
        if own and not found and fold(cell) not in NOT_MEASURED:
            raise InputError(f"{place(column, column == cell)} does not fit 'patient_pattern'.")
        text = _plain((found[min(1, pattern.groups)] or "") if found else cell)
        ids[cell] = text.zfill(description.patient_digits or 0) if text.isdigit() else text
    read = column.map(ids)
    require_zeros(read, ids.values(), "the column also has", fewest=3)
    return read


def is_code(cells: pd.Series) -> bool:
    """Whether cells are written like ids: of one length, or nearly, with many digits and not round."""
    sample = pd.Series(cells.iloc[:1000].unique(), dtype=object).map(_plain)
    sample = sample[~sample.map(fold).isin(NOT_MEASURED)]
    fitting = sample.str.fullmatch(r"(?=(\D*\d){3})(?!\d{1,4}$|(19|20)\d\d[01]\d[0-3]\d$|\d+-\w+-\d+$)[\w-]{4,64}")
    lengths = sample.str.len()
    is_round = sample.str.fullmatch(r"\d+00").mean() > 0.5
    return bool(len(sample) and fitting.mean() > 0.9 and lengths.max() - lengths.min() <= 2 and not is_round)


def people_among(ids: pd.Series, other: pd.Series) -> pd.Series:
    """`other`'s values in the rows where it joins several `ids`, if it could be the id of a person with visits."""
    pairs = pd.DataFrame({"id": ids, "other": other})
    pairs = pairs[~among(other, NOT_MEASURED | {"0"})]
    sizes = pairs.groupby("other")["id"].transform("nunique")
    few = pairs[sizes <= _MOST_IDS]
    is_nested = (few.groupby("id")["other"].nunique() == 1).mean() > 0.9
    is_person = is_nested and len(few) > len(pairs) / 2 and few["other"].nunique() >= _FEWEST_PEOPLE
    return few["other"][(sizes[few.index] > 1) & is_person]


def looks_personal(name: str, cells: pd.Series) -> bool:
    """Whether a column could hold people's ids, by its name or else by how it is written."""
    words = words_of(name)
    return bool(re.search(f"{PERSON}|{_RECORD}", words) or (not re.search(_NO_PERSON, words) and is_code(cells)))


def _is_one_person_each(table: Table, values: pd.Series) -> bool:
    """Whether the rows with one of these values are of about one age, though the table's ages differ."""
    age = next((name for name in table.header if quantity_named(name) is AGE), None)
    if not age:
        return False
    ages = pd.to_numeric(table.cells.loc[values.index, table.header.index(age)], errors="coerce")
    spreads = ages.groupby(values).max() - ages.groupby(values).min()
    return bool(len(spreads) >= _FEWEST_PEOPLE and (spreads <= 3).mean() > 0.8 and ages.std() > 5)


def joined_by(table: Table, ids: pd.Series, other: pd.Series) -> pd.Series:
    """As `people_among`, if the column seems to hold people's ids."""
    words = words_of(str(other.name))
    is_named, is_coded = re.search(ANY_ID, words), looks_personal(str(other.name), other)
    if not (is_named or is_coded) or not other.duplicated().any():
        return other[:0]
    shared = people_among(per_cell(ids, id_key), per_cell(other, id_key))
    if re.search(PERSON, words) or _is_one_person_each(table, shared):
        return shared
    # A few values may be equal by chance, and many may be a code for something else, such as a diagnosis.
    is_together = (other != other.shift()).sum() < 1.1 * other.nunique()
    is_likely = len(shared) > len(ids) / 10 and other.nunique() > ids.nunique() / 10
    return shared if is_coded and is_likely and (is_named or is_together) else shared[:0]


def require_patient(table: Table, ids: pd.Series, description: Description, features: Iterable[str]) -> None:
    """Stop if `ids` seem to be those of visits, while another column has the person's."""
    roles = [description.patient, description.film, description.site, *description.not_patient_ids]
    roles += [name for each in description.targets.values() for name in each.label_columns]
    roles += [name for name in features if not re.search(PERSON, words_of(name))]
    spoken_for = table.own_names(roles)
    for position, name in enumerate(table.header):
        cells = table.cells.loc[ids.index, position].rename(name)
        if fold(name) not in spoken_for and len(shared := joined_by(table, ids, cells)):
            own = ids[shared.index[shared == shared.iloc[0]]].unique()
            raise InputError(
                f"'{description.patient}' seems to name a visit, not a patient: '{own[0]}' and '{own[1]}' share "
                f"{place(cells, shared.astype(bool))}, and {len(shared)} rows are joined like that. One person would "
                f"be in both training and test. Write `patient: {quoted(name)}` in the cohort's description or, if "
                f"that column names no person, add `not_patient_ids: {quoted([*description.not_patient_ids, name])}`."
            )
