"""Films that carry a patient's id, but are another person's."""

from collections.abc import Mapping

import pandas as pd

from cxrfusion.cohort.description import Description
from cxrfusion.cohort.films.headers import PERSON, Header
from cxrfusion.cohort.tables.ids import id_key
from cxrfusion.cohort.text import fold
from cxrfusion.pipeline.errors import InputError

HEADER_ID = "dicom.PatientID"
NAMESAKE = "film of another person with the same id"
MISFILED = "film of another row's patient"


def _differences(films: list[Header]) -> dict[str, set[str]]:
    stated = {name: {film.person[at] for film in films} - {""} for at, name in enumerate(PERSON.values())}
    return {name: values for name, values in stated.items() if len(values) > 1}


def own_films(films: list[Header], rows: pd.DataFrame, description: Description) -> list[Header]:
    """Of the films with one PatientID, those of the person in these rows, who is told by the issuer or by her sex."""
    if description.namesakes == "same_patient":
        return films
    wanted = ([fold(description.issuer)] if description.issuer else rows["site"].unique(), rows["sex"].unique())
    for at, (name, own) in enumerate(zip(PERSON.values(), wanted, strict=False)):
        if len(own) == 1 and own[0] in _differences(films).get(name, ()):
            films = [film for film in films if film.person[at] == own[0]]
    if not (differences := _differences(films)):
        return films
    if description.namesakes == "leave_out":
        return []
    name, values = next(iter(differences.items()))
    at = list(PERSON.values()).index(name)
    first, second = (next(film.name for film in films if film.person[at] == value) for value in sorted(values)[:2])
    keep = f"name your hospital's issuer, as in `issuer: {min(values).upper()}`. Or " * (at == 0)
    raise InputError(
        f"line {rows.index[0]}: the films with the PatientID '{rows['patient'].iloc[0]}' seem to be of two people: "
        f"{first} and {second} differ in their {name} ({' and '.join(sorted(values)[:2])}). In the cohort's "
        f"description, {keep}write `namesakes: leave_out` to use none of such films, or `namesakes: same_patient`."
    )


def misfiled(rows: pd.DataFrame, headers: Mapping[str, Header], patients: set[str]) -> pd.Series:
    """Which rows name a film whose PatientID is that of another of the table's `patients`, as keys."""
    stated = rows["film"].map(lambda name: id_key(headers[name].patient))
    known = stated.isin(patients - {""})
    wrong = known & (stated != rows["patient"].map(id_key))
    if wrong.sum() > len(rows) / 2 and len(rows) > 2:
        row = rows[wrong].iloc[0]
        raise InputError(
            f"{wrong.sum()} of {len(rows)} rows name a film of another row's patient. Line {row.name} is of "
            f"'{row['patient']}', but {row['film']} has the PatientID '{headers[row['film']].patient}'. Was one column "
            f"sorted alone? If the films' ids were made up apart, add `not_patient_ids: [{HEADER_ID}]` to the "
            "cohort's description."
        )
    return wrong
