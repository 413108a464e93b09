"""What the train stage hands to evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cxrfusion.cohort.cases import Cases
from cxrfusion.models.fit_record import FitRecord
from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.parameters import DecisionRule, Modality
from cxrfusion.pipeline.storage import atomic, read_arrays, read_json, write_arrays, write_json
from cxrfusion.prepare.folds import Fold, fits_of, load_folds

_PARTS = ("shares", "validation", "test", "external")


@dataclass(frozen=True)
class FoldResult:
    """Calibrated (cases, leaves) probabilities, in the order of the fold's own lists of cases."""

    shares: Floats  # the class mix that the model was trained on
    validation: Floats
    test: Floats
    external: Floats
    variants: dict[str, Floats] = field(default_factory=dict)  # on the test cases
    record: FitRecord = field(default_factory=FitRecord)


@dataclass(frozen=True)
class Results:
    approach: str
    decision: DecisionRule
    top_down: bool = False
    sentence: str = ""  # for Methods
    untrained: bool = False  # whether its trunks started from random weights
    calibrated: bool = False  # as Approach.calibrated
    is_reference: bool = False  # as Approach.is_reference
    local: bool = False  # as Approach.stays_in_process
    imputed: bool = False  # whether it took the table from the impute stage
    synthetic: bool = False  # whether it took what the GANs made
    filmless: int = 0  # the rows without a film that it learnt from
    shown: dict[str, str] = field(default_factory=dict)  # for a t-SNE: the output of each extractor, by its key
    skipped: str | None = None
    modalities: Sequence[Modality] = ()
    weights: str | None = None  # the folder of weights that it was trained with
    shares: list[list[float]] | None = None  # by question, the saved model's class mix, if it is no mean of the folds
    settings: dict[str, Any] = field(default_factory=dict)
    trunks: list[dict[str, Any]] = field(default_factory=list)  # each `Trunk` that it started from
    equations: list[dict[str, Any]] = field(default_factory=list)  # the saved model's, for each question, if it has any
    folds: list[FoldResult] = field(default_factory=list)

    def externally(self, cases: Cases) -> tuple[Floats, Floats, Ints]:
        """By question: the saved model's probabilities for the external cases, its class mix, and its calls."""
        count = len(cases.questions)
        given, shares = (
            np.array([np.mean([getattr(each, key) for each in self.folds[at::count]], axis=0) for at in range(count)])
            for key in ("external", "shares")
        )
        shares = np.array(self.shares) if self.shares else shares
        return given, shares, cases.tree.call_each(given, shares, self.decision, self.top_down)

    def save(self, root: Path) -> None:
        with atomic(root / self.approach, folder=True) as scratch:
            folds = [{"variants": list(fold.variants), "record": fold.record} for fold in self.folds]
            write_json(scratch / "results.json", vars(self) | {"folds": folds})
            for number, fold in enumerate(self.folds):
                variants = {f"variant{index}": each for index, each in enumerate(fold.variants.values())}
                write_arrays(
                    scratch / f"{number}.npz",
                    ({part: getattr(fold, part) for part in _PARTS} | variants).items(),
                )

    @classmethod
    def load(cls, approach: str, root: Path) -> "Results":
        about, folds = read_json(root / approach / "results.json"), []
        for number, fold in enumerate(about["folds"]):
            arrays = read_arrays(root / approach / f"{number}.npz")
            variants = {name: arrays[f"variant{index}"] for index, name in enumerate(fold["variants"])}
            folds.append(
                FoldResult(
                    **{part: arrays[part] for part in _PARTS}, variants=variants, record=FitRecord(**fold["record"])
                )
            )
        return cls(**about | {"folds": folds})


@dataclass(frozen=True)
class Trained:
    """A run's approaches, with the cases and folds that they share."""

    cases: Cases
    folds: list[Fold]  # as from `fits_of`
    results: list[Results]

    @classmethod
    def load(cls, layout: Layout, approaches: list[str]) -> "Trained":
        results = [Results.load(name, layout.training) for name in approaches]
        cases = Cases.load(layout.cases)
        return cls(cases, fits_of(cases, load_folds(layout.folds)), results)

    @property
    def ran(self) -> list[Results]:
        return [results for results in self.results if not results.skipped]

    def named(self, approach: str) -> Results:
        return next(results for results in self.results if results.approach == approach)
