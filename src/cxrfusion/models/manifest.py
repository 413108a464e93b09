"""The top of a model folder: what the fold models were trained on, and the format that all of it is in."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.description import Description
from cxrfusion.cohort.timed.known import Test
from cxrfusion.models.calibration import Calibration
from cxrfusion.models.configuration import TrainingPlan
from cxrfusion.models.conformal import Conformal
from cxrfusion.models.development import Development
from cxrfusion.models.equation import Equation
from cxrfusion.models.familiar import FamiliarRows, familiar_rows
from cxrfusion.models.novelty import FilmRange, column_ranges
from cxrfusion.models.registry import create
from cxrfusion.models.results import Results
from cxrfusion.pipeline.arrays import Floats
from cxrfusion.pipeline.documents import Section, validate
from cxrfusion.pipeline.errors import InputError, listed
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import DecisionRule, Images, Ingest, Modality
from cxrfusion.pipeline.storage import read_arrays, read_json, write_arrays, write_json
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.folds import Fold, known_in
from cxrfusion.prepare.lungs import every_film_has_mask

FORMAT = 1
MANIFEST = "model.json"
REFERENCE = "reference.npz"
_BY_COLUMN = ("columns", "column_ranges")


class Recalibration(Section):
    """To another cohort. The lists are by question."""

    cohort: str
    calibrations: list[Calibration]
    shares: list[list[float]]

    def apply(self, given: Floats) -> Floats:
        """`given` is (questions, cases, leaves)."""
        return np.array([each.apply(own) for each, own in zip(self.calibrations, given, strict=True)])


class Manifest(Section):
    format: int
    approach: str
    skipped: str | None
    target: str
    tree: list[list[str]]
    decision: DecisionRule
    modalities: list[Modality]
    folds: list[Annotated[str, Field(pattern=r"^repeat\d+-fold\d+$")]]
    description: Description
    columns: dict[str, Literal["numeric", "categorical"]]
    column_ranges: dict[str, list[float]]
    ingest: Ingest
    images: Images
    needs_masks: bool  # whether its radiomics were learnt on the cohort's own lung masks
    cohort: str | None = None
    column_discards: dict[str, float] = Field(default_factory=dict)  # as Cases.discards
    column_medians: dict[str, float] = Field(default_factory=dict)
    column_units: dict[str, str] | None = None
    findings: list[str] = Field(default_factory=list)  # each has a model of its own in every fold
    tests: dict[str, Test] = Field(default_factory=dict)  # the timed ones, whose summaries are among `columns`
    on_everyone: bool = False  # whether it predicts by one fit on all the patients, and not by the folds' mean
    recalibrations: list[Recalibration] = Field(default_factory=list)  # applied in turn

    @property
    def origin(self) -> str:
        cohort = f"cohort '{self.cohort}'" if self.cohort else f"the cohort in {listed(self.description.table)}"
        trained = f"trained on {cohort}{' (simulated)' * self.description.simulated}, target '{self.target}'"
        return ", ".join(
            [self.approach, trained, *(f"recalibrated to '{each.cohort}'" for each in self.recalibrations)]
        )

    @property
    def focus(self) -> str:
        return self.description.targets[self.target].focus_among([path[-1] for path in self.tree])

    def narrowed(self, used: Collection[str]) -> "Manifest":
        """As if it had been trained on these columns alone, so that new patients need no others."""
        tests = {name: test for name, test in self.tests.items() if set(test.columns.values()) & set(used)}
        kept = {*used, *(column for test in tests.values() for column in test.columns.values())}
        own = {key: {name: each for name, each in getattr(self, key).items() if name in kept} for key in _BY_COLUMN}
        return self.model_copy(update=own | {"tests": tests})

    def save(self, folder: Path) -> None:
        write_json(folder / MANIFEST, self.model_dump())

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        if not (folder / MANIFEST).is_file():
            raise InputError(f"{folder} is not a model: it has no {MANIFEST}. Name a folder such as data/models/NAME.")
        content = read_json(folder / MANIFEST)
        if content.get("format") != FORMAT:
            raise InputError(
                f"{folder} is in model format {content.get('format')}, and this version "
                f"reads {FORMAT}. Upgrade cxrfusion."
            )
        return validate(content, cls, str(folder / MANIFEST))


@dataclass(frozen=True)
class Reference:
    """What new cases are held against. None of it enters a probability."""

    conformal: list[Conformal]  # for each of `Cases.questions`, from the out-of-fold predictions
    films: FilmRange | None
    seen: np.ndarray  # digests of the films that were learnt from
    rows: list[FamiliarRows]  # of the training patients, and of those of each recalibration

    def save(self, folder: Path) -> None:
        scores = [own for each in self.conformal for own in each.scores]
        arrays = {f"scores{leaf}": each for leaf, each in enumerate(scores)}
        arrays |= {"patients": np.ravel([each.patients for each in self.conformal]), "seen": self.seen}
        arrays |= {f"{key}{at}": each for at, rows in enumerate(self.rows) for key, each in vars(rows).items()}
        write_arrays(folder / REFERENCE, (arrays | (vars(self.films) if self.films else {})).items())

    @classmethod
    def load(cls, folder: Path, leaves: int) -> "Reference":
        arrays = read_arrays(folder / REFERENCE)
        patients = arrays["patients"].tolist()
        scores = [arrays[f"scores{leaf}"] for leaf in range(len(patients))]
        conformal = [
            Conformal(scores[at : at + leaves], patients[at : at + leaves]) for at in range(0, len(scores), leaves)
        ]
        films = FilmRange(arrays["mean"], arrays["axes"], arrays["limits"]) if "axes" in arrays else None
        count = sum(name.startswith("row_digests") for name in arrays)
        rows = [FamiliarRows(*(arrays[f"{each.name}{at}"] for each in fields(FamiliarRows))) for at in range(count)]
        return cls(conformal, films, arrays["seen"], rows)


def _conformal(question: int, results: Results, cases: Cases, folds: list[Fold]) -> Conformal:
    pairs = zip(folds, results.folds, strict=True)
    first = [(fold.test, each.test) for fold, each in pairs if (fold.repeat, fold.question) == (0, question)]
    tested, given = (np.concatenate(parts) for parts in zip(*first, strict=True))
    asked = cases.questions[question]
    return Conformal.fit(given, asked.labels[tested], asked.groups[tested], asked.weights(tested)[tested])


def describe_model(
    plan: TrainingPlan,
    results: Results,
    cases: Cases,
    folds: list[Fold],
    ingest: Ingest,
    images: Images,
    layout: Layout,
    folder: Path,
) -> None:
    """Complete a folder of fold models."""
    known = known_in(folds)
    whole = pd.read_parquet(layout.table) if "table" in results.modalities else cases.frame[[]]
    table = whole.iloc[known]
    radiomics = any(each.output == "radiomics" for config in plan.candidates for each in create(config).extractors())
    # A count or a slope may differ widely between hospitals, and says nothing of a test's unit.
    unsized = [name for test in cases.tests.values() for name in test.columns.values() if name not in test.sized]
    manifest = Manifest(
        format=FORMAT,
        approach=results.approach,
        skipped=results.skipped,
        cohort=cases.cohort,
        target=cases.target,
        tree=[list(path) for path in cases.tree.paths],
        decision=results.decision,
        modalities=list(results.modalities),
        folds=[] if results.skipped else [fold.name for fold in folds if fold.question == 0],
        description=cases.description,
        columns={name: "categorical" if cells.dtype == object else "numeric" for name, cells in table.items()},
        column_ranges=column_ranges(table.drop(columns=unsized, errors="ignore")),
        column_medians=table.select_dtypes("number").median().dropna().to_dict(),
        column_discards={name: share for name, share in cases.discards.items() if name in table},
        column_units=cases.units,
        findings=cases.findings,
        tests=cases.tests if "table" in results.modalities else {},
        on_everyone=any(create(config).refits_on_everyone for config in plan.candidates),
        ingest=ingest,
        images=images,
        needs_masks=radiomics and every_film_has_mask(layout.films, layout.masks),
    )
    manifest.save(folder)
    if results.skipped:
        return
    films = Films.load(layout.images).take(known) if "image" in results.modalities else None
    conformal = [_conformal(question, results, cases, folds) for question in range(len(cases.questions))]
    # An approach that learns from patients without a film has seen theirs too.
    rows = pd.concat([table, cases.filmless_table]) if results.filmless else table
    groups, familiar = np.append(cases.groups[known], -1 - np.arange(len(rows) - len(known))), [list(table)]
    if results.equations:  # new patients may have just its columns. The more they have, the surer they are known
        used = {column.name for each in results.equations for column in Equation(**each).columns}
        timed = {name for test in cases.tests.values() for name in test.columns.values()} - used
        whole = whole[[name for name in whole if name in used]]
        familiar = [list(whole), [name for name in table if name not in timed]]
    Development.of(results, cases, folds, whole, known).save(folder)
    seen = np.unique(films.digests() if films else [])
    by_values = [each for columns in familiar if columns for each in familiar_rows(rows[columns], groups)]
    Reference(conformal, FilmRange.fit(films) if films else None, seen, by_values).save(folder)
