"""From a raw export to cases. Every row and file ends as a case or as an exclusion with a reason."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cxrfusion.cohort import views
from cxrfusion.cohort.archive import Archive, read_masks
from cxrfusion.cohort.cases import READER, Cases
from cxrfusion.cohort.columns import FeatureColumns
from cxrfusion.cohort.description import Description, Target, require_files
from cxrfusion.cohort.duplicates import join_patients, similar_pairs
from cxrfusion.cohort.ledger import UNLISTED, Ledger
from cxrfusion.cohort.matching import AFTER_EVENT, Match, match_by_name, match_by_patient
from cxrfusion.cohort.pixels import UNREADABLE
from cxrfusion.cohort.table import Table, read_table
from cxrfusion.cohort.text import NO_VALUE, fold, fold_label
from cxrfusion.cohort.times import read_times
from cxrfusion.core import paths
from cxrfusion.core.errors import InputError
from cxrfusion.core.parameters import Ingest
from cxrfusion.core.storage import atomic, write_arrays, write_csv

_NOT_FRONTAL = (views.LATERAL, views.OTHER)
_MOST_NAMED = 20


@dataclass(frozen=True)
class Ingested:
    cases: Cases
    table: pd.DataFrame  # the feature columns, a row for each case
    ledger: Ledger
    archive: Archive | None
    masks: Path | None
    counts: dict[str, Any]  # aggregates only: this goes into git

    def save(self) -> None:
        films = self.cases.frame["film"]
        archive = self.archive
        write_arrays(paths.FILMS, ((str(i), archive.pixels(name)) for i, name in enumerate(films)) if archive else ())
        write_arrays(paths.MASKS, read_masks(self.masks, films, archive) if archive and self.masks else ())
        with atomic(paths.TABLE) as scratch:
            self.table.to_parquet(scratch, index=True)
        write_csv(paths.EXCLUSIONS, self.ledger.exclusions)
        self.cases.save()

    def account(self) -> str:
        """For the terminal only, since it names files."""
        lines = [f"{self.cases.title}: {len(self.cases)} cases from {self.counts['patients']} patients"]
        lines += [f"  {count:>6}  {leaf}" for leaf, count in self.counts["classes"].items()]
        return "\n".join(lines + _left_out(self.ledger))


def _left_out(ledger: Ledger) -> list[str]:
    counts, exclusions = list(ledger.counts(min_shared=1).items()), ledger.exclusions
    damaged = exclusions[exclusions["reason"].isin([UNREADABLE, "blank film"])]
    lines = [f"  {count:>6}  {reason}" for reason, count in counts[:_MOST_NAMED]]
    lines += [f"  {each.reason}: {each.film}" for each in damaged.head(_MOST_NAMED).itertuples()]
    return ["Left out:", *lines] if lines else []


def ingest(
    cohort: str,
    description: Description,
    target_name: str | None,
    folder: Path,
    scratch: Path,
    settings: Ingest,
) -> Ingested:
    """Working copies of the films go to `scratch`, which must outlive the result's `save`."""
    name = description.target_name(target_name)
    target = description.targets[name]
    require_files(description, folder)
    table = read_table(folder / description.table, description.patient, description.sheet)
    features = FeatureColumns(description, name, table)
    ledger = Ledger(_rows(table, description, target))
    ledger.drop(table.cells.duplicated(), "repeated row")
    ledger.drop(ledger.rows["patient"].map(fold).isin(NO_VALUE), "no patient id")

    # Films are dealt out before labels are looked at, so that no stay inherits the film of an unlabelled one.
    archive = None
    if description.images:
        archive = Archive(folder / description.images, features.keywords, scratch, settings.max_side)
        _attach_films(ledger, archive, description)
    _require_rows(ledger, table)
    ledger.drop(~ledger.rows["applies"], "outside the target's 'where'")
    ledger.drop(ledger.rows["leaf"].isna() & (ledger.rows["spelling"] == ""), "no label")
    ledger.drop(ledger.rows["leaf"].isna(), UNLISTED, ledger.rows["spelling"])
    _drop_after_event(ledger)
    _require_rows(ledger, table)
    ledger.rows["group"] = _groups(ledger.rows, archive, settings.duplicate_similarity)
    if archive:
        _drop_repeated_films(ledger, archive)
    if target.first_case_only:
        in_order = ledger.rows.sort_values("time", kind="stable")
        ledger.drop(in_order["patient"].map(fold).duplicated(), "not the patient's first case")
    _require_rows(ledger, table)

    rows = ledger.rows
    tree = target.tree.keeping(set(rows["leaf"]))
    if len(tree.leaves) < 2:
        fault = f"every case of target '{name}' is '{tree.leaves[0]}'. Check its 'classes'."
        raise InputError("\n".join([fault, *_left_out(ledger)]))
    kept = ["patient", "film", "group", "site", "time", "view", *rows.filter(like=READER)]
    frame = rows[kept].assign(label=rows["leaf"].map(tree.leaves.index)).reset_index(drop=True)
    cases = Cases(cohort, name, description, tree, _focus(target, tree.leaves), frame)
    values, notes = features.read(rows.index, [archive.headers[film].tags for film in rows["film"]] if archive else [])
    counts = {
        "cases": len(rows),
        "patients": rows["patient"].map(fold).nunique(),
        "groups": rows["group"].nunique(),
        "classes": {leaf: int((rows["leaf"] == leaf).sum()) for leaf in target.tree.leaves},
        "excluded": ledger.counts(),
        "rows": len(table.cells),
        "files": len(archive.headers) if archive else 0,
        "views": dict(Counter(rows["view"]).most_common()) if archive else {},
        "cells": notes,
    }
    return Ingested(cases, values, ledger, archive, folder / description.masks if description.masks else None, counts)


