"""Reading new patients as the training cohort was read, and through the same code."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from cxrfusion.cohort.assembly import Assembly
from cxrfusion.cohort.description import Description, Features
from cxrfusion.cohort.frame import SideColumns, side_columns
from cxrfusion.cohort.keys import columns_of
from cxrfusion.cohort.tables.columns import DICOM, Reading
from cxrfusion.cohort.tables.declared import Trained
from cxrfusion.cohort.tables.labels import read_leaves
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.target import Target
from cxrfusion.cohort.text import UNMATCHED, fold
from cxrfusion.models.inputs import Inputs
from cxrfusion.models.manifest import Manifest
from cxrfusion.models.saved import SavedModel
from cxrfusion.pipeline.errors import InputError, listed
from cxrfusion.pipeline.layout import Layout
from cxrfusion.prediction.export import Export, open_export
from cxrfusion.prediction.screening import as_trained, filled, require_tests, require_usable, vouched_for
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.images import enhance_all


@dataclass(frozen=True)
class Intake:
    assembly: Assembly  # its ledger has the rows that can be scored, and why the others cannot
    sides: SideColumns  # if there are labels
    reading: Reading  # the model's columns, for every row but those that repeat another
    inputs: Inputs | None  # for the ledger's rows, if there are any
    filmless: Inputs | None = None  # for the rows that got no film but can be scored on their values
    filmless_lines: Sequence[int] = ()


def features_of(manifest: Manifest, names: list[str]) -> Features:
    return Features(
        **{kind: [name for name in names if manifest.columns[name] == kind] for kind in Features.model_fields}
    )


def as_in_training(manifest: Manifest, same_units: Collection[str]) -> dict[str, Trained]:
    """By folded name, as are `same_units`."""
    ranges, units = manifest.column_ranges, manifest.column_units
    return {
        fold(name): Trained(ranges.get(name), None if units is None else units.get(name, ""), fold(name) in same_units)
        for name in manifest.columns
    }


def _adapted(
    manifest: Manifest, table: Table, given: Description, images: Path | None, gaps: bool, is_own: bool
) -> Description:
    """The description, less what prediction can do without. `is_own` says that it is not the training cohort's."""
    summaries = {name for test in manifest.tests.values() for name in test.columns.values()}
    own = [name for name in manifest.columns if not name.startswith(DICOM) and name not in summaries]
    absent = [name for name in own if not table.has(name)]
    if not given.table and (own or summaries) and not gaps:
        raise InputError("this model needs a table. Name it with --table.")
    # A table with none of the columns lists patients who have only a film. One that lacks a few has a mistake in it.
    if absent and not (gaps and images and absent == own):
        joined = " If they are in another table, name that with --join." * (
            len(given.join) < len(manifest.description.join)
        )
        raise InputError(
            f"{table.path} lacks {len(absent)} column(s) that the model needs: {listed(absent, 20)}.{joined}"
        )
    present = [
        name for name in manifest.columns if (images if name.startswith(DICOM) else name in own and name not in absent)
    ]
    changes: dict[str, object] = {
        "features": features_of(manifest, present),
        "readers": [],
        "baselines": {},
        "namesakes": given.namesakes or "leave_out",
        "images": images and str(images),
    }
    needs_time = (images and not given.film) or any(entry.time for entry in given.measurements)
    optional = ["view", "sex", *([] if needs_time else ["time"]), *([] if images else ["film"])]
    changes |= {key: None for key in optional if not all(map(table.has, columns_of(getattr(given, key))))}

    def is_there(name: str | None) -> bool:
        return bool(name and (table.has(name) or name in summaries or (images and name.startswith(DICOM))))

    # What is only reported on is optional, but a description of the patients' own must name what there is.
    lost = [key for key in ("site", "age") if not is_there(getattr(given, key))]
    changes |= dict.fromkeys(lost if not is_own else [key for key in lost if key == "age"])
    changes["scores"] = given.scores if is_own else list(filter(is_there, given.scores))
    return given.model_copy(update=changes)


def _has_labels(table: Table, target: Target) -> bool:
    columns = target.label_columns
    if not all(map(table.has, columns)):
        return False
    cells = pd.concat([table.column(name, "column") for name in columns])
    if not table.path.is_dir():
        return not cells.isin(["", UNMATCHED]).all()
    return bool(read_leaves(cells, target).count())


def _films(manifest: Manifest, assembly: Assembly, masks: Path | None, scratch: Path, cache: Path | None) -> Films:
    if manifest.needs_masks and (unmasked := assembly.add_masks(masks)):
        raise InputError(
            f"this model was trained on its cohort's own lung masks, but {len(unmasked)} film(s) have none, such as "
            f"{unmasked[0]}. Name a folder with a mask for each film with --masks."
        )
    layout = Layout(scratch)
    assembly.save_films(layout.films, layout.masks)
    enhance_all(layout.films, layout.masks, layout.images, manifest.images, cache)
    return Films.load(layout.images)


def take_in(model: SavedModel, export: Export, labelled: bool, scratch: Path) -> Intake:
    """`labelled` says to read the labels, if the table has any."""
    manifest = model.manifest
    table, shelf = open_export(export, manifest)
    images, masks = (
        shelf.folder / each if each else None for each in (shelf.description.images, shelf.description.masks)
    )
    gaps = model.approach.tolerates_gaps and len(manifest.modalities) > 1
    if "image" not in manifest.modalities and not any(name.startswith(DICOM) for name in manifest.columns):
        images = None
    elif images is None and not (gaps and any(not name.startswith(DICOM) for name in manifest.columns)):
        raise InputError("this model needs films. Name their folder with --images (in Python, images=).")
    shelf = replace(shelf, description=_adapted(manifest, table, shelf.description, images, gaps, bool(export.cohort)))
    target = shelf.description.targets[manifest.target]
    assembly = Assembly(table, shelf, manifest.target, target if labelled and _has_labels(table, target) else None)
    ledger, every_line = assembly.ledger, assembly.ledger.rows.index
    sides = side_columns(shelf.description, manifest.target, table) if assembly.target else {}
    if images:
        ledger.rows["event"] = pd.NaT  # which film a patient gets must not depend on her outcome
        assembly.pair(images, scratch, manifest.ingest.max_side, export.cache, sides.values())
        ledger.rows["event"] = assembly.rows["event"]
    same = vouched_for(manifest, export.same_units)
    assembly.measure(scratch, manifest.tests, same)
    bare = assembly.timed(every_line).difference(ledger.rows.index) if gaps else every_line[:0]
    reading = assembly.read(every_line, trained=as_in_training(manifest, same))
    if reading.faults:
        raise InputError("\n  ".join(fault.text for fault in reading.faults))
    reading = as_trained(model, reading, bool(shelf.description.measurements))
    require_usable(model, reading, same)
    require_tests(manifest, assembly.summaries)
    values = reading.values
    has_values = filled(manifest, values).any(axis=1)
    if gaps and not images:
        ledger.drop(~has_values[ledger.rows.index], "no film, and no values in the table")
    bare = bare[has_values[bare].to_numpy()]
    filmless = Inputs(len(bare), table=values.loc[bare].reset_index(drop=True)) if len(bare) else None
    if ledger.rows.empty:
        return Intake(assembly, sides, reading, None, filmless, bare)
    films = (
        _films(manifest, assembly, masks, scratch, export.cache) if images and "image" in manifest.modalities else None
    )
    own = values.loc[ledger.rows.index].reset_index(drop=True) if "table" in manifest.modalities else None
    return Intake(assembly, sides, reading, Inputs(len(ledger.rows), films, table=own), filmless, bare)
