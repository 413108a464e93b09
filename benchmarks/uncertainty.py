"""Whether the intervals cover and the tests hold their size, when every run draws new patients and refits the models.

`python -m benchmarks.uncertainty [RUNS [WORD]]` keeps the settings that have WORD in their name. The folds,
calibration, intervals, tests and verdict are the product's own.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.study import OUT, RESULTS, Record
from benchmarks.trials import RESAMPLES, Sample, Trial, World
from cxrfusion.evaluation.bootstrap import replicates, score_interval
from cxrfusion.evaluation.comparison import judge
from cxrfusion.evaluation.metrics import auroc
from cxrfusion.evaluation.readers import sensitivity_gain

_APPROACHES = 7
_NEW_PATIENTS = 4000  # on whom a saved model's true AUROC is measured


def size(world: World, seed: int, learner: str) -> dict[str, float]:
    """Seven learners that are equally good. Stable ones each see a view of their own, and the others share one."""
    trial = Trial(world, seed)
    shared = trial.view()
    found, _ = trial.verdict([trial.view() if learner == "stable" else shared for _ in range(_APPROACHES)], learner)
    return {
        "false_alarm": bool(found.better_than or found.worse_than),
        "above_chance": found.above_chance,
        "any_above_chance": found.above_chance or bool(found.others_above_chance),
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
        "found": np.mean([test.second in found.better_than for test in tests[-behind:]]),
        "gap": np.mean([test.difference for test in tests[-behind:]]),
    }


def coverage(world: World, seed: int, learner: str) -> dict[str, float]:
    """The truth is the AUROC of the mean of the fold models, on new patients."""
    trial = Trial(world, seed)
    pooled, models = trial.fit(trial.view(), learner)
    new = Sample(replace(world, patients=_NEW_PATIENTS), trial.rng)
    values = new.view()
    truth = float(auroc(new.labels == 1, np.mean([model(values)[:, 1] for model in models], axis=0)))
    span = score_interval(pooled, trial.groups, "auroc", replicates(pooled, trial.groups, RESAMPLES, 0)["auroc"])
    return {"covered": span.low <= truth <= span.high, "too_high": span.low > truth, "true_auroc": truth}


def reader(world: World, seed: int, signal: float) -> dict[str, float]:
    """A reader with a specificity of 95%, who sees the classes `signal` standard deviations apart."""
    trial = Trial(world, seed)
    called = signal * trial.labels + trial.rng.normal(size=world.patients)[trial.groups] > 1.645
    pooled = trial.fit(trial.view(), "stable")[0]
    (test,) = judge([sensitivity_gain("model", "reader", pooled, called, 1, trial.groups, RESAMPLES, 0)])
    return {f"{name}_better": test.verdict == f"{name} is better" for name in ("model", "reader")} | {
        "gain": test.difference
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
    record = Record("uncertainty", RESULTS if runs == "400" else OUT)
    for name, trial in _settings():
        if word in name:
            record[name] = rates(trial, int(runs), workers=-1)
