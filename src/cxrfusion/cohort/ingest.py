"""From a raw export to cases. Every row and file ends as a case or as an exclusion with a reason."""

from collections import Counter
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cxrfusion.cohort.archive import Archive, find_masks
from cxrfusion.cohort.cases import READER, Cases
from cxrfusion.cohort.columns import FeatureColumns, Reading, age_and_sex
from cxrfusion.cohort.description import Description, Target, require_files
from cxrfusion.cohort.eligibility import drop_anonymous, keep_eligible
from cxrfusion.cohort.filmless import filmless_rows, worth_keeping
from cxrfusion.cohort.ledger import Ledger
from cxrfusion.cohort.pairing import attach_films
from cxrfusion.cohort.rows import read_rows
from cxrfusion.cohort.table import read_table
from cxrfusion.cohort.text import fold
from cxrfusion.core import paths
from cxrfusion.core.errors import InputError
from cxrfusion.core.parameters import Ingest
from cxrfusion.core.storage import atomic, write_arrays, write_csv


@dataclass(frozen=True)
class Ingested:
    cases: Cases
    table: pd.DataFrame  # the feature columns, a row for each case
    reading: Reading  # the same by line, with the cells as written and the rows without a film
    ledger: Ledger
    archive: Archive | None
    masks: dict[str, Path]  # by the film's name
    counts: dict[str, Any]  # aggregates only: this goes into git

    def save(self) -> None:
        if self.archive:
            self.archive.save(self.cases.frame["film"].tolist(), self.masks, paths.FILMS, paths.MASKS)
        else:
            write_arrays(paths.FILMS, ())
            write_arrays(paths.MASKS, ())
        write_csv(paths.EXCLUSIONS, self.ledger.exclusions)
        self.cases.save()
        with atomic(paths.TABLE) as scratch:
            self.table.to_parquet(scratch, index=True)

    def account(self) -> str:
        """For the terminal only, since it names files."""
        lines = [f"{self.cases.title}: {len(self.cases)} cases from {self.counts['patients']} patients"]
        lines += [f"  {count:>6}  {leaf}" for leaf, count in self.counts["classes"].items()]
        lines += self.ledger.account()
        if count := len(self.cases.filmless):
            lines.append(f"{count} of the rows left out have values but no film. Only stack learns from them.")
        return "\n".join(lines)


def ingest(
    cohort: str,
    description: Description,
    target_name: str | None,
    folder: Path,
    scratch: Path,
    settings: Ingest,
    cache: Path | None = paths.CACHE,
) -> Ingested:
    """Working copies of the films go to `scratch`, which must outlive the result's `save`."""
    name = description.target_name(target_name)
    target = description.targets[name]
    require_files(description, folder)
    table = read_table(folder / description.table, description.patient, description.sheet)
    features, person = FeatureColumns(description, name, table), age_and_sex(description, name, table)
    ledger = Ledger(read_rows(table, description, target))
    ledger.drop(table.cells.duplicated(), "repeated row")
    drop_anonymous(ledger)

    # Films are dealt out before labels are looked at, so that no stay inherits the film of an unlabelled one.
    archive, every_row = None, ledger.rows.copy()
    if description.images and len(ledger.rows):
        keywords = features.keywords + tuple(keyword for each in person.values() for keyword in each.keywords)
        archive = Archive(folder / description.images, keywords, scratch, settings.max_side, cache)
        attach_films(ledger, archive, description)
    paired = ledger.rows
    if len(ledger.rows):
        keep_eligible(ledger, target, archive, settings.duplicate_similarity)

    rows = ledger.rows
    tree = target.tree.keeping(set(rows["leaf"]))
    if len(tree.leaves) < 2:
        fault = (
            f"every case of target '{name}' is '{tree.leaves[0]}'."
            if len(rows)
            else f"no row of {table.path} became a case."
        )
        raise InputError("\n".join([fault, *ledger.account()]))
    tags = [archive.headers[film].tags for film in rows["film"]] if archive else []
    bare = filmless_rows(every_row, paired, target, tree.leaves if features.names else ())
    # Read together, so that both take a column's decimal mark and unit alike.
    reading = features.read(rows.index.append(bare.index), tags + [{}] * len(bare))
    values, bare_values = (reading.values.loc[each.index].reset_index(drop=True) for each in (rows, bare))
    kept = worth_keeping(bare_values, values)
    filmless = bare.assign(label=bare["leaf"].map(tree.leaves.index))[kept][["group", "label", "site", "time"]]
    masks = find_masks(folder / description.masks, rows["film"]) if description.masks else {}
    frame = rows[["patient", "film", "group", "site", "time", "view", *rows.filter(like=READER)]].reset_index(drop=True)
    frame = frame.assign(label=rows["leaf"].map(tree.leaves.index).to_numpy(), age=float("nan"), sex=None)
    for key, column in person.items():
        # A column that was only guessed, such as ages in bands, must not stop the run.
        with nullcontext() if getattr(description, key) else suppress(InputError):
            frame[key] = column.read(rows.index, tags).values.iloc[:, 0].to_numpy()
    frame = frame.join(_acquisition(frame["film"], archive))
    counts = {
        "cases": len(rows),
        "patients": rows["patient"].map(fold).nunique(),
        "groups": rows["group"].nunique(),
        "classes": {leaf: int((rows["leaf"] == leaf).sum()) for leaf in target.tree.leaves},
        "excluded": ledger.counts(),
        "filmless_rows_for_training": len(filmless),
        "rows": len(table.cells),
        "files": len(archive.headers) if archive else 0,
        "views": dict(Counter(rows["view"]).most_common()) if archive else {},
        "cells": reading.counts,
    }
    filmless, bare_values = (each.reset_index(drop=True) for each in (filmless, bare_values[kept]))
    discards = {name: share for name, share in reading.discarded.mean().items() if share}
    cases = Cases(cohort, name, description, tree, _focus(target, tree.leaves), frame, filmless, bare_values, discards)
    return Ingested(cases, values, reading, ledger, archive, masks, counts)


def _acquisition(films: pd.Series, archive: Archive | None) -> pd.DataFrame:
    rows = [(archive.headers[film].scanner, *archive.decoded[film].shape) if archive else ("", 0, 0) for film in films]
    return pd.DataFrame(rows, columns=["scanner", "height", "width"])


def _focus(target: Target, leaves: tuple[str, ...]) -> str:
    if target.focus in leaves:
        return str(target.focus)
    return next((leaf for leaf in leaves if fold(leaf).startswith("covid")), leaves[-1])
