"""The verdict and its intervals. The simulations are short, seeded runs of benchmarks/uncertainty.py."""

from functools import partial

import numpy as np
import pytest
from exports import ingested, made_cases
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_curve
from statsmodels.stats.multitest import multipletests

from benchmarks.trials import DEFAULTS, Trial, World
from benchmarks.uncertainty import coverage, power, rates, reader, size
from cxrfusion import InputError
from cxrfusion.evaluation.bootstrap import replicates, score_interval
from cxrfusion.evaluation.comparison import UNCLEAR, Difference, holm_factors, judge
from cxrfusion.evaluation.pooled import pool
from cxrfusion.evaluation.readers import sensitivity_gain
from cxrfusion.evaluation.reliability import reliability
from cxrfusion.models.results import FoldResult, Results
from cxrfusion.prepare.folds import Fold

pytestmark = pytest.mark.slow


def test_holm_is_statsmodels():
    p = np.array([0.04, 0.001, 0.03, 0.6, 0.011, np.nan])
    np.testing.assert_allclose(p * holm_factors(p), [*multipletests(p[:-1], method="holm")[1], np.nan])


def test_a_difference_as_worked_by_hand():
    (calm,) = judge([Difference("a", "b", 0.05, 0.0002, 0.0001, 5)])
    assert (calm.low, calm.p) == pytest.approx((0.05 - 1.96 * 0.02, 2 * stats.norm.sf(2.5)), abs=1e-5)
    (erratic,) = judge([Difference("a", "b", 0.05, 0.0001, 0.0003, 5)])
    assert erratic.p == pytest.approx(2 * stats.t.sf(2.5, 16))
    assert judge([Difference("a", "b", 0.05, 0.0002, 0, 1)], higher_is_better=False)[0].verdict == "b is better"


@given(st.lists(st.tuples(st.floats(-0.3, 0.3), st.floats(0, 0.003), st.floats(0, 0.01)), max_size=7))
def test_an_interval_excludes_zero_just_when_the_verdict_is_clear(family):
    for row in judge([Difference("a", "b", *each, 5) for each in family]):
        assert (row.low > 0 or row.high < 0) == (row.verdict != UNCLEAR) == (row.p_corrected < 0.05)


@pytest.mark.parametrize(("learner", "patients"), [("stable", 100), ("erratic", 400)])
def test_equal_learners_are_seldom_told_apart(learner, patients):
    assert rates(partial(size, World(patients), learner=learner), 20)["false_alarm"] <= 0.1


def test_noise_is_seldom_above_chance():
    assert rates(partial(size, World(100, signal=0), learner="stable"), 60)["above_chance"] <= 0.1


def test_a_gap_of_a_tenth_is_found():
    found = rates(partial(power, World(600), behind=6), 15)
    assert found["found"] >= 0.9 and found["gap"] < 0.12


@pytest.mark.parametrize("design", [{"repeats": 2}, {"holdout": 0.3}, {"holdout": 0.3, "repeats": 3}])
def test_every_design_gives_a_verdict_and_the_reference_can_lose(design):
    trial = Trial(World(1500, **design), 0)
    found, _ = trial.verdict([trial.view(signal) for signal in (1.2, 0, 2.5, 4, 1.2)], "stable")
    assert (found.recommended, found.worse_than, found.better_than) == ("3", ["3", "2"], ["1"])
    assert found.above_chance is True


@pytest.mark.parametrize("world", [World(100, 0), World(100, 2.5, columns=100), World(100, 2.5, holdout=0.3)])
def test_intervals_cover_the_saved_models_auroc(world):
    assert 0.9 <= rates(partial(coverage, world, learner="stable"), 100)["covered"] <= 0.99


def test_a_model_that_is_better_at_the_readers_specificity_is_never_judged_worse():
    found = rates(partial(reader, World(1000, prevalence=0.1), signal=0.5), 12)
    assert found["reader_better"] == 0 and found["model_better"] >= 0.5


def test_the_matched_sensitivity_lies_on_scikit_learns_roc_curve():
    trial = Trial(World(300), 0)
    pooled, called = trial.fit(trial.view(), "stable")[0], trial.labels + trial.view(0)[:, 0] > 1.2
    false, true, _ = roc_curve(pooled.labels, pooled.probabilities[:, 1], drop_intermediate=False)
    expected = true[false <= called[trial.labels == 0].mean() + 1e-12].max() - called[trial.labels == 1].mean()
    assert sensitivity_gain("m", "r", pooled, called, 1, trial.groups, 50, 0).value == pytest.approx(expected)


def test_a_few_validation_negatives_still_give_a_threshold():
    labels = np.tile([0, 1], 20)
    risk = np.where(labels, 0.8, np.linspace(0.3, 0.1, 40))
    given, rows = np.column_stack([1 - risk, risk]), np.arange(40)
    folds = [Fold(0, 0, rows[10:20], rows[:10], rows[20:], rows[:0])]
    results = Results("a", "balanced", folds=[FoldResult(np.array([0.5, 0.5]), given[:10], given[20:], given[:0])])
    cases = made_cases(labels)
    found = reliability(pool(results, cases, folds), results, cases, folds, DEFAULTS.evaluation).classes["leaf1"]
    assert (found.sensitivity, found.specificity) == (1, 1)


@pytest.mark.parametrize(
    "scores",
    [range(8), [0, 0, 0, 1, 1, 1, 2, 7], ["lobar", "patchy", "clear", 1], [0, 0, 0, 1, 1, 2], [0, 1, "or"], [1, ""]],
)
def test_a_readers_column_that_holds_no_calls_stops(tmp_path, scores):
    rows = [f"p{i},{i % 2},{i},{list(scores)[i % len(scores)]}" for i in range(40)]
    target = {"column": "finding", "classes": {"well": ["0"], "ill": ["1"]}}
    keys = {"features": {"numeric": ["x"]}, "readers": ["brixia"], "targets": {"diagnosis": target}}
    with pytest.raises(InputError, match="'brixia' (does not hold calls|is 'ill')"):
        ingested(tmp_path, "id,finding,x,brixia\n" + "\n".join(rows), **keys)


def test_a_perfect_auroc_on_a_few_patients_is_not_certain():
    trial = Trial(World(40, signal=9), 0)
    pooled = trial.fit(trial.view(), "stable")[0]
    span = score_interval(pooled, trial.groups, "auroc", replicates(pooled, trial.groups, 100, 0)["auroc"])
    assert span.value == 1 and span.low < 0.92
