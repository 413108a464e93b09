import numpy as np
import pandas as pd
import pytest
from exports import made_cases
from projects import DEFAULTS, SHARED, Project, needs_shared
from scipy import stats

from cxrfusion.evaluation.audit import ADVICE, Auditor, lower_bound, warning
from cxrfusion.evaluation.metrics import auroc


def flagged(project):
    return [
        name
        for name, check in project.run(last="audit", skip=("plan", "split", "explore", "impute"))
        .metrics("audit")
        .items()
        if check["flagged"]
    ]


@pytest.mark.slow
@pytest.mark.parametrize("shortcut", ADVICE)
def test_a_planted_shortcut_raises_its_own_flag(tmp_path, shortcut):
    # A test that only one class has gives that class away, so its column is named too.
    expected = {"missingness": ["missingness", "single_feature"]}.get(shortcut, [shortcut])
    assert flagged(Project.new(tmp_path, simulate={"shortcut": shortcut})) == expected


@pytest.mark.slow
@needs_shared
def test_the_pooled_cohort_is_flagged_for_site_and_background(tmp_path):
    project = Project.new(tmp_path, cohort="pooled", ingest={"max_side": 128})
    (tmp_path / "data/raw").mkdir(parents=True)
    (tmp_path / "data/raw/pooled").symlink_to(SHARED / "pooled")
    assert {"site", "background"} <= set(flagged(project))


@pytest.mark.slow
def test_neither_noise_nor_a_good_predictor_is_a_giveaway():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [150, 147, 3])
    table = pd.DataFrame(rng.normal(size=(300, 200))).add_prefix("noise")
    table["good"], table["lucky"] = rng.normal(1.7 * (labels == 1)), rng.normal(9 * (labels == 2))
    auditor = Auditor(made_cases(labels), DEFAULTS.audit, 0)
    assert auroc(labels == 1, table["good"]) > 0.85 and not auditor.single_feature(table).flagged
    table["days in intensive care"] = np.where(labels == 1, rng.random(300), np.nan)
    assert auditor.single_feature(table).columns_flagged == ["days in intensive care"]


def test_the_lower_bound_holds_at_its_stated_rate():
    rng, positive, true = np.random.default_rng(0), np.arange(100) < 20, stats.norm.cdf(1.2 / 2**0.5)
    above = [lower_bound(float(auroc(positive, rng.normal(1.2 * positive))), 20, 80, 0.05) > true for _ in range(600)]
    assert 0.015 < np.mean(above) < 0.07


@pytest.mark.parametrize(("events", "patients"), [(20, 100), (8, 60)])
def test_a_perfect_giveaway_is_named_in_a_small_cohort(events, patients):
    rng, labels = np.random.default_rng(0), (np.arange(patients) < events).astype(int)
    table = pd.DataFrame(rng.normal(size=(patients, 40))).add_prefix("noise").assign(stay=labels + rng.random(patients))
    assert Auditor(made_cases(labels), DEFAULTS.audit, 0).single_feature(table).columns_flagged == ["stay"]


@pytest.mark.parametrize(("usual", "telltale"), [(["f", "m"], None), (["f", "m"], "palliative"), (range(99), np.nan)])
def test_a_giveaway_that_affects_few_patients_is_named(usual, telltale):
    rng, labels = np.random.default_rng(0), (np.arange(800) < 120).astype(int)
    table = pd.DataFrame(rng.normal(size=(800, 40))).add_prefix("noise")
    table["risky"] = np.where(rng.random(800) < 0.03 + 0.3 * labels, "y", "n")
    table["late"] = pd.Series(rng.choice(usual, 800)).mask(table.index.isin([*range(21), 798, 799]), telltale)
    found = Auditor(made_cases(labels), DEFAULTS.audit, 0).single_feature(table)
    assert found.columns_flagged == ["late"] and "Of the 23 patients whose 'late' is" in warning(
        "single_feature", found
    )


def test_none_is_a_value_and_not_a_hole():
    labels = (np.arange(2000) < 300).astype(int)
    cells = pd.Series(np.resize(["mask", "cannula"], 2000), dtype=object)
    some = cells.index.isin([*range(80), *range(1980, 2000)])
    auditor = Auditor(made_cases(labels), DEFAULTS.audit, 0)
    for entry, flagged in (("none", False), ("na", True), (None, True)):
        assert auditor.single_feature(cells.mask(some, entry).to_frame("oxygen")).flagged == flagged


@pytest.mark.parametrize(("usual", "words"), [(0, "is not '0', 70 are"), (np.nan, "is not blank, 70 are")])
def test_a_number_that_only_the_dead_have_is_named(usual, words):
    labels = (np.arange(800) < 160).astype(int)
    table = pd.DataFrame({"days": np.where(np.arange(800) < 70, 1.0 + np.arange(800), usual)})
    assert words in warning("single_feature", Auditor(made_cases(labels), DEFAULTS.audit, 0).single_feature(table))


def test_a_test_that_is_ordered_on_suspicion_is_audited_and_a_tick_is_not():
    labels = (np.arange(600) < 150).astype(int)
    ordered = np.resize([True, True, True, False], 600) & (labels == 1)
    auditor = Auditor(made_cases(labels), DEFAULTS.audit, 0)
    for results, flagged in ((["positive"] * 3 + ["negative"] * 2, True), (["y"] * 40 + ["n"], False)):
        table = pd.DataFrame({"pcr": np.where(ordered, np.resize(results, 600), None)})
        assert auditor.missingness(table).flagged == flagged
