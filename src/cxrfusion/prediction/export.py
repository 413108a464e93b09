"""Finding new patients' files, and the description by which they are read."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import pandas as pd

from cxrfusion.cohort.description import (
    FOLDER,
    HEADER_PATIENT,
    PATH,
    Cohort,
    Description,
    description_file,
)
from cxrfusion.cohort.export import completed, main_table
from cxrfusion.cohort.given import with_files
from cxrfusion.cohort.sources import Measurements, Source
from cxrfusion.cohort.tables.shelf import Shelf
from cxrfusion.cohort.tables.table import Table
from cxrfusion.cohort.target import Target
from cxrfusion.models.manifest import Manifest
from cxrfusion.pipeline.documents import read_yaml, validate
from cxrfusion.pipeline.errors import InputError, listed
from cxrfusion.pipeline.layout import Layout

Place = str | Path
Given: TypeAlias = pd.DataFrame | Place
SourceT = TypeVar("SourceT", bound=Source)


@dataclass(frozen=True)
class Export:
    """New patients as the user names them. The options are those of `predict`."""

    table: Given | None = None
    images: Place | None = None
    masks: Place | None = None
    measurements: Given | Sequence[Given] = ()
    join: Given | Sequence[Given] = ()
    cohort: str | Mapping[str, Any] | None = None
    dates: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    same_units: Collection[str] = ()
    root: Path = Path()  # the project in which `cohort` is
    cache: Path | None = None  # for the work on films

    def each(self, key: str) -> list[Given]:
        given = getattr(self, key)
        return list(given) if isinstance(given, list | tuple) else [given] * (given is not None)

    @property
    def forms(self) -> dict[str, str]:
        return {key: value for key in ("dates", "decimal", "sheet", "encoding") if (value := getattr(self, key))}


@dataclass
class _Files:
    """The training cohort's further tables, as they are given or as they lie beside the new main one."""

    export: Export
    trained: Description
    frames: dict[str, pd.DataFrame] = field(default_factory=dict)

    def name(self, given: Given) -> str:
        if isinstance(given, str | Path):
            if not Path(given).exists():
                raise InputError(f"{given} does not exist.")
            return str(given)
        self.frames[name := f"DataFrame {len(self.frames) + 1}"] = given
        return name

    def beside(self, source: SourceT) -> SourceT | None:
        if not isinstance(self.export.table, str | Path) or not self.trained.table:
            return None
        folder, start = Path(self.export.table).parent, Path(self.trained.table[0]).parent
        # A source in the main table's own file is another sheet of the workbook.
        paths = [
            Path(self.export.table) if name in self.trained.table else folder / os.path.relpath(name, start)
            for name in source.table
        ]
        found = [str(path) for path in dict.fromkeys(paths) if path.is_file()]
        if 0 < len(found) < len(set(paths)):
            raise InputError(f"{next(path for path in paths if not path.is_file())} is missing beside {found[0]}.")
        return source.model_copy(update={"table": found}) if found else None

    def found(self, key: str, sources: Sequence[SourceT]) -> list[SourceT | None]:
        """`key` is the option that names them, in the order of the description."""
        if not (given := self.export.each(key)):
            return list(map(self.beside, sources))
        if key == "join" and len({tuple(getattr(each, "key", ())) for each in sources}) == 1 < len(sources):
            sources = [sources[0]] * len(given)  # with one key, any of them may be left out
        if len(given) != len(sources) != 1:
            raise InputError(
                f"the model takes {len(sources)} table(s) as --{key}, in its description's order, not {len(given)}."
            )
        parts = [given] if len(sources) == 1 else [[each] for each in given]
        named = zip(sources, parts, strict=True)
        return [source.model_copy(update={"table": list(map(self.name, own))}) for source, own in named]

    def measurements(self, entries: list[Measurements]) -> list[Measurements]:
        apart = [entry for entry in entries if not self.trained.is_in_main_table(entry)]
        located, result = iter(self.found("measurements", apart)), []
        for entry in entries:
            if not (own := next(located) if entry in apart else entry.model_copy(update={"table": []})):
                raise InputError(
                    f"this model needs measurements laid out like its {Path(entry.table[0]).name}. Name their file "
                    "with --measurements (in Python, measurements=)."
                )
            # Without its dictionary, a code is known by the model's own record of it.
            result.append(own.model_copy(update={"names": own.names and self.beside(own.names)}))
        return result


