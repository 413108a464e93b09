"""Whether the intervals cover and the tests hold their size, when every run draws new patients and refits the models.

`python -m benchmarks.uncertainty [RUNS [WORD]]` writes benchmarks/out/uncertainty.json; WORD keeps the settings that
have it in their name. The folds, calibration, intervals, tests and verdict are the product's own.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special

from benchmarks.study import OUT, ROOT, Record
from cxrfusion.approaches.calibration import Calibration
from cxrfusion.approaches.fitted import FoldModel
from cxrfusion.approaches.inputs import Inputs
from cxrfusion.approaches.results import FoldResult, Results
from cxrfusion.approaches.setup import Setup
from cxrfusion.approaches.sources import load_task
from cxrfusion.cohort.cases import Cases
from cxrfusion.cohort.description import Description
from cxrfusion.core.parameters import load_parameters
from cxrfusion.core.tree import LabelTree
from cxrfusion.evaluation.bootstrap import replicates, score_interval
from cxrfusion.evaluation.comparison import Contender, judge
from cxrfusion.evaluation.metrics import auroc
from cxrfusion.evaluation.pooled import Pooled, pool
from cxrfusion.evaluation.readers import sensitivity_gain
from cxrfusion.evaluation.verdict import against_reference, verdict
from cxrfusion.prepare.folds import Fold
from cxrfusion.prepare.split import make_folds

DEFAULTS = load_parameters(ROOT / "params.yaml")
_TARGET = {"column": "label", "classes": {"well": ["well"], "ill": ["ill"]}}
_DESCRIPTION = Description(table="", patient="", targets={"ill": _TARGET}, features={"numeric": ["*"]})
_APPROACHES = 7
_RESAMPLES = 300
_NEW_PATIENTS = 4000  # on whom a saved model's true AUROC is measured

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
        rows, labels = values[fold.train], self.labels[fold.train]
        labels = self.rng.permutation(labels) if learner == "failing" and self.rng.random() < 0.2 else labels
        centred = (rows - rows.mean(axis=0)) * (self.rng.random(rows.shape[1]) < (0.5 if learner == "erratic" else 1))
        weights = 5 * np.linalg.solve(centred.T @ centred + 50 * np.eye(rows.shape[1]), centred.T @ labels)

        def raw(given: np.ndarray) -> np.ndarray:
            return special.expit(np.outer(given @ weights - rows.mean(axis=0) @ weights, [-1, 1]))

        shares = self.cases.tree.shares(self.labels[fold.known])
        calibration = Calibration.fit(raw(values[fold.validation]), self.labels[fold.validation], shares)
        return lambda given: calibration.apply(raw(given)), calibration.apply(raw(values[fold.validation]))

    def _stack(self, values: np.ndarray, fold: Fold) -> tuple[Predictor, np.ndarray]:
        def inputs(given: np.ndarray) -> Inputs:
            return Inputs(len(given), table=pd.DataFrame(given).add_prefix("x"))

        setup = Setup(approach="stack", modalities=["table"], settings=DEFAULTS.stack.model_dump())
        model = FoldModel.fit(setup, load_task("stack", self.cases, inputs(values), fold, fold.fold, OUT))
        return lambda given: model.probabilities(inputs(given)), model.held_out

    def fit(self, values: np.ndarray, learner: str) -> tuple[Pooled, list[Predictor]]:
        fit = self._stack if learner == "stack" else partial(self._ridge, learner=learner)
        models, results = [], []
        for fold in self.folds:
            model, held_out = fit(values, fold)
            shares = self.cases.tree.shares(self.labels[fold.known])
            models.append(model)
            results.append(FoldResult(shares, held_out, model(values[fold.test]), np.empty(0)))
        return pool(Results(learner, "balanced", folds=results), self.cases, self.folds), models

    def verdict(self, views: list[np.ndarray], learner: str) -> tuple[dict, list[dict]]:
        fitted = (self.fit(values, learner)[0] for values in views)
        contenders = [
            Contender(str(number), each, replicates(each, self.groups, _RESAMPLES, 0))
            for number, each in enumerate(fitted)
        ]
        tests = against_reference(contenders, "auroc")
        return verdict(contenders, tests, self.groups), tests


def size(world: World, seed: int, learner: str) -> dict[str, float]:
    """Seven learners that are equally good. Stable ones each see a view of their own, and the others share one."""
    trial = Trial(world, seed)
    shared = trial.view()
    found, _ = trial.verdict([trial.view() if learner == "stable" else shared for _ in range(_APPROACHES)], learner)
    return {
        "false_alarm": bool(found["better_than"] or found["worse_than"]),
        "above_chance": found["above_chance"],
        "any_above_chance": found["above_chance"] or bool(found["others_above_chance"]),
    }


def power(world: World, seed: int, behind: int = 1, alike: bool = True) -> dict[str, float]:
    """`behind` of the seven are worse by about 0.11. With one, Holm's correction is at its most severe.

    If `alike`, all see the same values through noise of their own, so they tend to err on the same patients.
    """
    trial = Trial(world, seed)
    shared, worse = trial.view(), np.arange(_APPROACHES) >= _APPROACHES - behind
    if alike:
        views = [shared + noise * trial.view(0) for noise in np.where(worse, 1.26, 0.3)]
    else:
        views = [trial.view(signal) for signal in np.where(worse, 1, world.signal)]
    found, tests = trial.verdict(views, "stable")
    return {
        "found": np.mean([test["second"] in found["better_than"] for test in tests[-behind:]]),
        "gap": np.mean([test["difference"] for test in tests[-behind:]]),
    }


def coverage(world: World, seed: int, learner: str) -> dict[str, float]:
    """The truth is the AUROC of the mean of the fold models, on new patients."""
    trial = Trial(world, seed)
    pooled, models = trial.fit(trial.view(), learner)
    new = Sample(replace(world, patients=_NEW_PATIENTS), trial.rng)
    values = new.view()
    truth = float(auroc(new.labels == 1, np.mean([model(values)[:, 1] for model in models], axis=0)))
    span = score_interval(pooled, trial.groups, "auroc", replicates(pooled, trial.groups, _RESAMPLES, 0)["auroc"])
    return {"covered": span["low"] <= truth <= span["high"], "too_high": span["low"] > truth, "true_auroc": truth}


def reader(world: World, seed: int, signal: float) -> dict[str, float]:
    """A reader with a specificity of 95%, who sees the classes `signal` standard deviations apart."""
    trial = Trial(world, seed)
    called = signal * trial.labels + trial.rng.normal(size=world.patients)[trial.groups] > 1.645
    pooled = trial.fit(trial.view(), "stable")[0]
    (test,) = judge([sensitivity_gain("model", "reader", pooled, called, 1, trial.groups, _RESAMPLES, 0)])
    return {f"{name}_better": test["verdict"] == f"{name} is better" for name in ("model", "reader")} | {
        "gain": test["difference"]
    }


def rates(trial: Callable[[int], dict[str, float]], runs: int, workers: int = 1) -> dict[str, float]:
    found = Parallel(workers, batch_size=50)(map(delayed(trial), range(runs)))  # a batch deals its folds once
    return pd.DataFrame(found).mean().to_dict() | {"runs": runs}


def _settings() -> Iterator[tuple[str, Callable[[int], dict[str, float]]]]:
    designs = {"five folds": {}, "three repeats": {"repeats": 3}, "one test set": {"holdout": 0.3}}
    for title, design in designs.items():
        yield f"power, {title}, 600", partial(power, World(600, **design))
    yield "power, all six behind, 600", partial(power, World(600), behind=_APPROACHES - 1)
    yield "power, unrelated errors, 600", partial(power, World(600), alike=False)
    for patients in (100, 500):
        for columns, signal in ((20, 0), (20, 0.8), (20, 1.5), (100, 1.5), (100, 2.5), (20, 2.5)):
            world = World(patients, signal, columns)
            name = f"coverage, {patients}, {columns} columns, signal {signal}"
            yield name, partial(coverage, world, learner="stable")
        for learner in ("erratic", "stack"):
            yield f"coverage, {patients}, {learner}", partial(coverage, World(patients), learner=learner)
        for title, design in list(designs.items())[1:]:
            yield f"coverage, {patients}, {title}", partial(coverage, World(patients, **design), learner="stable")
        yield f"size, {patients}, noise", partial(size, World(patients, 0), learner="stable")
    for patients in (100, 500, 2000):
        for learner in ("stable", "erratic", "failing"):
            yield f"size, {patients}, {learner}", partial(size, World(patients), learner=learner)
    for title, design in list(designs.items())[1:]:
        for learner in ("stable", "erratic"):
            yield f"size, 500, {learner}, {title}", partial(size, World(500, **design), learner=learner)
    for title, signal in (("as good", 1.4), ("worse", 0.8)):
        yield f"reader, {title}", partial(reader, World(1000, prevalence=0.1), signal=signal)


if __name__ == "__main__":
    runs, word = [*sys.argv[1:], *("400", "")[len(sys.argv) - 1 :]]
    record = Record("uncertainty")
    for name, trial in _settings():
        if word in name:
            record[name] = rates(trial, int(runs), workers=-1)
