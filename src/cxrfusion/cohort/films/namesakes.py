"""Films that carry a patient's id, but are another person's."""

from collections.abc import Iterable, Mapping

import pandas as pd

from cxrfusion.cohort.description import Description
from cxrfusion.cohort.films.headers import PERSON, Header
from cxrfusion.cohort.tables.ids import id_key
from cxrfusion.cohort.text import fold
from cxrfusion.pipeline.arrays import Ints
from cxrfusion.pipeline.errors import InputError

HEADER_ID = "dicom.PatientID"
NAMESAKE = "film of another person with the same id"
MISFILED = "film of another row's patient"


def _differences(films: list[Header]) -> dict[str, set[str]]:
    stated = {name: {film.person[at] for film in films} - {""} for at, name in enumerate(PERSON.values())}
    return {name: values for name, values in stated.items() if len(values) > 1}


class People:
    """Tells the person in a patient's rows from her namesakes, by the issuer of her id or by her sex."""

    def __init__(self, rows: pd.DataFrame, films: Iterable[Header], description: Description) -> None:
        self._rows, self._description = rows, description
        self._sites, self._sexes = rows["site"].to_numpy(), rows["sex"].to_numpy()
        stated = {film.person[0] for film in films} - {""}
        self._issuer = stated & {fold(description.issuer or "")}
        self._issuing_sites = stated & set(self._sites)

    def own_films(self, films: list[Header], stays: Ints) -> list[Header]:
        """Of the films with one PatientID. `stays` has the positions of her rows."""
        if self._description.namesakes == "same_patient":
            return films
        if issuers := self._issuer or self._issuing_sites.intersection(self._sites[stays]):
            films = [film for film in films if film.person[0] in {"", *issuers}]
        if len({film.person for film in films}) < 2:
            return films
        if len(sexes := set(self._sexes[stays])) == 1 and sexes <= _differences(films).get("sex", set()):
            films = [film for film in films if film.person[1] in sexes]
        if not _differences(films):
            return films
        if self._description.namesakes == "leave_out":
            return []
        raise _two_people(films, self._rows.iloc[stays[0]])


def _two_people(films: list[Header], row: pd.Series) -> InputError:
    name, values = next(iter(_differences(films).items()))
    at, both = list(PERSON.values()).index(name), sorted(values)[:2]
    first, second = (next(film.name for film in films if film.person[at] == value) for value in both)
    keep = f"name your hospital's issuer, as in `issuer: {both[0].upper()}`. Or " * (at == 0)
    return InputError(
        f"line {row.name}: the films with the PatientID '{row['patient']}' seem to be of two people: {first} and "
        f"{second} differ in their {name} ({' and '.join(both)}). In the cohort's description, {keep}write "
        "`namesakes: leave_out` to use none of such films, or `namesakes: same_patient`."
    )


def misfiled(rows: pd.DataFrame, headers: Mapping[str, Header], patients: set[str]) -> pd.Series:
    """Which rows name a film whose PatientID is that of another of the table's `patients`, as keys."""
    stated = rows["film"].map(lambda name: id_key(headers[name].patient).lstrip("0"))
    known = stated.isin({each.lstrip("0") for each in patients} - {""})
    wrong = known & (stated != rows["patient"].map(id_key).str.lstrip("0"))
    if wrong.sum() > len(rows) / 2 and len(rows) > 2:
        row = rows[wrong].iloc[0]
        raise InputError(
            f"{wrong.sum()} of {len(rows)} rows name a film of another row's patient. Line {row.name} is of "
            f"'{row['patient']}', but {row['film']} has the PatientID '{headers[row['film']].patient}'. Was one column "
            f"sorted alone? If the films' ids were made up apart, add `not_patient_ids: [{HEADER_ID}]` to the "
            "cohort's description."
        )
    return wrong