def _like_training(export: Export, manifest: Manifest) -> Shelf:
    trained = manifest.description
    files = _Files(export, trained)
    changes: dict[str, Any] = {key: (each := getattr(export, key)) and files.name(each) for key in ("images", "masks")}
    changes |= {"sheet": None, "trusted_films": [each for each in trained.trusted_films if each == "*"], **export.forms}
    validate(trained.model_dump() | export.forms, Description, "the options")
    if export.table is None:
        target = trained.targets[manifest.target]
        targets = {manifest.target: target.model_copy(update={"column": FOLDER})} if target.classes else trained.targets
        changes |= {"table": [], "join": [], "measurements": [], "film": PATH, "targets": targets}
        changes |= {"patient": HEADER_PATIENT, "patient_pattern": None} if trained.table else {}
    elif not trained.table:
        raise InputError("this model was trained on a folder without a table. Name just the films, or use --cohort.")
    else:
        changes["table"] = [files.name(export.table)]
        changes["join"] = list(filter(None, files.found("join", trained.join)))
        changes["measurements"] = files.measurements(trained.measurements if manifest.tests else [])
    return Shelf(trained.model_copy(update=changes), Path(), files.frames)


def _windows(entries: list[Measurements]) -> str:
    each = sorted({(entry.prefix, entry.window_hours or ()) for entry in entries})
    return " and ".join(
        f"{list(window) or 'no times'}{f' with the prefix {prefix}' * bool(prefix)}" for prefix, window in each
    )


def _question(target: Target) -> object:
    return target.horizon and (target.horizon, target.focus_among(target.tree.leaves)), set(target.findings)


def _own_target(own: Description, manifest: Manifest, source: str) -> Target:
    """The one with the model's name or else, if it has just one, that one. It must have the model's classes."""
    if manifest.target not in own.targets and len(own.targets) > 1:
        raise InputError(f"{source} has no target '{manifest.target}'. Call its own so, or leave 'targets' out.")
    target = own.targets.get(manifest.target) or next(iter(own.targets.values()))
    known, theirs = manifest.description.targets[manifest.target].tree.leaves, target.tree.leaves
    lacking, strange = [each for each in known if each not in theirs], [each for each in theirs if each not in known]
    if (lacking and strange) or (manifest.target not in own.targets and (lacking or strange)):
        raise InputError(
            f"{source}: the model's target '{manifest.target}' has the classes {listed(list(known), 12)}, but this one "
            f"has {listed(list(theirs), 12)}. Give the target and its classes the model's names, with the table's own "
            "spellings under each."
        )
    return target


def _described(export: Export, manifest: Manifest) -> Shelf:
    """By a description of their own. What the model sees, and from when, stays as it was in training."""
    trained, layout = manifest.description, Layout(export.root)
    if export.forms or any(map(export.each, ("table", "images", "masks", "measurements", "join"))):
        raise InputError("--cohort names all the files and how they are read, so it goes with no other such option.")
    if isinstance(export.cohort, Mapping):
        (content, frames), folder, source = with_files(export.cohort, Path()), export.root, "the cohort's description"
    else:
        source = str(path := description_file(str(export.cohort), layout))
        content, frames, folder = read_yaml(path), {}, layout.raw / str(export.cohort)
    defaults = trained.model_dump(include={"features": True, "targets": {manifest.target}})
    own = validate(defaults | content if isinstance(content, dict) else content, Description, source)
    if not frames:
        Cohort("", own, folder).sources()
    asked = trained.targets[manifest.target]
    target = _own_target(own, manifest, source)
    if _question(target) != _question(asked):
        raise InputError(
            f"{source}: the target must have the horizon, event and findings of the model's '{manifest.target}'."
        )
    if manifest.tests and (theirs := _windows(own.measurements)) != (ours := _windows(trained.measurements)):
        raise InputError(
            f"{source}: the model needs 'measurements' with the 'window_hours' {ours}, but it has {theirs or 'none'}."
        )
    window = trained.window(manifest.target)
    earliest, latest = own.window_hours or window
    summaries = list(dict.fromkeys(summary for entry in trained.measurements for summary in entry.summaries))
    changes = {
        "targets": {manifest.target: target},
        "window_hours": (earliest, min(latest, window[1])),
        "measurements": [
            entry.model_copy(update={"summaries": summaries}) for entry in own.measurements if manifest.tests
        ],
    }
    return Shelf(own.model_copy(update=changes), folder, frames)


def open_export(export: Export, manifest: Manifest) -> tuple[Table, Shelf]:
    if export.table is None and not (export.images or export.cohort):
        raise InputError("name the new patients with --table, --images or --cohort.")
    shelf = (_described if export.cohort else _like_training)(export, manifest)
    table, own = main_table(shelf, manifest.target), shelf.description
    if (
        not own.table
        and not export.cohort
        and not all(re.search(own.patient_pattern or "", each) for each in table.column(PATH, "film"))
    ):
        shelf = replace(shelf, description=own.model_copy(update={"patient": HEADER_PATIENT, "patient_pattern": None}))
    elif not (table.has(own.patient) or own.images or own.join or own.measurements):  # nothing needs the ids
        table = table.plus(own.patient, pd.Series(map(str, range(len(table.cells))), table.cells.index))
    return completed(table, shelf), shelf
