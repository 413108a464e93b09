"""Giving each row its decoded frontal film, for training and for prediction alike."""

import pandas as pd

from cxrfusion.cohort.description import Description
from cxrfusion.cohort.films import views
from cxrfusion.cohort.films.archive import Archive
from cxrfusion.cohort.films.matching import Match, match_by_name, match_by_patient
from cxrfusion.cohort.ledger import Ledger


def _match(rows: pd.DataFrame, archive: Archive, description: Description) -> dict[int, Match]:
    if description.film:
        return match_by_name(rows["film"], archive.headers)
    while True:  # a film that fails to decode gives way to the patient's next one
        usable = [each for each in archive.headers.values() if not each.fault and each.view not in views.NOT_FRONTAL]
        matches = match_by_patient(rows, usable, description.window_hours if description.time else None)
        if archive.decode(name for name, fault in matches.values() if not fault):
            return matches


def attach_films(ledger: Ledger, archive: Archive, description: Description) -> None:
    """Give each row its frontal film, or drop it. A file that a row claims is counted with that row."""
    matches, patients = _match(ledger.rows, archive, description), set(ledger.rows["patient"])
    ledger.rows["film"] = pd.Series({line: name for line, (name, _) in matches.items()}, dtype=object)
    faults = pd.Series({line: fault for line, (_, fault) in matches.items()}, ledger.rows.index, object)
    ledger.drop(faults.notna(), faults)

    claimed = set(ledger.rows["film"])
    for name, header in archive.headers.items():
        if name not in claimed:
            spare = header.patient in patients and not description.film
            unmatched = "not the nearest film within the time window" if spare else "matches no row"
            reason = header.fault or (header.view if header.view in views.NOT_FRONTAL else unmatched)
            ledger.drop_file(name, header.patient, reason, header.detail)

    if ledger.rows.empty:
        return

    def from_header(attribute: str) -> pd.Series:
        return ledger.rows["film"].map(lambda name: getattr(archive.headers[name], attribute))

    stated = ledger.rows["view"]
    ledger.rows["view"] = stated.where(stated != views.UNKNOWN, from_header("view"))
    ledger.drop(ledger.rows["view"].isin(views.NOT_FRONTAL), ledger.rows["view"])
    archive.decode(ledger.rows["film"])
    ledger.drop(from_header("fault").notna(), from_header("fault"), from_header("detail"))
    taken = pd.to_datetime(from_header("time"), errors="coerce")
    ledger.rows["taken"] = taken
    ledger.rows["time"] = ledger.rows["time"].where(ledger.rows["time"].notna(), taken)
