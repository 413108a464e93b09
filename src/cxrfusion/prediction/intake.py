"""Reading new patients as the training cohort was read, and through the same code."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cxrfusion.cohort.assembly import Assembly
from cxrfusion.cohort.description import Description, Features, columns_of
from cxrfusion.cohort.tables.columns import DICOM, Reading
from cxrfusion.cohort.tables.declared import Trained
from cxrfusion.cohort.tables.table import Table, frame_table, read_table
from cxrfusion.cohort.text import fold
from cxrfusion.models.inputs import Inputs
from cxrfusion.models.manifest import Manifest
from cxrfusion.models.saved import SavedModel
from cxrfusion.pipeline.documents import validate
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.layout import Layout
from cxrfusion.prediction.screening import as_trained, require_usable
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.images import enhance_all


@dataclass(frozen=True)
class Export:
    """New patients as the user names them. The options are those of `predict`."""

    table: pd.DataFrame | str | Path
    images: str | Path | None
    masks: str | Path | None
    dates: str | None
    decimal: str | None
    sheet: str | None
    encoding: str | None
    same_units: Collection[str]
    labelled: bool  # whether to read the labels, if the table has any


@dataclass(frozen=True)
class Intake:
    assembly: Assembly  # its ledger has the rows that can be scored, and why the others cannot
    reading: Reading  # the model's columns, for every row but those that repeat another
    inputs: Inputs | None  # for the ledger's rows, if there are any
    filmless: Inputs | None = None  # for the rows that got no film but can be scored on their values
    filmless_lines: Sequence[int] = ()


def _adapted(manifest: Manifest, table: Table, images: Path | None, export: Export, gaps: bool) -> Description:
    """The training cohort's description, less what prediction can do without."""
    trained = manifest.description
    forms = {key: value for key in ("dates", "decimal", "sheet") if (value := getattr(export, key))}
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
        "namesakes": trained.namesakes or "leave_out",
        "trusted_films": [each for each in trained.trusted_films if each == "*"],  # the others name training films
        "images": images and str(images),
        **forms,
    }
    optional = ["view", *(["time"] if trained.film or not images else []), *([] if images else ["film"])]
    changes |= {key: None for key in optional if not all(map(table.has, columns_of(getattr(trained, key))))}
    validate(trained.model_dump() | forms, Description, "the options")
    return trained.model_copy(update=changes)


def _table(export: Export, trained: Description) -> Table:
    if isinstance(export.table, str | Path):
        return read_table(Path(export.table), trained.patient, export.sheet, export.encoding or trained.encoding)
    table = frame_table(export.table)
    if table.has(trained.patient) or export.images:
        return table
    # Without films to pair, nothing needs the ids.
    cells = table.cells.copy()
    cells[len(table.header)] = list(map(str, range(len(cells))))
    return Table(table.path, [*table.names, [trained.patient]], cells)


def _films(manifest: Manifest, assembly: Assembly, masks: Path | None, scratch: Path) -> Films:
    if manifest.needs_masks and (unmasked := assembly.add_masks(masks)):
        raise InputError(
            f"this model was trained on its cohort's own lung masks, but {len(unmasked)} film(s) have none, such as "
            f"{unmasked[0]}. Name a folder with a mask for each film with --masks."
        )
    layout = Layout(scratch)
    assembly.save_films(layout.films, layout.masks)
    enhance_all(layout.films, layout.masks, layout.images, manifest.images, cache=None)
    return Films.load(layout.images)


def take_in(model: SavedModel, export: Export, scratch: Path) -> Intake:
    manifest, (images, masks) = model.manifest, (Path(each) if each else None for each in (export.images, export.masks))
    gaps = model.approach.tolerates_gaps and len(manifest.modalities) > 1
    if "image" not in manifest.modalities and not any(name.startswith(DICOM) for name in manifest.columns):
        images = None
    elif images is None and not (gaps and any(not name.startswith(DICOM) for name in manifest.columns)):
        raise InputError("this model needs films. Name their folder with --images (in Python, images=).")
    for each in (export.table, images, masks):
        if isinstance(each, str | Path) and not Path(each).exists():
            raise InputError(f"{each} does not exist.")
    table = _table(export, manifest.description)
    description = _adapted(manifest, table, images, export, gaps)
    target = description.targets[manifest.target]
    has_labels = export.labelled and table.has(target.column) and table.column(target.column, "column").any()
    assembly = Assembly(table, description, manifest.target, target if has_labels else None)
    ledger, every_line = assembly.ledger, assembly.ledger.rows.index
    if images:
        ledger.rows["event"] = pd.NaT  # which film a patient gets must not depend on her outcome
        assembly.pair(images, scratch, manifest.ingest.max_side, None)
        ledger.rows["event"] = assembly.rows["event"]
    bare = every_line.difference(ledger.rows.index) if gaps else every_line[:0]
    ranges, units, same = manifest.column_ranges, manifest.column_units, set(map(fold, export.same_units))
    reading = assembly.read(
        every_line,
        trained={
            fold(name): Trained(ranges.get(name), None if units is None else units.get(name, ""), fold(name) in same)
            for name in manifest.columns
        },
    )
    if reading.faults:
        raise InputError("\n  ".join(fault.text for fault in reading.faults))
    reading = as_trained(model, reading)
    require_usable(model, reading, export.same_units)
    values = reading.values
    has_values = values.notna().any(axis=1)
    if gaps and not images:
        ledger.drop(~has_values[ledger.rows.index], "no film, and no values in the table")
    bare = bare[has_values[bare].to_numpy()]
    filmless = Inputs(len(bare), table=values.loc[bare].reset_index(drop=True)) if len(bare) else None
    if ledger.rows.empty:
        return Intake(assembly, reading, None, filmless, bare)
    films = _films(manifest, assembly, masks, scratch) if images and "image" in manifest.modalities else None
    own = values.loc[ledger.rows.index].reset_index(drop=True) if "table" in manifest.modalities else None
    return Intake(assembly, reading, Inputs(len(ledger.rows), films, table=own), filmless, bare)
