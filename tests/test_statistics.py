"""Scores and tests against published values, other libraries and simulation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics

from cxrfusion.evaluation.bootstrap import interval, replicates
from cxrfusion.evaluation.characteristics import characteristics, cramers_v
from cxrfusion.evaluation.metrics import binary_scores, scores
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.reliability import THRESHOLDS, brier, net_benefit, slope_and_intercept
from cxrfusion.evaluation.results import ClassScores
from cxrfusion.models.conformal import Conformal
from cxrfusion.models.thresholds import threshold_for


def pooled(labels, given):
    return Pooled.once(np.arange(len(labels)), labels, given.argmax(1), given, given.mean(axis=0))


def their_scores(labels, called, given, weights=None):
    return {
        "accuracy": metrics.accuracy_score(labels, called, sample_weight=weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, called, sample_weight=weights),
        "macro_f1": metrics.f1_score(labels, called, average="macro", sample_weight=weights),
        "mcc": metrics.matthews_corrcoef(labels, called, sample_weight=weights),
        "auroc": metrics.roc_auc_score(labels, given, multi_class="ovr", sample_weight=weights),
        "log_loss": metrics.log_loss(labels, given, sample_weight=weights),
    }


@pytest.fixture
def three_classes():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 200)
    tied = rng.integers(1, 5, (200, 3)) + 2 * np.eye(3)[labels]
    return labels, tied / tied.sum(1, keepdims=True)


def test_the_risk_papers_published_values():
    positive, called = (np.repeat(each, [196, 55, 33, 69]) > 0 for each in ([0, 0, 1, 1], [0, 1, 0, 1]))
    published = {
        "accuracy": 0.750708,
        "f1": 0.610619,
        "mcc": 0.434264,
        "precision": 0.556452,
        "specificity": 0.780876,
        "sensitivity": 0.676471,
    }
    assert binary_scores(positive, called) == pytest.approx(published, abs=5e-7)


def test_scores_are_scikit_learns(three_classes):
    labels, given = three_classes
    expected = their_scores(labels, given.argmax(1), given)
    found = scores(labels, given.argmax(1), given)
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert brier(pooled(labels, given))["brier"] == pytest.approx(metrics.brier_score_loss(labels, given))


def test_the_summary_can_be_had_again_from_the_predictions(finished):
    table = finished.predictions("hierarchical")
    given = table[sorted(table.filter(like="p_"))]
    expected = their_scores(table["label"], table["predicted"], given)
    assert finished.metrics("summary")["hierarchical"] == pytest.approx(expected | {"simulated": True}, abs=1e-5)


def test_pairwise_scores_can_be_had_again_from_the_predictions(finished):
    table, found = finished.predictions("stack"), finished.metrics("pairwise")["stack"]
    for first, second in (("normal", "covid19"), ("bacterial", "influenza")):
        pair = table[table["label"].isin([first, second])]
        # With two folds, each model knew just the other fold's cases.
        known = pd.crosstab(1 - table["fold"], table["label"]).loc[pair["fold"]].set_index(pair.index)
        odds = pair[f"p_{second}"] / pair[f"p_{first}"] * known[first] / known[second]
        positive = pair["label"] == second
        expected = {
            "accuracy": metrics.accuracy_score(positive, odds > 1),
            "auroc": metrics.roc_auc_score(positive, odds),
        }
        assert found[f"{first} / {second}"] == pytest.approx(expected, abs=1e-5)
    assert len(found) == 7 * 6 / 2


@pytest.mark.parametrize(
    ("factor", "level", "rows"),
    [
        ("site", "south", "hospital == 'south'"),
        ("sex", "f", "sex in ['F', 'f']"),
        ("age", "40 to 64", "40 <= age < 65"),
    ],
)
def test_a_subgroups_scores_can_be_had_again_from_the_export(finished, factor, level, rows):
    chosen = pd.read_csv(finished.root / "data/raw/demo/clinical.csv").query(rows)["patient_id"]
    table = finished.predictions("stack").loc[lambda each: each["patient"].isin(chosen)]
    found = finished.metrics("subgroups")["out_of_fold"]["stack"][factor][level]
    areas = [metrics.roc_auc_score(table["label"] == leaf, table[f"p_{leaf}"]) for leaf in set(table["label"])]
    expected = {
        "patients": table["patient"].str.removesuffix("b").nunique(),
        "classes_present": len(areas),
        "auroc": np.mean(areas),
        "balanced_accuracy": (table["label"] == table["predicted"]).groupby(table["label"]).mean().mean(),
        "log_loss": -np.mean([np.log(row[f"p_{row['label']}"]) for _, row in table.iterrows()]),
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-5)
    assert found["low"] < found["auroc"] < found["high"]


def test_an_undefined_score_says_why():
    found = ClassScores.of(binary_scores(np.array([True, False]), np.array([False, False])), patients=1, auroc=1)
    assert np.isnan(found.precision) and found.undefined["precision"] == "the class was never called"


def test_a_replicate_is_the_score_of_whole_resampled_groups(three_classes):
    labels, given = three_classes
    groups = np.arange(200) // 4
    weights = np.bincount(np.random.default_rng(5).integers(50, size=50), minlength=50)[groups]
    found = {name: values[0] for name, values in replicates(pooled(labels, given), groups, 1, 5).items()}
    assert found == pytest.approx(their_scores(labels, given.argmax(1), given, weights))


def patients_with_films(rng, count):
    """One to six films each, much alike. The true AUROC is that of two unit normals one apart."""
    groups = np.repeat(np.arange(count), rng.integers(1, 7, count))
    labels = (rng.random(count) < 0.4).astype(int)[groups]
    p = expit(
        labels + np.sqrt(0.8) * rng.normal(size=count)[groups] + np.sqrt(0.2) * rng.normal(size=len(groups)) - 0.9
    )
    return labels, np.column_stack([1 - p, p]), groups


def covering_share(simulations, by_patient):
    rng, true, covered = np.random.default_rng(0), stats.norm.cdf(0.5**0.5), []
    for seed in range(simulations):
        labels, given, groups = patients_with_films(rng, 120)
        units = groups if by_patient else np.arange(len(groups))
        found = interval(replicates(pooled(labels, given), units, 500, seed)["auroc"])
        covered.append(found["low"] <= true <= found["high"])
    return np.mean(covered)


@pytest.mark.slow
def test_intervals_cover_about_95_percent_with_repeated_films_and_would_not_by_film():
    assert 0.92 <= covering_share(700, by_patient=True) <= 0.97
    assert covering_share(60, by_patient=False) < 0.85


def test_conformal_sets_cover_each_class_with_repeated_films():
    rng, covered = np.random.default_rng(0), []
    for _ in range(100):
        labels, given, groups = patients_with_films(rng, 300)
        known = groups < 200
        sets = Conformal.fit(given[known], labels[known], groups[known]).sets(given[~known], 0.9)
        covered.append([sets[labels[~known] == leaf, leaf].mean() for leaf in (0, 1)])
    assert np.mean(covered, axis=0) == pytest.approx(0.9, abs=0.015)


def test_a_leaf_with_too_few_patients_is_always_in_the_set():
    labels = np.repeat([0, 1], 40)
    conformal = Conformal.fit(np.eye(2)[labels], labels, np.r_[0:40, np.arange(40) // 5 + 40])
    assert conformal.sets(np.eye(2), 0.9).tolist() == [[True, True], [False, True]]


def test_slope_and_intercept_are_statsmodels():
    labels, given, _ = patients_with_films(np.random.default_rng(1), 200)
    odds, family = logit(given[:, 1]), sm.families.Binomial()
    expected = {
        "slope": sm.GLM(labels, sm.add_constant(odds), family).fit().params[1],
        "intercept": sm.GLM(labels, np.ones(len(odds)), family, offset=odds).fit().params[0],
    }
    assert slope_and_intercept(labels == 1, given[:, 1], np.ones(len(labels))) == pytest.approx(expected, abs=1e-4)


def test_net_benefit_and_a_threshold_as_worked_by_hand():
    found = net_benefit(np.array([True, True, False, False]), np.array([0.9, 0.1, 0.5, 0.1]))
    assert found[THRESHOLDS == 0.2] == pytest.approx(1 / 4 - 1 / 4 * 0.25)
    assert threshold_for(np.arange(1, 20) / 20, 0.9) == 0.9 and threshold_for(np.arange(5.0), 0.9) == 4


def test_table_4_picks_each_columns_test_and_hides_rare_values():
    rng = np.random.default_rng(0)
    focus = np.arange(120) < 50
    table = pd.DataFrame(
        {
            "age": rng.normal(50 + 5 * focus, 10),
            "mews": rng.integers(0, 4, 120).astype(str),
            "sex": rng.choice(["f", "m"], 120),
            "ferritin": rng.lognormal(6.5 + focus / 2, 1),
            "country": ["tuvalu"] + ["sa"] * 119,
        }
    )
    found = characteristics(table, {"covid19": focus, "others": ~focus}, "title")
    p = found.dropna(subset="p").set_index("characteristic")["p"]
    assert p["age"] == pytest.approx(sm.stats.ttest_ind(table["age"][focus], table["age"][~focus])[1], rel=0.01)
    assert p["mews"] == pytest.approx(
        stats.mannwhitneyu(*(table["mews"][each].astype(int) for each in (focus, ~focus)), use_continuity=False).pvalue,
        rel=0.01,
    )
    assert p["sex"] == pytest.approx(stats.chi2_contingency(pd.crosstab(table["sex"], focus)).pvalue, rel=0.01)
    ferritin, row = table["ferritin"], found.set_index("characteristic").loc["ferritin"]
    assert p["ferritin"] == pytest.approx(stats.mannwhitneyu(ferritin[focus], ferritin[~focus]).pvalue, rel=0.01)
    assert row["overall"] == "{:,.0f} [{:,.0f} to {:,.0f}]".format(*ferritin.quantile([0.5, 0.25, 0.75]))
    assert "tuvalu" not in found.to_csv()
    assert cramers_v(table.assign(twin=table["mews"])).loc["mews", "twin"] == pytest.approx(1)
