"""cohorts/NAME.yaml: which files and columns make a cohort, and what its targets are."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from cxrfusion.cohort.films.files import is_zipped
from cxrfusion.cohort.text import fold_label
from cxrfusion.cohort.tree import ROOT, LabelTree
from cxrfusion.pipeline.documents import Section, read_document
from cxrfusion.pipeline.errors import InputError, suggestion
from cxrfusion.pipeline.layout import TEMPLATE, Layout
from cxrfusion.pipeline.parameters import Modality


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else [] if value is None else value


Names = Annotated[list[str], BeforeValidator(_listed)]
Time = str | tuple[str, str]  # one column, or a date's and a time of day's
# One list stands for every column.
Codes = Annotated[
    dict[str, Names], BeforeValidator(lambda given: {"*": given} if isinstance(given, list | str) else given)
]
_WINDOW = 48  # hours


def columns_of(time: Time | None) -> list[str]:
    return [time] if isinstance(time, str) else list(time or ())


def _walk(classes: dict[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    for name, below in classes.items():
        spellings = _listed(below)
        if isinstance(below, dict) and below:
            yield from _walk(below, (*above, str(name)))
        elif isinstance(spellings, list) and spellings and all(isinstance(each, str) for each in spellings):
            yield (*above, str(name)), spellings
        else:
            raise ValueError(f"class '{name}' needs a list of the table's spellings, or classes below it")


class Target(Section):
    column: str
    classes: dict[str, Any]
    where: dict[str, Names] = Field(default_factory=dict)
    event_time: Time | None = None
    keep_event_day: bool = False
    first_case_only: bool = False
    focus: str | None = None

    @property
    def tree(self) -> LabelTree:
        return LabelTree.of([path for path, _ in _walk(self.classes)])

    @property
    def leaf_of_spelling(self) -> dict[str, str]:
        return {fold_label(each): path[-1] for path, spellings in _walk(self.classes) for each in spellings}

    @model_validator(mode="after")
    def _tree_is_sound(self) -> Self:
        tree = self.tree
        if len(tree.leaves) < 2:
            raise ValueError("a target needs at least two classes")
        nodes = {path[: depth + 1] for path in tree.paths for depth in range(len(path))}
        for name, count in Counter([ROOT, *(node[-1] for node in nodes)]).items():
            if count > 1:
                raise ValueError(f"the class name '{name}' is taken; give each class a name of its own")
        leaf_of = self.leaf_of_spelling
        for path, spellings in _walk(self.classes):
            for each in spellings:
                if leaf_of[fold_label(each)] != path[-1]:
                    raise ValueError(f"'{each}' is listed under '{path[-1]}' and '{leaf_of[fold_label(each)]}'")
        if self.focus is not None and self.focus not in tree.leaves:
            raise ValueError(f"focus '{self.focus}' is not a leaf. {suggestion(self.focus, tree.leaves)[:-1]}")
        return self


class Features(Section):
    numeric: Names = Field(default_factory=list)
    categorical: Names = Field(default_factory=list)


class Description(Section):
    table: str
    patient: str
    targets: Annotated[dict[str, Target], Field(min_length=1)]
    features: Features = Features()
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
    sheet: str | None = None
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

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        try:
            re.compile(self.patient_pattern or "")
        except re.error as error:
            raise ValueError(f"'patient_pattern' is not a regular expression: {error}") from None
        if self.window_hours and self.window_hours[0] > self.window_hours[1]:
            raise ValueError("'window_hours' must be [earliest, latest]")
        for key in ("film", "view", "masks"):
            if getattr(self, key) and not self.images:
                raise ValueError(f"'{key}' needs 'images', the folder of films")
        if not self.modalities:
            raise ValueError("give 'images', 'features' or both: the models have nothing to see")
        return self

    @property
    def modalities(self) -> list[Modality]:
        has: dict[Modality, object] = {
            "image": self.images,
            "table": self.features.numeric or self.features.categorical,
        }
        return [modality for modality, present in has.items() if present]

    def window(self, target: str) -> tuple[float, float]:
        """Hours from a row's time to its film. An event is predicted from that time, so no later film is admitted."""
        return self.window_hours or (-_WINDOW, 0 if self.targets[target].event_time else _WINDOW)

    def target_name(self, name: str | None) -> str:
        """The target that the `target` parameter asks for; the first if it is null."""
        if name is not None and name not in self.targets:
            raise InputError(f"params.yaml: the cohort has no target '{name}'. {suggestion(name, self.targets)}")
        return name or next(iter(self.targets))


@dataclass(frozen=True)
class Cohort:
    name: str
    description: Description
    folder: Path  # where the description's relative paths start

    @classmethod
    def named(cls, name: str, layout: Layout) -> "Cohort":
        path = layout.cohorts / f"{name}.yaml"
        if not path.is_file() and layout.raw / name == layout.demo:
            path = Layout(TEMPLATE).cohorts / path.name
        if not path.is_file():
            known = sorted(each.stem for each in layout.cohorts.glob("*.yaml")) or [layout.demo.name]
            raise InputError(f"cohort '{name}' has no description: {path} is missing. {suggestion(name, known)}")
        return cls(name, read_document(path, Description), layout.raw / name)

    def sources(self) -> dict[str, Path]:
        """By key, the table and the folders that the description names. Each must be there."""
        if not self.folder.is_dir():
            raise InputError(f"{self.folder} does not exist. Put the cohort's files there, or link it to their folder.")
        named = {key: getattr(self.description, key) for key in ("table", "images", "masks")}
        found = {key: self.folder / name for key, name in named.items() if name or key == "table"}
        for key, path in found.items():
            if not (path.is_file() if key == "table" else path.is_dir() or is_zipped(path)):
                raise InputError(f"{path} does not exist. Correct '{key}' in the cohort's description.")
        return found
