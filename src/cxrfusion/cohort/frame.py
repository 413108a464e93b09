"""What is known of each case apart from its features: who it is, its label, its subgroups and its existing scores."""

from collections.abc import Sequence

import pandas as pd

from cxrfusion.cohort.assembly import Assembly
from cxrfusion.cohort.cases import READER, SCORE
from cxrfusion.cohort.description import Description, Features
from cxrfusion.cohort.tables.columns import DICOM, FeatureColumns, reserved
from cxrfusion.cohort.tables.faults import Fault
from cxrfusion.cohort.tables.labels import labels_of
from cxrfusion.cohort.tables.levels import SEX_COLUMNS, read_levels
from cxrfusion.cohort.tables.table import Table
from cxrfusion.pipeline.errors import InputError

SideColumns = dict[str, FeatureColumns]  # by their names in `Cases.frame`


def _named(description: Description) -> dict[str, tuple[str, str | None]]:
    """By its name in the frame, the description's key for each side column, and the column that this names."""
    person = {key: (key, getattr(description, key)) for key in ("age", "sex")}
    return person | {SCORE + name: ("scores", name) for name in description.scores}


def side_columns(description: Description, target: str, table: Table) -> SideColumns:
    """Those that are no summaries of measurements. Age and sex default to a column called so, else to the DICOM tag."""
    found, refused = {}, reserved(description, target, table)
    guesses = {"age": (["age"], "PatientAge"), "sex": (SEX_COLUMNS, "PatientSex")}
    for own, (key, name) in _named(description).items():
        if not name:
            usual, keyword = guesses[key]
            free = [each for each in usual if table.has(each) and each not in refused]
            name = next(iter(free), description.images and DICOM + keyword)
        if not name or not (table.has(name) or name.startswith(DICOM) or not description.measurements):
            continue
        if not name.startswith(DICOM):
            table.position(table.whole_of(name), key)
        if roles := [refused[each] for each in table.own_names([name]) if each in refused]:
            raise InputError(f"'{key}' names '{name}', which is {roles[0].rstrip(',')}. Name another column.")
        features = Features(**{"categorical" if key == "sex" else "numeric": [name]})
        found[own] = FeatureColumns(description.model_copy(update={"features": features}), target, table)
    return found


def case_frame(
    assembly: Assembly, rows: pd.DataFrame, leaves: Sequence[str], sides: SideColumns
) -> tuple[pd.DataFrame, list[Fault]]:
    """`Cases.frame` for these rows, and the faults in its side columns that are not those of a feature."""
    frame, faults, archive = rows[["patient", "film", "group", "site", "time", "view"]], [], assembly.archive
    frame = frame.join([rows.filter(like=READER), labels_of(rows, leaves)]).assign(age=float("nan"), sex=None)
    for own, (key, name) in _named(assembly.description).items():
        if own in sides:
            read = assembly.read(rows.index, sides[own])
            # A column that was only guessed, such as ages in bands, must not stop the run.
            if name and not set(sides[own].names) & set(assembly.features.names):
                faults += read.faults
            if not read.faults:
                frame[own] = read.values.iloc[:, 0]
        elif name:
            cells = assembly.table.with_column(assembly.summaries.frame(), name, key).column(name, key)[rows.index]
            frame[own] = read_levels(cells) if key == "sex" else pd.to_numeric(cells).astype(float)
        if key == "scores" and own in frame and frame[own].nunique() < 2:
            faults.append(Fault(f"the score '{name}' has no two different numbers among the cases. Take it out."))
    films = frame["film"]
    taken = [(archive.headers[each].scanner, *archive.decoded[each].shape) if archive else ("", 0, 0) for each in films]
    return frame.reset_index(drop=True).join(pd.DataFrame(taken, columns=["scanner", "height", "width"])), faults
