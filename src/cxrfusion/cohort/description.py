"""cohorts/NAME.yaml: which files and columns make a cohort, and what its targets are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from cxrfusion.cohort.films.files import is_zipped
from cxrfusion.cohort.keys import Names, Time, as_list
from cxrfusion.cohort.sources import Join, Measurements, Some, Source
from cxrfusion.cohort.target import Target
from cxrfusion.pipeline.documents import Section, read_document
from cxrfusion.pipeline.errors import InputError, suggestion
from cxrfusion.pipeline.layout import TEMPLATE, Layout
from cxrfusion.pipeline.parameters import Modality

# One list stands for every column.
Codes = Annotated[
    dict[str, Names], BeforeValidator(lambda given: {"*": given} if isinstance(given, list | str) else given)
]
_WINDOW = 48  # hours
# The columns of the table that stands for a folder for each class.
PATH, FOLDER, HEADER_PATIENT = "path", "folder", "dicom.PatientID"
ALONE: dict[Modality, str] = {"table": "table_alone", "image": "film_alone"}  # their names among baselines and scores


def _several(value: object) -> object:
    return [value] if isinstance(value, dict) else as_list(value)


class Features(Section):
    numeric: Names = Field(default_factory=list)
    categorical: Names = Field(default_factory=list)


class Description(Source):
    patient: str
    targets: Annotated[dict[str, Target], Field(min_length=1)]
    features: Features = Features()
    rename: dict[str, str] = Field(default_factory=dict)
    join: Annotated[list[Join], BeforeValidator(_several)] = Field(default_factory=list)
    measurements: Annotated[list[Measurements], BeforeValidator(_several)] = Field(default_factory=list)
    images: str | None = None
    film: str | None = None
    time: Time | None = None
    window_hours: tuple[float, float] | None = None
    view: str | None = None
    site: str | None = None
    age: str | None = None
    sex: str | None = None
    masks: str | None = None
    readers: Names = Field(default_factory=list)
    scores: Names = Field(default_factory=list)
    baselines: dict[str, Some] = Field(default_factory=dict)
    dates: Literal["day_first", "month_first"] | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: str | None = None
    missing: Codes = Field(default_factory=dict)
    units: dict[str, str] = Field(default_factory=dict)
    values: dict[str, dict[str, str | None]] = Field(default_factory=dict)
    patient_pattern: str | None = None
    patient_digits: Annotated[int, Field(ge=1, le=64)] | None = None
    not_patient_ids: Names = Field(default_factory=list)
    issuer: str | None = None
    namesakes: Literal["leave_out", "same_patient"] | None = None
    trusted_films: Names = Field(default_factory=list)
    simulated: bool = False

    @model_validator(mode="before")
    @classmethod
    def _for_folders(cls, given: Any) -> Any:
        """Without a table, the folder of films stands for one."""
        if not isinstance(given, dict) or given.get("table") or not given.get("images"):
            return given
        targets = given.get("targets")
        if isinstance(targets, dict) and all(isinstance(each, dict) for each in targets.values()):
            given = given | {"targets": {name: {"column": FOLDER} | each for name, each in targets.items()}}
        return {"film": PATH, "patient": PATH if given.get("patient_pattern") else HEADER_PATIENT} | given

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if not (self.table or self.images):
            raise ValueError("'table' is missing")
        for name, target in self.targets.items():
            if not target.label_columns:
                raise ValueError(f"'targets.{name}.column' is missing")
        if any(each.time for each in self.measurements) and not (self.time or self.images):
            raise ValueError("measurements with a 'time' need the case's own 'time', about which their window lies")
        try:
            re.compile(self.patient_pattern or "")
        except re.error as error:
            raise ValueError(f"'patient_pattern' is not a regular expression: {error}") from None
        if self.window_hours and self.window_hours[0] > self.window_hours[1]:
            raise ValueError("'window_hours' must be [earliest, latest]")
        for key in ("film", "view", "masks"):
            if getattr(self, key) and not self.images:
                raise ValueError(f"'{key}' needs 'images', the folder of films")
        names = [*ALONE.values(), "simulated", *self.scores, *self.baselines]
        if taken := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"the name '{taken[0]}' is taken; give each score and baseline a name of its own")
        if not self.modalities:
            raise ValueError("give 'images', 'features' or 'measurements': the models have nothing to see")
        return self

    @property
    def modalities(self) -> list[Modality]:
        has: dict[Modality, object] = {
            "image": self.images,
            "table": self.features.numeric or self.features.categorical or self.measurements,
        }
        return [modality for modality, present in has.items() if present]

    def is_in_main_table(self, entry: Measurements) -> bool:
        return not entry.table or (entry.table == self.table and entry.sheet in (None, self.sheet))

    @property
    def files(self) -> dict[str, str]:
        """Each file of a table, and the key that names it."""
        sources: dict[str, Sequence[Source]] = {
            "table": [self],
            "join": self.join,
            "measurements": self.measurements,
            "names": [each.names for each in self.measurements if each.names],
        }
        return {name: key for key, own in reversed(sources.items()) for source in own for name in source.table}

    def window(self, target: str) -> tuple[float, float]:
        """Hours from a row's time to its film. By default none is from after the time of the prediction.

        That is the row's own time for an event, or else the end of the measurements' window.
        """
        ends = [max(each.window[1], 0) for each in self.measurements if each.window_hours]
        return self.window_hours or (
            -_WINDOW,
            0 if self.targets[target].event_time else min(max(ends, default=_WINDOW), _WINDOW),
        )

    def target_name(self, name: str | None) -> str:
        """The target that the `target` parameter asks for; the first if it is null."""
        if name is not None and name not in self.targets:
            raise InputError(f"params.yaml: the cohort has no target '{name}'. {suggestion(name, self.targets)}")
        return name or next(iter(self.targets))


def description_file(name: str, layout: Layout) -> Path:
    path = layout.cohorts / f"{name}.yaml"
    if not path.is_file() and layout.raw / name == layout.demo:
        path = Layout(TEMPLATE).cohorts / path.name
    if not path.is_file():
        known = sorted(each.stem for each in layout.cohorts.glob("*.yaml")) or [layout.demo.name]
        raise InputError(f"cohort '{name}' has no description: {path} is missing. {suggestion(name, known)}")
    return path


@dataclass(frozen=True)
class Cohort:
    name: str
    description: Description
    folder: Path  # where the description's relative paths start

    @classmethod
    def named(cls, name: str, layout: Layout) -> "Cohort":
        return cls(name, read_document(description_file(name, layout), Description), layout.raw / name)

    def sources(self) -> list[Path]:
        """The tables and the folders that the description names. Each must be there."""
        if not self.folder.is_dir():
            raise InputError(f"{self.folder} does not exist. Put the cohort's files there, or link it to their folder.")
        files = self.description.files
        folders = {name: key for key in ("images", "masks") if (name := getattr(self.description, key))}
        for name, key in [*reversed(files.items()), *folders.items()]:
            path = self.folder / name
            if not (path.is_file() if name in files else path.is_dir() or is_zipped(path)):
                raise InputError(f"{path} does not exist. Correct '{key}' in the cohort's description.")
        return [self.folder / name for name in (*files, *folders)]
