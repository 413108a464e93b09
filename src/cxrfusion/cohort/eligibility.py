"""Which rows a target applies to, and which patients must stay together."""

import numpy as np
import pandas as pd

from cxrfusion.cohort.description import Target
from cxrfusion.cohort.films.archive import Archive
from cxrfusion.cohort.films.duplicates import join_patients, similar_pairs
from cxrfusion.cohort.films.matching import AFTER_EVENT
from cxrfusion.cohort.ledger import UNLISTED, Ledger
from cxrfusion.cohort.text import NO_VALUE, fold
from cxrfusion.pipeline.arrays import Ints


def drop_anonymous(ledger: Ledger) -> None:
    ledger.drop(ledger.rows["patient"].map(fold).isin(NO_VALUE), "no patient id")


def keep_eligible(ledger: Ledger, target: Target, archive: Archive | None, similarity: float) -> None:
    """Drop every row that cannot be scored on this target, and give the rest a `group`. All have an id."""
    ledger.drop(~ledger.rows["applies"], "outside the target's 'where'")
    ledger.drop(ledger.rows["leaf"].isna() & (ledger.rows["spelling"] == ""), "no label")
    ledger.drop(ledger.rows["leaf"].isna(), UNLISTED, ledger.rows["spelling"])
    _drop_after_event(ledger)
    if ledger.rows.empty:
        return
    ledger.rows["group"] = _groups(ledger.rows, archive, similarity)
    if archive:
        ledger.rows["digest"] = [archive.decoded[name].digest for name in ledger.rows["film"]]
        ledger.drop(ledger.rows.groupby("digest")["leaf"].transform("nunique") > 1, "one film with different labels")
        ledger.drop(ledger.rows.duplicated(["patient", "digest"]), "film repeated for the patient")
    if target.first_case_only:
        in_order = ledger.rows.sort_values("time", kind="stable")
        ledger.drop(in_order["patient"].map(fold).duplicated(), "not the patient's first case")


def _drop_after_event(ledger: Ledger) -> None:
    """What was recorded once the outcome had happened cannot predict it."""
    rows = ledger.rows
    latest = rows.filter(["time", "taken"]).max(axis=1)
    ledger.drop(latest >= rows["event"], AFTER_EVENT)
    unplaced = rows["has_event"] & (rows["event"].isna() | latest.isna())
    ledger.drop(unplaced.loc[ledger.rows.index], "not known to precede the event")


def _groups(rows: pd.DataFrame, archive: Archive | None, similarity: float) -> Ints:
    patients = pd.factorize(rows["patient"].map(fold))[0]
    if archive is None:
        return patients
    names = rows["film"].tolist()
    films = [archive.decoded[name] for name in names]
    first_with: dict[str, int] = {}
    equal = [(first_with.setdefault(film.digest, case), case) for case, film in enumerate(films)]
    fingerprints = np.stack([film.fingerprint for film in films])
    alike = similar_pairs(fingerprints, patients, lambda case: archive.pixels(names[case]), similarity)
    return join_patients(patients, np.concatenate([np.array(equal), alike]))
