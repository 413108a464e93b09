"""Giving each row its decoded frontal film, for training and for prediction alike."""

from collections import defaultdict

import pandas as pd

from cxrfusion.cohort.description import Description
from cxrfusion.cohort.films import views
from cxrfusion.cohort.films.archive import Archive
from cxrfusion.cohort.films.headers import Header
from cxrfusion.cohort.films.matching import (
    NO_USABLE_FILM,
    UNMATCHED,
    UNPAIRED,
    Match,
    hours_after,
    is_superseded,
    latest,
    match_by_name,
    nearest,
)
from cxrfusion.cohort.films.namesakes import HEADER_ID, MISFILED, NAMESAKE, People, misfiled
from cxrfusion.cohort.ledger import Ledger
from cxrfusion.cohort.tables.ids import id_key, require_zeros

_MOST_VIEWS = 4  # files of one examination


def _candidates(usable: list[Header], own: list[Header]) -> tuple[list[Header], dict[str, str]]:
    """Of the films with one PatientID, those that a row may get, and by name why the others are passed over."""
    reasons = {film.name: f"{film.grade.name} beside its original" for film in own if is_superseded(film, own)}
    films, kept = [film for film in own if film.name not in reasons], {film.name for film in own}
    return films, reasons | {film.name: NAMESAKE for film in usable if film.name not in kept}


def _match_by_patient(
    rows: pd.DataFrame, archive: Archive, description: Description, window: tuple[float, float]
) -> tuple[dict[int, Match], dict[str, str]]:
    """The matches, and why some films were passed over."""
    names_of: dict[str, list[str]] = defaultdict(list)
    for name, header in archive.headers.items():
        names_of[id_key(header.patient)].append(name)
    names_of.pop("", None)
    keys = rows["patient"].map(id_key)
    unclaimed = names_of.keys() - set(keys)
    require_zeros(rows["patient"][~keys.isin(names_of)].rename(description.patient), unclaimed, "a film has the id")
    headers, stays_of = archive.headers, keys.groupby(keys).indices
    columns = {key: rows[key].to_numpy() for key in ("time", "whole_day", "event", "event_day")}
    people = People(rows, headers.values(), description)
    lines, matches, passed_over = rows.index.to_numpy(), dict[int, Match](), dict[str, dict[str, str]]()

    def match(patient: str) -> list[Match]:
        stays, usable = stays_of[patient], [each for name in names_of[patient] if (each := headers[name]).is_usable]
        films, passed_over[patient] = _candidates(usable, people.own_films(usable, stays))
        if not films:
            return [("", "no film that is surely the patient's own" if usable else NO_USABLE_FILM)] * len(stays)
        if description.time:
            return nearest({key: column[stays] for key, column in columns.items()}, films, window)
        return [(films[0].name, None)] if len(films) == len(stays) == 1 else [("", UNPAIRED)] * len(stays)

    due = list(stays_of)
    if not description.time:  # only the pixels may tell a patient's frontal film from her lateral
        archive.decode(name for each in due if 1 < len(names_of[each]) <= _MOST_VIEWS for name in names_of[each])
    while due:  # a film that fails to decode, or is no frontal chest, gives way to the patient's next one
        found = {patient: match(patient) for patient in due}
        for patient, own in found.items():
            matches.update(zip(lines[stays_of[patient]].tolist(), own, strict=True))
        archive.decode(name for own in found.values() for name, fault in own if not fault)
        due = [patient for patient, own in found.items() if any(name and headers[name].fault for name, _ in own)]
    return matches, {name: reason for own in passed_over.values() for name, reason in own.items()}


def attach_films(ledger: Ledger, archive: Archive, description: Description, window: tuple[float, float]) -> None:
    """Give each row its frontal film, or drop it. A file that a row claims is counted with that row."""
    patients = set(ledger.rows["patient"].map(id_key))
    if description.film:
        matches, passed_over = match_by_name(ledger.rows["film"], archive.headers), dict[str, str]()
    else:
        matches, passed_over = _match_by_patient(ledger.rows, archive, description, window)
    ledger.rows["film"] = pd.Series({line: name for line, (name, _) in matches.items()}, dtype=object)
    faults = pd.Series({line: fault for line, (_, fault) in matches.items()}, ledger.rows.index, object)
    ledger.drop(faults.notna(), faults)

    claimed = set(ledger.rows["film"])
    for name, header in archive.headers.items():
        if name not in claimed:
            spare = id_key(header.patient) in patients and not description.film
            unmatched = "not the nearest film within the time window" if spare else UNMATCHED
            reason = header.fault or (header.view if header.view in views.NOT_FRONTAL else None)
            ledger.drop_file(name, header.patient, reason or passed_over.get(name, unmatched), header.detail)

    if ledger.rows.empty:
        return

    def from_header(attribute: str) -> pd.Series:
        return ledger.rows["film"].map(lambda name: getattr(archive.headers[name], attribute))

    if description.film and HEADER_ID not in description.not_patient_ids:
        ledger.drop(misfiled(ledger.rows, archive.headers, patients), MISFILED)
    stated = ledger.rows["view"]
    ledger.rows["view"] = stated.where(stated != views.UNKNOWN, from_header("view"))
    ledger.drop(ledger.rows["view"].isin(views.NOT_FRONTAL), ledger.rows["view"])
    archive.decode(ledger.rows["film"])
    ledger.drop(from_header("fault").notna(), from_header("fault"), from_header("detail"))
    rows, taken = ledger.rows, pd.to_datetime(from_header("time"), errors="coerce")
    hours = hours_after(rows["time"].to_numpy(), rows["whole_day"].to_numpy(), taken.to_numpy())
    rows["taken"], rows["is_late"] = latest(taken.to_numpy()), hours > window[1]
    rows["time"] = rows["time"].where(rows["time"].notna(), taken)
    rows["header_id"] = from_header("patient") if HEADER_ID not in description.not_patient_ids else ""
