"""Reading new patients as the training cohort was read, and through the same code."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from cxrfusion.approaches.inputs import Inputs
from cxrfusion.approaches.manifest import Manifest
from cxrfusion.approaches.registry import approach_type
from cxrfusion.cohort.archive import Archive, find_masks
from cxrfusion.cohort.columns import DICOM, FeatureColumns, Reading
from cxrfusion.cohort.description import Description, Features, Target
from cxrfusion.cohort.ledger import Ledger
from cxrfusion.cohort.pairing import attach_films
from cxrfusion.cohort.rows import read_rows
from cxrfusion.cohort.table import Table, read_table
from cxrfusion.core.errors import InputError
from cxrfusion.prediction.model import Model
from cxrfusion.prediction.screening import as_trained, require_usable
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.images import enhance_all


@dataclass(frozen=True)
class Intake:
    table: Table
    rows: pd.DataFrame  # every row of the table
    reading: Reading  # the model's columns, for every row but those that repeat another
    ledger: Ledger  # those that can be scored, and why the others cannot
    archive: Archive | None
    target: Target | None  # if the table has labels
    inputs: Inputs | None  # for the ledger's rows, if there are any
    filmless: Inputs | None = None  # for the rows that got no film but can be scored on their values
    filmless_lines: Sequence[int] = ()


def _adapted(manifest: Manifest, table: Table, images: Path | None, forms: dict[str, str], gaps: bool) -> Description:
    """The training cohort's description, less what prediction can do without."""
    trained = manifest.description
    own = [name for name in manifest.columns if not name.startswith(DICOM)]
    absent = [name for name in own if not table.has(name)]
    # A table with none of the columns lists patients who have only a film. One that lacks a few has a mistake in it.
    if absent and not (gaps and images and absent == own):
        raise InputError(f"{table.path} lacks {len(absent)} column(s) that the model needs: {', '.join(absent[:20])}.")
    present = [name for name in manifest.columns if (images if name.startswith(DICOM) else name not in absent)]
    kinds = {kind: [name for name in present if manifest.columns[name] == kind] for kind in ("numeric", "categorical")}
    changes: dict[str, object] = {
        "features": Features(**kinds),
        "site": None,
        "readers": [],
        "images": images and str(images),
        **forms,
    }
    optional = ["view", *(["time"] if trained.film or not images else []), *([] if images else ["film"])]
    changes |= {key: None for key in optional if not table.has(getattr(trained, key) or "")}
    return trained.model_copy(update=changes)


def take_in(
    model: Model,
    path: Path,
    images: Path | None,
    masks: Path | None,
    scratch: Path,
    forms: dict[str, str],
    same_units: Collection[str],
) -> Intake:
    """`forms` overrides the description's `dates`, `decimal` and `sheet`."""
    manifest = model.manifest
    gaps = approach_type(manifest.approach).tolerates_gaps and len(manifest.modalities) > 1
    if "image" not in manifest.modalities and not any(name.startswith(DICOM) for name in manifest.columns):
        images = None
    elif images is None and not (gaps and any(not name.startswith(DICOM) for name in manifest.columns)):
        raise InputError("this model needs films. Name their folder with --images.")
    for each in (path, images, masks):
        if each and not each.exists():
            raise InputError(f"{each} does not exist.")
    table = read_table(path, manifest.description.patient, forms.get("sheet"))
    description = _adapted(manifest, table, images, forms, gaps)
    target: Target | None = description.targets[manifest.target]
    if target and not (table.has(target.column) and table.column(target.column, "column").any()):
        target = None
    features, rows = FeatureColumns(description, manifest.target, table), read_rows(table, description, target)
    # Which film a patient gets must not depend on her outcome.
    ledger = Ledger(rows.assign(event=pd.NaT))
    ledger.drop(table.cells.duplicated(), "repeated row")
    archive, every_line = None, ledger.rows.index
    if images:
        archive = Archive(images, features.keywords, scratch, manifest.ingest.max_side)
        attach_films(ledger, archive, description)
    ledger.rows["event"] = rows["event"]
    bare = every_line.difference(ledger.rows.index) if gaps else every_line[:0]
    tags = {line: archive.headers[name].tags for line, name in ledger.rows["film"].items()} if archive else {}
    reading = as_trained(model, features.read(every_line, [tags.get(line, {}) for line in every_line], allow_text=True))
    require_usable(model, reading, same_units)
    values = reading.values
    has_values = values.notna().any(axis=1)
    if gaps and not archive:
        ledger.drop(~has_values[ledger.rows.index], "no film, and no values in the table")
    bare = bare[has_values[bare].to_numpy()]
    filmless = Inputs(len(bare), table=values.loc[bare].reset_index(drop=True)) if len(bare) else None
    make = partial(Intake, table, rows, reading, ledger, archive, target, filmless=filmless, filmless_lines=bare)
    if ledger.rows.empty:
        return make(None)

    names, films = ledger.rows["film"].tolist(), None
    if archive and "image" in manifest.modalities:
        found = find_masks(masks, names) if masks and manifest.needs_masks else {}
        if manifest.needs_masks and (unmasked := [name for name in names if name not in found]):
            raise InputError(
                "this model was trained on its cohort's own lung masks, but "
                f"{len(unmasked)} film(s) have none, such as "
                f"{unmasked[0]}. Name a folder with a mask for each film with --masks."
            )
        archive.save(names, found, scratch / "films.npz", scratch / "masks.npz")
        enhance_all(scratch / "films.npz", scratch / "masks.npz", scratch / "images", manifest.images, cache=None)
        films = Films.load(scratch / "images")
    own = values.loc[ledger.rows.index].reset_index(drop=True) if "table" in manifest.modalities else None
    return make(Inputs(len(names), films, table=own))