def _rows(table: Table, description: Description, target: Target) -> pd.DataFrame:
    def cells(column: str | None, key: str) -> pd.Series:
        return table.column(column, key) if column else pd.Series("", table.cells.index)

    def leaves(column: pd.Series) -> pd.Series:
        return column.map(fold_label).map(target.leaf_of_spelling).astype(object)

    spelling, event = cells(target.column, "column"), cells(target.event_time, "event_time")
    applies = pd.Series(True, table.cells.index)
    for column, allowed in target.where.items():
        applies &= cells(column, "where").map(fold_label).isin([fold_label(each) for each in allowed])
    return pd.DataFrame(
        {
            "patient": cells(description.patient, "patient"),
            "film": cells(description.film, "film"),
            "time": read_times(cells(description.time, "time"), description.dates),
            "event": read_times(event, description.dates),
            "has_event": ~event.map(fold).isin(NO_VALUE | {"na", "none", "-"}),
            "view": cells(description.view, "view").map(views.view_named),
            "site": cells(description.site, "site").map(fold_label),
            "spelling": spelling.map(fold),
            "leaf": leaves(spelling),
            "applies": applies,
            **{READER + reader: leaves(cells(reader, "readers")) for reader in description.readers},
        }
    )


def _require_rows(ledger: Ledger, table: Table) -> None:
    if ledger.rows.empty:
        raise InputError("\n".join([f"no row of {table.path} became a case.", *_left_out(ledger)]))


def _match(rows: pd.DataFrame, archive: Archive, description: Description) -> dict[int, Match]:
    if description.film:
        return match_by_name(rows["film"], archive.headers)
    while True:  # a film that fails to decode gives way to the patient's next one
        usable = [each for each in archive.headers.values() if not each.fault and each.view not in _NOT_FRONTAL]
        matches = match_by_patient(rows, usable, description.window_hours if description.time else None)
        if archive.decode(name for name, fault in matches.values() if not fault):
            return matches


def _attach_films(ledger: Ledger, archive: Archive, description: Description) -> None:
    """Give each row its frontal film, or drop it. A file that a row claims is counted with that row."""
    matches = _match(ledger.rows, archive, description)
    ledger.rows["film"] = pd.Series({line: name for line, (name, _) in matches.items()}, dtype=object)
    faults = pd.Series({line: fault for line, (_, fault) in matches.items()}, ledger.rows.index, object)
    ledger.drop(faults.notna(), faults)

    claimed, patients = set(ledger.rows["film"]), set(ledger.rows["patient"])
    for name, header in archive.headers.items():
        if name not in claimed:
            spare = header.patient in patients and not description.film
            unmatched = "not the nearest film within the time window" if spare else "matches no row"
            reason = header.fault or (header.view if header.view in _NOT_FRONTAL else unmatched)
            ledger.drop_file(name, header.patient, reason, header.detail)

    def from_header(attribute: str) -> pd.Series:
        return ledger.rows["film"].map(lambda name: getattr(archive.headers[name], attribute))

    stated = ledger.rows["view"]
    ledger.rows["view"] = stated.where(stated != views.UNKNOWN, from_header("view"))
    ledger.drop(ledger.rows["view"].isin(_NOT_FRONTAL), ledger.rows["view"])
    archive.decode(ledger.rows["film"])
    ledger.drop(from_header("fault").notna(), from_header("fault"), from_header("detail"))
    taken = pd.to_datetime(from_header("time"), errors="coerce")
    ledger.rows["taken"] = taken
    ledger.rows["time"] = ledger.rows["time"].where(ledger.rows["time"].notna(), taken)


def _drop_after_event(ledger: Ledger) -> None:
    """What was recorded once the outcome had happened cannot predict it."""
    rows = ledger.rows
    latest = rows.filter(["time", "taken"]).max(axis=1)
    ledger.drop(latest >= rows["event"], AFTER_EVENT)
    unplaced = rows["has_event"] & (rows["event"].isna() | latest.isna())
    ledger.drop(unplaced.loc[ledger.rows.index], "not known to precede the event")


def _groups(rows: pd.DataFrame, archive: Archive | None, similarity: float) -> np.ndarray:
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


def _drop_repeated_films(ledger: Ledger, archive: Archive) -> None:
    ledger.rows["digest"] = [archive.decoded[name].digest for name in ledger.rows["film"]]
    ledger.drop(ledger.rows.groupby("digest")["leaf"].transform("nunique") > 1, "one film with different labels")
    ledger.drop(ledger.rows.duplicated(["patient", "digest"]), "film repeated for the patient")


def _focus(target: Target, leaves: tuple[str, ...]) -> str:
    if target.focus in leaves:
        return str(target.focus)
    return next((leaf for leaf in leaves if fold(leaf).startswith("covid")), leaves[-1])
