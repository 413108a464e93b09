"""What the models make of awkward values, in training and at prediction."""

import pandas as pd
import pytest
from wards import APPROACHES, patients, trained

from cxrfusion import InputError, predict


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
    paper = trained(tmp_path / "paper", patients(300, 0), approaches=["logistic"], impute={"replace_outliers": True})
    assert score(copies(ldh=[300, 1300]), project=paper)["note"].tolist() == ["", "replaced as an outlier: ldh '1300'"]


@pytest.mark.parametrize("approach", APPROACHES)
@pytest.mark.parametrize(("column", "tick"), [("diabetes", "Y"), ("culture", "positive"), ("smoker", "1")])
def test_a_blank_among_ticks_means_no(score, approach, column, tick):
    table = patients(200, 1)
    blank, ticked, written = (score(table.assign(**{column: each}), approach)["p_died"] for each in ("", tick, "NA"))
    assert (ticked - blank).mean() > 0.03 and written.equals(blank)


@pytest.mark.parametrize(("column", "no"), [("culture", "negative"), ("smoker", "0")])
def test_a_no_that_training_never_saw_among_ticks_is_the_blank(score, column, no):
    table = patients(40, 1)
    pd.testing.assert_frame_equal(score(table.replace({column: {"": no}})), score(table))


@pytest.mark.parametrize("approach", APPROACHES)
def test_a_header_in_another_case_changes_nothing(score, approach):
    table = patients(30, 1)
    other = table.rename(columns={"spo2": "SpO2", "sex": " SEX", "smoker": "Smoker"})
    pd.testing.assert_frame_equal(score(other, approach), score(table, approach))


@pytest.mark.parametrize("approach", APPROACHES)
def test_each_rows_note_names_what_was_not_used(score, approach):
    table = copies(sex=["M", "Male", "F", "F", ""], spo2=["93", "93", "78 (RA)", "not done", "NA"])
    assert score(table, approach)["note"].tolist() == [
        "",
        "not used: sex 'Male'",
        "not used: spo2 '78 (RA)'",
        "not used: spo2 'not done'",
        "",
    ]


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        ("sex", lambda cells: cells.map({"M": "Male", "F": "Female"}), "cannot use.*Write one of 'f', 'm'"),
        ("culture", lambda cells: cells.replace("positive", "POS"), "cannot use, such as 'POS'"),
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
