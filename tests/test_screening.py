"""What the models make of awkward values, in training and at prediction."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import yaml
from projects import undrawn
from wards import APPROACHES, DESCRIPTION, patients, trained

from cxrfusion import InputError, Study, predict
from cxrfusion.models.novelty import column_ranges, is_rescaled


@pytest.fixture
def score(ward, tmp_path):
    def scored(table, approach="logistic", project=ward, **options):
        table.to_csv(tmp_path / "new.csv", index=False)
        return predict(project.root / "data/models" / approach, tmp_path / "new.csv", **options).rows

    return scored


def copies(**columns):
    """One patient, with a row for each of these values."""
    count = len(next(iter(columns.values())))
    first = patients(1, 1).assign(spo2=93, diabetes="", culture="", smoker="", troponin="")
    return first.iloc[[0] * count].assign(id=range(count), **columns)


def test_the_sickest_values_count_unless_the_paper_is_followed_and_then_a_note_says_so(score, tmp_path):
    rows = score(copies(ldh=[300, 900, 1300, 3000]))
    assert rows["p_died"].is_monotonic_increasing and not rows["note"].str.contains("replaced").any()
    paper = trained(
        tmp_path / "paper", patients(300, 0), "train", approaches=["logistic"], impute={"replace_outliers": True}
    )
    assert score(copies(ldh=[300, 1300]), project=paper)["note"].tolist() == ["", "replaced as an outlier: ldh '1300'"]


@pytest.mark.parametrize("approach", APPROACHES)
@pytest.mark.parametrize(("column", "tick"), [("diabetes", "Y"), ("culture", "positive"), ("smoker", "1")])
def test_a_blank_among_ticks_means_no(score, approach, column, tick):
    table = patients(200, 1)
    blank, ticked, written = (score(table.assign(**{column: each}), approach)["p_died"] for each in ("", tick, "NA"))
    assert (ticked - blank).mean() > 0.03 and written.equals(blank)


@pytest.mark.parametrize(
    "words",
    [{"culture": {"": "negative", "positive": "POS"}}, {"smoker": {"": "0"}}, {"diabetes": {"": "N", "Y": "Yes"}}],
)
def test_other_words_for_yes_and_no_among_ticks_change_nothing(score, words):
    table = patients(40, 1)
    pd.testing.assert_frame_equal(score(table.replace(words)), score(table))


def test_stack_takes_a_row_without_a_tick_or_a_sparse_lab_for_the_healthiest(tmp_path):
    table = patients(600, 0).assign(ldh="", spo2="", weight="", sex="")
    table.loc[0, ["ldh", "spo2", "weight", "sex"]] = "300", "95", "70", "F"
    risk = trained(tmp_path, table, "train", approaches=["stack"]).predictions("stack").set_index("patient")["p_died"]
    blank = table.query("diabetes == culture == smoker == '' and troponin == 'not done'")
    assert risk[blank["id"]].mean() == pytest.approx((blank["died"] == "Y").mean(), abs=0.06)


def test_a_column_of_ones_and_blanks_has_its_importance(ward):
    assert ward.metrics("explanations")["logistic"]["log_loss_rise_by_column"]["smoker"] > 0.01


def test_a_skewed_lab_in_a_tenfold_unit_is_seen_and_one_in_its_own_is_not():
    rng = np.random.default_rng(0)
    training = pd.DataFrame({"dimer": rng.lognormal(6, 1.6, 500)})
    seen = partial(is_rescaled, quantiles=column_ranges(training)["dimer"], centre=training["dimer"].median())
    assert all(seen(pd.Series(factor * rng.lognormal(6, 1.6, 300))) for factor in (10, 0.1))
    assert not any(seen(pd.Series(1.5 * rng.lognormal(6, 1.6, 20))) for _ in range(100))


@pytest.mark.parametrize("approach", APPROACHES)
def test_a_header_in_another_case_changes_nothing(score, approach):
    table = patients(30, 1)
    other = table.rename(columns={"spo2": "SpO2", "sex": " SEX", "smoker": "Smoker"})
    pd.testing.assert_frame_equal(score(other, approach), score(table, approach))


@pytest.mark.parametrize("approach", APPROACHES)
def test_each_rows_note_names_what_was_not_used(score, approach):
    table = copies(sex=["Male", "Herr", "F", "F", ""], spo2=["93", "93", "78 (RA)", "not done", "NA"])
    assert score(table, approach)["note"].tolist() == [
        "",
        "" if approach == "clinical" else "not used: sex 'Herr'",  # its equation has no sex
        "not used: spo2 '78 (RA)'",
        "not used: spo2 'not done'",
        "",
    ]


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        ("sex", lambda cells: cells.map({"M": "Herr", "F": "Frau"}), "cannot use.*Write one of 'f', 'm'"),
        ("culture", lambda cells: cells.replace("positive", "growth"), "cannot use, such as 'growth'"),
        ("sex", lambda cells: "None", "cannot use"),
        ("spo2", lambda cells: "not done", "cannot use, such as 'not done' on line 2"),
        ("spo2", lambda cells: cells.astype(str) + " (RA)", "cannot use"),
        ("spo2", lambda cells: cells / 100, "another unit"),
        ("weight", lambda cells: cells * 2.2, "another unit"),
        ("ldh", lambda cells: cells / 60, "another unit"),
    ],
)
def test_a_column_that_is_mostly_unusable_stops_ten_rows_but_not_nine(score, column, change, message):
    table = patients(60, 1)
    table[column] = change(table[column])
    with pytest.raises(InputError, match=f"column '{column}'.*{message}"):
        score(table)
    assert score(table.head(9))["predicted"].notna().all()


def test_blanks_sicker_patients_and_the_training_cohorts_own_habits_stop_nothing(score):
    table = patients(60, 1)
    sicker = table.assign(ldh=table["ldh"] * 2.5, spo2=table["spo2"] - 10, weight="", sex="")
    assert score(sicker)["predicted"].notna().all() and (table["troponin"] == "not done").mean() > 0.7
    assert score(table.assign(weight=table["weight"] * 2.2), same_units=["Weight"])["predicted"].notna().all()


@pytest.mark.parametrize("approach", APPROACHES)
def test_new_patients_are_read_as_the_training_cohort_would_be(score, approach):
    table = patients(30, 1)
    other = table.assign(sex=table["sex"].map({"M": "male", "F": "Female"}), ldh=table["ldh"].astype(str) + " H")
    pd.testing.assert_frame_equal(score(other, approach), score(table, approach))
    coded, blank = (score(copies(spo2=[each]), approach) for each in ("-999", ""))
    assert coded["p_died"].equals(blank["p_died"]) and coded["note"][0] == "not used: spo2 '-999'"


def test_a_model_keeps_its_units_codes_and_words(tmp_path):
    table = patients(200, 0)
    keys = {"missing": {"ldh": [1]}, "values": {"spo2": {"normal": 97}}}
    cohort = yaml.safe_load(DESCRIPTION) | keys | {"table": table.assign(weight=table["weight"].astype(str) + " kg")}
    with undrawn():
        model = Study(tmp_path).run(cohort, ["logistic"], split={"folds": 2}, impute={"trees": 5}).model("logistic")
    written, plain = copies(weight=["80000 g"], ldh=1, spo2="Normal"), copies(weight=[80], ldh="", spo2=97)
    pd.testing.assert_frame_equal(model.predict(written), model.predict(plain))
    assert "not used: ldh '3 lb'" in model.predict(copies(ldh=["3 lb"]))["note"].iloc[0]
