"""The statistics of validation against other libraries, published values and simulation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn import metrics
from statsmodels.stats.meta_analysis import combine_effects

from cxrfusion.cohort.profile import Profile
from cxrfusion.evaluation.bootstrap import Resampling
from cxrfusion.evaluation.classes import class_evidence
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.reliability import calibration_curve
from cxrfusion.evaluation.rivals import as_risk
from cxrfusion.evaluation.sample_size import riley_minimum
from cxrfusion.evaluation.sites import random_effects
from cxrfusion.models.familiar import familiar_among, familiar_rows
from cxrfusion.models.regression import fit_logistic, standard_errors, with_intercept
from cxrfusion.models.thresholds import Thresholds


def predicted(count, seed, truth=lambda scores: scores, cases_each=1):
    """Predictions whose true log odds are `truth` of their own. A patient's cases are all alike."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(-1.5, 1.3, count)
    labels = np.repeat(1 * (rng.random(count) < expit(truth(scores))), cases_each)
    given = np.repeat(expit(np.column_stack([-scores, scores])), cases_each, axis=0)
    pooled = Pooled.once(np.arange(len(labels)), labels, given.argmax(1), given, given.mean(axis=0))
    return pooled, np.repeat(np.arange(count), cases_each)


def ends(span):
    return [span.low, span.high]


@pytest.mark.parametrize("cases_each", [1, 3])
def test_a_classs_figures_are_those_of_scikit_learn_and_statsmodels(cases_each):
    pooled, groups = predicted(1500, 0, lambda scores: 0.7 * scores, cases_each)
    labels, given = pooled.labels, pooled.probabilities[:, 1]
    found = class_evidence(pooled, {"rule": 0.2}, Resampling(groups, 2000, 0))
    assert found.auprc.value == pytest.approx(metrics.average_precision_score(labels, given))
    assert found.observed_over_expected.value == pytest.approx(labels.sum() / given.sum())
    slope = sm.Logit(labels, sm.add_constant(logit(given))).fit(disp=0, cov_type="cluster", cov_kwds={"groups": groups})
    assert found.calibration_slope.value == pytest.approx(slope.params[1], abs=1e-5)
    assert ends(found.calibration_slope) == pytest.approx(slope.conf_int()[1], abs=0.01)

    (point,) = found.operating_points
    tn, fp, fn, tp = metrics.confusion_matrix(labels, given >= 0.2).ravel()
    assert (point.true_positives, point.false_positives, point.false_negatives, point.true_negatives) == (
        tp,
        fp,
        fn,
        tn,
    )
    for span, right, wrong in (
        (point.sensitivity, tp, fn),
        (point.specificity, tn, fp),
        (point.ppv, tp, fp),
        (point.npv, tn, fn),
    ):
        wilson = sm.stats.proportion_confint(right / cases_each, (right + wrong) / cases_each, method="wilson")
        assert [span.value, *ends(span)] == pytest.approx([right / (right + wrong), *wilson], abs=0.003)
    assert point.net_benefit.value == pytest.approx((tp - fp / 4) / len(labels))


@pytest.mark.slow
def test_the_intervals_of_a_validation_with_sixty_events_cover():
    def evidence(count, seed, resamples):
        pooled, groups = predicted(count, seed, lambda scores: 0.8 * scores - 0.3)
        found = class_evidence(pooled, {"rule": 0.2}, Resampling(groups, resamples, seed))
        return found.auprc, found.calibration_slope, found.observed_over_expected, found.operating_points[0].ppv

    truths = [each.value for each in evidence(200_000, 999, 2)]
    runs = [evidence(280, seed, 200) for seed in range(250)]
    covered = np.mean(
        [[each.low <= truth <= each.high for each, truth in zip(run, truths, strict=True)] for run in runs], 0
    )
    assert covered.min() >= 0.91 and covered.max() <= 0.99


def test_the_calibration_curve_follows_a_bend_that_no_slope_shows():
    def bent(scores):
        return np.minimum(scores, 0.3 * scores) + 0.4

    curve = calibration_curve(*predicted(20_000, 0, bent))
    truth = expit(bent(logit(curve["predicted"])))
    assert (curve["observed"] - truth).abs().max() < 0.04 and truth.between(curve["low"], curve["high"]).mean() > 0.6
    assert (curve["high"] - curve["low"]).max() < 0.1 < (curve["predicted"] - truth).abs().max()


