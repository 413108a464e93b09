"""Which rows a target applies to, and which patients must stay together."""

import numpy as np
import pandas as pd

from cxrfusion.cohort.cases import FINDING
from cxrfusion.cohort.description import Description
from cxrfusion.cohort.films.archive import Archive
from cxrfusion.cohort.films.duplicates import join_patients, similar_pairs
from cxrfusion.cohort.films.matching import AFTER_ROW, late_reason
from cxrfusion.cohort.ledger import UNLISTED, Ledger
from cxrfusion.cohort.tables.declared import Declarations
from cxrfusion.cohort.tables.faults import FEWEST_TO_JUDGE
from cxrfusion.cohort.tables.ids import people_among
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.tables.units import converted, unit_named, units_in
from cxrfusion.cohort.target import Target
from cxrfusion.cohort.text import NO_VALUE, UNMATCHED, fold
from cxrfusion.pipeline.arrays import Ints
from cxrfusion.pipeline.documents import quoted
from cxrfusion.pipeline.errors import InputError

NO_ID = "no patient id"
NO_LABEL = "no label"
TWO_LABELS = "one film with different labels"
NO_FOLLOW_UP = "no follow-up time"
UNMET = "unmet:"  # the prefix of a column that says why a row fails a criterion
UNPLACED = "not known to precede the event"


def drop_anonymous(ledger: Ledger) -> None:
    ledger.drop(ledger.rows["patient"].map(fold).isin(NO_VALUE), NO_ID)


def keep_eligible(ledger: Ledger, target: Target, archive: Archive | None, similarity: float) -> None:
    """Drop every row that cannot be scored on this target, and give the rest a `group`. All have an id."""
    for criterion in sorted(ledger.rows.filter(like=UNMET)):
        ledger.drop(ledger.rows[criterion].notna(), ledger.rows[criterion])
    ledger.drop(ledger.rows["leaf"].isna() & ledger.rows["spelling"].isin(["", fold(UNMATCHED)]), NO_LABEL)
    ledger.drop(ledger.rows["leaf"].isna(), UNLISTED, ledger.rows["spelling"])
    if target.event_time:
        _drop_after_event(ledger)
    if target.duration:
        _require_follow_up(ledger.rows, target)
        ledger.drop(ledger.rows["duration"].isna(), NO_FOLLOW_UP)
    if "is_cut_short" in ledger.rows:
        ledger.drop(ledger.rows["is_cut_short"], "event or end of follow-up before the measurements' window closed")
    if ledger.rows.empty:
        return
    ledger.rows["group"] = _groups(ledger.rows, archive, similarity)
    if archive:
        ledger.rows["digest"] = [archive.decoded[name].digest for name in ledger.rows["film"]]
        labels = ledger.rows.groupby("digest")[["leaf", *ledger.rows.filter(like=FINDING)]].transform("nunique")
        ledger.drop((labels > 1).any(axis=1), TWO_LABELS)
        ledger.drop(ledger.rows.duplicated(["patient", "digest"]), "film repeated for the patient")
    if target.first_case_only:
        in_order = ledger.rows.sort_values("time", kind="stable")
        ledger.drop(in_order["patient"].map(fold).duplicated(), "not the patient's first case")


def ends_early(rows: pd.DataFrame, end: pd.Series, target: Target, table: Table, description: Description) -> pd.Series:
    """Whether a case's window of measurements was cut short, which would give its outcome away.

    `end` is the hours from the row's time to the end of that window.
    """
    is_early = rows["event"] <= rows["time"] + pd.to_timedelta(end, "h")
    if not (target.duration and (end > 0).any()):
        return is_early
    declared = Declarations(description).about(names := table.names_of(target.duration)).unit
    units = [unit_named(declared)] if declared else units_in(" ".join(names))
    if not (hours := next(filter(None, (converted(1.0, unit, "hours") for unit in units)), None)):
        raise InputError(
            f"a case whose follow-up ends within the measurements' window must be left out, but '{target.duration}' "
            f"does not say its unit. Add `units: {{{quoted(target.duration)}: days}}` to the cohort's description."
        )
    return is_early | (rows["duration"] * hours <= end)


def _require_follow_up(rows: pd.DataFrame, target: Target) -> None:
    """A column such as `days_to_death` is blank for the survivors, and leaving those out would raise every risk."""
    for spelling, blank in rows["duration"].isna().groupby(rows["spelling"]):
        if blank.mean() > 0.5 and blank.sum() >= FEWEST_TO_JUDGE:
            raise InputError(
                f"'{target.duration}' is blank in {blank.sum()} of the {len(blank)} rows whose '{target.column}' is "
                f"'{spelling}'. A 'duration' is the time to the event or, without one, to the last contact."
            )


def _drop_after_event(ledger: Ledger) -> None:
    """What was recorded once the outcome had happened cannot predict it."""
    rows = ledger.rows
    latest = rows.filter(["time", "taken"]).max(axis=1)
    latest = pd.to_datetime(latest)
    reasons = late_reason(latest.to_numpy(), rows["event"].to_numpy(), rows["event_day"].to_numpy())
    ledger.drop(latest >= rows["event"], pd.Series(reasons, rows.index))
    if "is_late" in rows:
        ledger.drop(ledger.rows["is_late"], AFTER_ROW)
    unplaced = rows["has_event"] & (rows["event"].isna() | latest.isna())
    ledger.drop(unplaced.loc[ledger.rows.index], UNPLACED)


def _groups(rows: pd.DataFrame, archive: Archive | None, similarity: float) -> Ints:
    patients = pd.factorize(rows["patient"].map(fold))[0]
    if archive is None:
        return patients
    names = rows["film"].tolist()
    films = [archive.decoded[name] for name in names]
    fingerprints = np.stack([film.fingerprint for film in films])
    alike = similar_pairs(fingerprints, patients, lambda case: archive.pixels(names[case]), similarity)
    # The films' own ids may know that two of the table's are one person.
    people = people_among(pd.Series(patients), rows["header_id"].reset_index(drop=True))
    equal = [_sharing(pd.Series([film.digest for film in films])), _sharing(people)]
    return join_patients(patients, np.concatenate([*equal, alike]))


def _sharing(keys: pd.Series) -> Ints:
    """(pairs, 2): each position in the index, and the first with the same key."""
    return np.column_stack([keys.index, keys.index.to_series().groupby(keys).transform("first")]).astype(int)
