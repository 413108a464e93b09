"""Simulated studies, with the product's own folds, calibration and verdict around simple learners."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy import special

from benchmarks.study import ROOT
from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.description import Description
from cxrfusion.cohort.tree import LabelTree
from cxrfusion.evaluation.bootstrap import replicates
from cxrfusion.evaluation.comparison import Contender
from cxrfusion.evaluation.pooled import Pooled, pool
from cxrfusion.evaluation.results import Comparison, Verdict
from cxrfusion.evaluation.verdict import against_reference, verdict
from cxrfusion.models.calibration import Calibration
from cxrfusion.models.configuration import Configuration
from cxrfusion.models.fitted import FoldModel
from cxrfusion.models.inputs import Inputs
from cxrfusion.models.results import FoldResult, Results
from cxrfusion.models.sources import load_known
from cxrfusion.pipeline.parameters import load_parameters
from cxrfusion.prepare.folds import Fold, fits_of
from cxrfusion.prepare.split import make_folds

DEFAULTS = load_parameters(ROOT / "params.yaml")
_TARGET = {"column": "label", "classes": {"well": ["well"], "ill": ["ill"]}}
_DESCRIPTION = Description(table="", patient="", targets={"ill": _TARGET}, features={"numeric": ["*"]})
RESAMPLES = 300

Predictor = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class World:
    patients: int
    signal: float = 1.5  # the distance between the classes in standard deviations; 1.5 allows an AUROC of 0.86
    columns: int = 20
    prevalence: float = 0.3
    holdout: float | None = None
    repeats: int = 1

    @cached_property
    def cases(self) -> Cases:
        """Patients with one to three films each. All runs share these and the folds, and draw the values anew."""
        rng = np.random.default_rng(self.patients)
        groups = np.repeat(np.arange(self.patients), rng.integers(1, 4, self.patients))
        labels = (rng.permutation(self.patients) < self.prevalence * self.patients).astype(int)[groups]
        frame = pd.DataFrame({"group": groups, "label": labels, "site": ""})
        return Cases("simulation", "ill", _DESCRIPTION, LabelTree.of([["well"], ["ill"]]), "ill", frame)

    @cached_property
    def folds(self) -> list[Fold]:
        design = DEFAULTS.split.model_copy(update={"holdout": self.holdout, "repeats": self.repeats})
        return make_folds(self.cases, design, 0)


class Sample:
    """New values for a world's patients. A patient's films share four fifths of their noise."""

    def __init__(self, world: World, rng: np.random.Generator) -> None:
        self.world, self.rng, self.groups, self.labels = world, rng, world.cases.groups, world.cases.labels

    def view(self, signal: float | None = None) -> np.ndarray:
        """(cases, columns), with noise of its own at each call."""
        weights = np.arange(1, self.world.columns + 1) ** -0.5
        weights *= (self.world.signal if signal is None else signal) / np.linalg.norm(weights)
        own, film = (self.rng.normal(size=(count, len(weights))) for count in (self.world.patients, len(self.groups)))
        return self.labels[:, None] * weights + 0.8**0.5 * own[self.groups] + 0.2**0.5 * film


class Trial(Sample):
    """One study: a sample, its folds, and the learners that are fitted on them."""

    def __init__(self, world: World, seed: int) -> None:
        super().__init__(world, np.random.default_rng([seed, world.patients]))
        self.cases, self.folds = world.cases, world.folds

    def _ridge(self, values: np.ndarray, fold: Fold, learner: str) -> tuple[Predictor, np.ndarray]:
        """An erratic learner sees a random half of the columns, and a failing one learns noise in one fit of five."""
        is_failing = learner == "failing" and self.rng.random() < 0.2
        seen = self.rng.random(values.shape[1]) < (0.5 if learner == "erratic" else 1)

        def fitted(rows: np.ndarray) -> Predictor:
            mean, labels = values[rows].mean(axis=0), self.labels[rows]
            centred, labels = (values[rows] - mean) * seen, self.rng.permutation(labels) if is_failing else labels
            weights = 5 * np.linalg.solve(centred.T @ centred + 50 * np.eye(len(seen)), centred.T @ labels)
            return lambda given: special.expit(np.outer((given - mean) @ weights, [-1, 1]))

        # As in FoldModel: a first fit that the validation patients calibrate, and a second that is made to agree.
        first, final, shares = fitted(fold.train), fitted(fold.known), self.cases.tree.shares(self.labels[fold.known])
        held, train = first(values[fold.validation]), values[fold.train]
        calibration = Calibration.fit(held, self.labels[fold.validation], shares)
        matched = calibration.carried_to(final(train), calibration.apply(first(train)))
        scaling, model = (matched, final) if matched else (calibration, first)
        return lambda given: scaling.apply(model(given)), calibration.apply(held)

    def _stack(self, values: np.ndarray, fold: Fold) -> tuple[Predictor, np.ndarray]:
        def inputs(given: np.ndarray) -> Inputs:
            return Inputs(len(given), table=pd.DataFrame(given).add_prefix("x"))

        config = Configuration(approach="stack", modalities=["table"], settings=DEFAULTS.sections["stack"])
        model = FoldModel.fit(config, load_known(self.cases, inputs(values), fold, fold.fold))
        return lambda given: model.probabilities(inputs(given)), model.held_out

    def fit(self, values: np.ndarray, learner: str) -> tuple[Pooled, list[Predictor]]:
        fit = self._stack if learner == "stack" else partial(self._ridge, learner=learner)
        models, results = [], []
        for fold in self.folds:
            model, held_out = fit(values, fold)
            shares = self.cases.tree.shares(self.labels[fold.known])
            models.append(model)
            results.append(FoldResult(shares, held_out, model(values[fold.test]), np.empty(0)))
        return pool(Results(learner, "balanced", folds=results), self.cases, fits_of(self.cases, self.folds)), models

    def verdict(self, views: list[np.ndarray], learner: str) -> tuple[Verdict, list[Comparison]]:
        fitted = (self.fit(values, learner)[0] for values in views)
        contenders = [
            Contender(str(number), each, replicates(each, self.groups, RESAMPLES, 0))
            for number, each in enumerate(fitted)
        ]
        tests = against_reference(contenders, "auroc")
        return verdict(contenders, tests, self.groups), tests
