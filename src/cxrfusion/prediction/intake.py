"""Reading new patients as the training cohort was read, and through the same code."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from cxrfusion.approaches.inputs import Inputs
from cxrfusion.approaches.manifest import Manifest
from cxrfusion.cohort.archive import Archive, find_masks
from cxrfusion.cohort.columns import DICOM, FeatureColumns
from cxrfusion.cohort.description import Description, Features, Target
from cxrfusion.cohort.ledger import Ledger
from cxrfusion.cohort.pairing import attach_films
from cxrfusion.cohort.rows import read_rows
from cxrfusion.cohort.table import Table, read_table
from cxrfusion.core.errors import InputError
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.images import enhance_all


@dataclass(frozen=True)
class Intake:
    table: Table
    rows: pd.DataFrame  # every row of the table
    ledger: Ledger  # those that can be scored, and why the others cannot
    archive: Archive | None
    target: Target | None  # if the table has labels
    inputs: Inputs | None  # for the ledger's rows, if there are any


def _adapted(manifest: Manifest, table: Table, images: Path | None, forms: dict[str, str]) -> Description:
    """The training cohort's description, less what prediction can do without."""
    trained = manifest.description
    absent = [name for name in manifest.columns if not name.startswith(DICOM) and not table.has(name)]
    if absent:
        raise InputError(f"{table.path} lacks {len(absent)} column(s) that the model needs: {', '.join(absent[:20])}.")
    kinds = {
        kind: [name for name, own in manifest.columns.items() if own == kind] for kind in ("numeric", "categorical")
    }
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
    manifest: Manifest, path: Path, images: Path | None, masks: Path | None, scratch: Path, forms: dict[str, str]
) -> Intake:
    """`forms` overrides the description's `dates`, `decimal` and `sheet`."""
    if "image" not in manifest.modalities and not any(name.startswith(DICOM) for name in manifest.columns):
        images = None
    elif images is None:
        raise InputError("this model needs films. Name their folder with --images.")
    for each in (path, images, masks):
        if each and not each.exists():
            raise InputError(f"{each} does not exist.")
    table = read_table(path, manifest.description.patient, forms.get("sheet"))
    description = _adapted(manifest, table, images, forms)
    target: Target | None = description.targets[manifest.target]
    if target and not (table.has(target.column) and table.column(target.column, "column").any()):
        target = None
    features, rows = FeatureColumns(description, manifest.target, table), read_rows(table, description, target)
    # Which film a patient gets must not depend on her outcome.
    ledger = Ledger(rows.assign(event=pd.NaT))
    ledger.drop(table.cells.duplicated(), "repeated row")
    archive = None
    if images:
        archive = Archive(images, features.keywords, scratch, manifest.ingest.max_side)
        attach_films(ledger, archive, description)
    ledger.rows["event"] = rows["event"]
    make = partial(Intake, table, rows, ledger, archive, target)
    if ledger.rows.empty:
        return make(None)

    names, films, values = ledger.rows["film"].tolist(), None, None
    if archive and "image" in manifest.modalities:
        found = find_masks(masks, names) if masks and manifest.needs_masks else {}
        if manifest.needs_masks and (bare := [name for name in names if name not in found]):
            raise InputError(
                f"this model was trained on its cohort's own lung masks, but {len(bare)} film(s) have none, such as "
                f"{bare[0]}. Name a folder with a mask for each film with --masks."
            )
        archive.save(names, found, scratch / "films.npz", scratch / "masks.npz")
        enhance_all(scratch / "films.npz", scratch / "masks.npz", scratch / "images", manifest.images)
        films = Films.load(scratch / "images")
    if "table" in manifest.modalities:
        values = features.read(ledger.rows.index, [archive.headers[name].tags for name in names] if archive else [])[0]
    return make(Inputs(len(names), films, table=values))
