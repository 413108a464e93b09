"""The top of a model folder: what the fold models were trained on, and the format that all of it is in."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.description import Description
from cxrfusion.cohort.timed.known import Test
from cxrfusion.models.configuration import TrainingPlan
from cxrfusion.models.conformal import Conformal
from cxrfusion.models.novelty import FilmRange, column_ranges
from cxrfusion.models.registry import create
from cxrfusion.models.results import Results
from cxrfusion.pipeline.documents import Section, validate
from cxrfusion.pipeline.errors import InputError, listed
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import DecisionRule, Images, Ingest, Modality
from cxrfusion.pipeline.storage import read_arrays, read_json, write_arrays, write_json
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.folds import Fold
from cxrfusion.prepare.lungs import every_film_has_mask

FORMAT = 1
MANIFEST = "model.json"
REFERENCE = "reference.npz"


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

    @property
    def origin(self) -> str:
        cohort = f"cohort '{self.cohort}'" if self.cohort else f"the cohort in {listed(self.description.table)}"
        return (
            f"{self.approach}, trained on {cohort}{' (simulated)' * self.description.simulated}, target '{self.target}'"
        )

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

    def save(self, folder: Path) -> None:
        scores = [own for each in self.conformal for own in each.scores]
        arrays = {f"scores{leaf}": each for leaf, each in enumerate(scores)}
        arrays |= {"patients": np.ravel([each.patients for each in self.conformal]), "seen": self.seen}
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
        return cls(conformal, films, arrays["seen"])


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
    known = np.unique(np.concatenate([fold.known for fold in folds]))
    table = pd.read_parquet(layout.table).iloc[known] if "table" in results.modalities else pd.DataFrame()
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
        ingest=ingest,
        images=images,
        needs_masks=radiomics and every_film_has_mask(layout.films, layout.masks),
    )
    write_json(folder / MANIFEST, manifest.model_dump())
    if results.skipped:
        return
    films = Films.load(layout.images).take(known) if "image" in results.modalities else None
    conformal = [_conformal(question, results, cases, folds) for question in range(len(cases.questions))]
    Reference(conformal, FilmRange.fit(films) if films else None, np.unique(films.digests() if films else [])).save(
        folder
    )