@pytest.mark.parametrize("leaves", [2, 3])
def test_the_regression_and_its_errors_are_statsmodels(leaves):
    rng = np.random.default_rng(0)
    design, groups = with_intercept(rng.normal(size=(200, 2))), np.arange(200)
    labels = (design[:, 1:] @ rng.normal(size=(2, leaves)) + rng.gumbel(size=(200, leaves))).argmax(1)
    fit, theirs = fit_logistic(design, labels, np.ones(200), leaves), sm.MNLogit(labels, design)
    np.testing.assert_allclose(fit[:, 1:], theirs.fit(disp=0).params, atol=1e-5)
    expected = np.maximum(theirs.fit(disp=0).bse, theirs.fit(disp=0, cov_type="HC0").bse)
    np.testing.assert_allclose(
        standard_errors(design, labels, np.ones(200), groups, fit, np.eye(3))[:, 1:], expected, 1e-4
    )
    # Each patient three times over says no more than once.
    thrice = standard_errors(
        *(np.repeat(each, 3, axis=0) for each in (design, labels, np.ones(200), groups)), fit, np.eye(3)
    )
    np.testing.assert_allclose(thrice[:, 1:], theirs.fit(disp=0, cov_type="HC0").bse, 1e-4)


def test_the_sites_summary_is_statsmodels():
    values, variances = np.array([0.4, 1.6, 0.9, 1.1, 0.2]), np.array([0.02, 0.05, 0.2, 0.1, 0.3])
    theirs = combine_effects(values, variances, method_re="dl")
    fixed_scale, estimated_scale = theirs.conf_int(use_t=True)[1::2]
    wider = max(fixed_scale, estimated_scale, key=np.ptp)
    assert random_effects(values, variances) == pytest.approx([theirs.mean_effect_re, *wider])


def test_rileys_minimum_is_pmsampsizes():
    """Each of the three criteria decides one of these."""
    assert [riley_minimum(*each) for each in ((24, 0.174, 0.288), (20, 0.1, 0.07), (1, 0.5, 0.2))] == [662, 2471, 385]


def test_standardised_differences_are_tableones():
    first, second = (Profile.of(pd.Series(list(each))) for each in ("x" * 50 + "y" * 30 + "z" * 20, "xyzz" * 15))
    assert first.difference(second) == pytest.approx(0.697, abs=5e-4)
    first, second = (Profile.of(pd.Series(each)) for each in (np.arange(100.0), np.arange(60.0) * 2 + 5))
    assert first.difference(second) == pytest.approx(0.452, abs=5e-4)


@given(st.lists(st.tuples(st.booleans(), st.floats(0, 1)), min_size=2, max_size=60), st.integers(50, 99))
def test_a_saved_threshold_has_four_decimals_and_keeps_its_aim_on_its_own_patients(cases, aim):
    positive, probability = map(np.array, zip(*cases, (True, 0.5), (False, 0.5), strict=True))
    found = Thresholds.fit(positive, probability, np.ones(len(positive)))
    sensitive, specific = found.sensitivity[aim], found.specificity[aim]
    assert (probability[positive] >= sensitive).mean() >= aim / 100 <= (probability[~positive] < specific).mean()
    assert (sensitive, specific) == (float(f"{sensitive:.4f}"), float(f"{specific:.4f}"))


def test_another_models_probability_loses_nothing_by_becoming_a_risk():
    pooled, _ = predicted(4000, 0)
    given, positive = pooled.probabilities[:, 1], pooled.labels == 1
    for scores in (given, 100 * given, logit(given)):
        risks = as_risk(scores[:3000], positive[:3000], np.ones(3000), scores[3000:])
        assert metrics.log_loss(positive[3000:], risks) < metrics.log_loss(positive[3000:], given[3000:]) + 0.003


@pytest.mark.parametrize("levels", [2, 12, 40, 10_000])
def test_strangers_are_not_taken_for_training_patients_however_coarse_the_table(levels):
    table = pd.DataFrame(np.random.default_rng(0).integers(levels, size=(2000, 3)).astype(float), columns=list("abc"))
    known = familiar_rows(table[:1000], np.arange(1000))
    assert not familiar_among(known, table[1000:]).any()
    assert familiar_among(known, table[900:1400])[:100].all() == (levels >= 40)


@pytest.mark.parametrize(
    "change", [lambda table: table.round(1), lambda table: table.assign(a=np.nan, b=2 * table["b"])]
)
def test_training_patients_are_known_in_a_second_export(change):
    table = pd.DataFrame(np.random.default_rng(0).normal(50, 10, (2000, 20)), columns=list("abcdefghijklmnopqrst"))
    found = familiar_among(familiar_rows(table[:1000], np.arange(1000)), change(table[700:]))
    assert found[:300].mean() > 0.98 and found[300:].mean() < 0.01
