"""What the models make of awkward values, in training and at prediction. The cohort is a table of invented patients."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from projects import Project
from scipy.special import expit

from cxrfusion import InputError, predict
from cxrfusion.cli import main

APPROACHES = ["logistic", "risk", "stack"]
DESCRIPTION = """
table: table.csv
patient: id
features: {numeric: [ldh, spo2, weight, smoker, troponin], categorical: [sex, diabetes, culture]}
targets: {death: {column: died, classes: {survived: [N], died: [Y]}}}
"""


def patients(count, seed):
    rng = np.random.default_rng(seed)
    ldh, spo2, ticked = (
        rng.lognormal(5.7, 0.5, count).round(),
        rng.normal(93, 3, count).round(),
        rng.random((3, count)) < 0.3,
    )
    died = rng.random(count) < expit(2.5 * np.log(ldh / 450) + (93 - spo2) / 4 + 1.5 * ticked.sum(axis=0) - 1.5)
    return pd.DataFrame(
        {
            "id": [f"P{seed}-{number}" for number in range(count)],
            "ldh": ldh,
            "spo2": spo2,
            "weight": rng.normal(75, 12, count).round(),
            "troponin": np.where(rng.random(count) < 0.8, "not done", rng.integers(1, 99, count).astype(str)),
            "sex": rng.choice(["M", "F"], count),
            "diabetes": np.where(ticked[0], "Y", np.where(rng.random(count) < 0.02, "N", "")),
            "culture": np.where(ticked[1], "positive", ""),
            "smoker": np.where(ticked[2], "1", ""),
            "died": np.where(died, "Y", "N"),
        }
    )


def trained(root, table, **changes):
    project = Project.new(root, cohort="ward", **{"approaches": APPROACHES} | changes)
    (root / "cohorts/ward.yaml").write_text(DESCRIPTION)
    (root / "data/raw/ward").mkdir(parents=True)
    table.to_csv(root / "data/raw/ward/table.csv", index=False)
    return project.run(skip=("simulate",))


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("ward"), patients(900, 0))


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


def test_table_1_counts_ticks_among_all_the_patients(ward):
    table = pd.read_csv(ward.root / "metrics/characteristics.csv", dtype=str).set_index(["characteristic", "level"])
    for column, level, count in (("diabetes", "y", "Y"), ("culture", "positive", "positive"), ("smoker", "1", "1")):
        count = (patients(900, 0)[column] == count).sum()
        assert table["overall"][column, level] == f"{count} ({count / 900:.1%})"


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


def command(ward, table, out):
    main(["predict", str(ward.root / "data/models/stack"), "--table", str(table), "--out", str(out)])


def test_the_summary_names_the_model_and_counts_the_rows_that_the_scores_leave_out(ward, tmp_path, capsys):
    table = patients(100, 1)
    table.assign(died=table["died"].where(table.index < 30, "")).to_csv(tmp_path / "new.csv", index=False)
    command(ward, tmp_path / "new.csv", tmp_path / "out.csv")
    printed = capsys.readouterr().out
    assert "cohort 'ward', target 'death'" in printed and "on 30 labelled cases" in printed
    assert "leave out 70 of the 100 rows:\n      70  no label" in printed


def test_out_replaces_only_an_earlier_prediction(ward, tmp_path):
    patients(20, 1).to_csv(tmp_path / "new.csv", index=False)
    training = ward.root / "data/raw/ward/table.csv"
    (tmp_path / "own.metrics.json").write_text(json.dumps({"mine": 1}))
    before = training.read_bytes()
    for out in (training, tmp_path / "own.csv", ward.root / "data/predictions/stack.csv", tmp_path):
        with pytest.raises(SystemExit, match="no earlier prediction"):
            command(ward, tmp_path / "new.csv", out)
    assert training.read_bytes() == before
    for _ in range(2):
        command(ward, tmp_path / "new.csv", tmp_path / "out.csv")


def test_git_never_takes_the_predictions(ward, tmp_path):
    def git(*words):
        return subprocess.run(["git", *words], cwd=tmp_path / "repository", capture_output=True, text=True).stdout

    (tmp_path / "repository").mkdir()
    patients(20, 1).drop(columns="died").to_csv(tmp_path / "new.csv", index=False)
    git("init")
    command(ward, tmp_path / "new.csv", tmp_path / "repository/to send/ward [2].csv")
    assert git("status", "--porcelain") == "" and (tmp_path / "repository/to send/ward [2].csv").exists()
    (tmp_path / "repository/.gitignore").write_text("!*.csv\n")
    with pytest.raises(SystemExit, match="git would take"):
        command(ward, tmp_path / "new.csv", tmp_path / "repository/other.csv")


def test_the_methods_describe_only_what_ran(ward, tmp_path):
    def methods(project):
        return (project.root / "data/report/index.html").read_text().partition("<h2>Methods")[2].partition("<h2>")[0]

    alone = methods(trained(tmp_path, patients(200, 0), approaches=["stack"], split={"holdout": 0.3}))
    for words in ("set aside", "temperature", "compared", "Holm", "imputed", "widened", "out-of-fold"):
        assert words in methods(ward) and words not in alone
    for words in ("film", "early stopping", "interquartile", "ctgan", "timm", "t-test"):
        assert words not in methods(ward)
