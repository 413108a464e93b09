"""A saved model on another hospital's cohort."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from projects import ROOT, contents, undrawn
from sklearn.metrics import roc_auc_score
from wards import DESCRIPTION, patients, trained

import cxrfusion
from cxrfusion import InputError, Study
from cxrfusion.cli import main

pytestmark = pytest.mark.slow
THEIRS = """
table: export.csv
patient: MRN
rename: {LDH_UL: ldh, Sats: spo2}
values: {sex: {"1": M, "2": F}}
scores: [news]
targets: {outcome: {column: status, classes: {died: [deceased], survived: [home]}}}
"""


def as_theirs(table):
    table = table.assign(
        status=table["died"].map({"Y": "Deceased", "N": "Home"}), sex=table["sex"].map({"M": 1, "F": 2})
    )
    return table.drop(columns="died").rename(columns={"id": "MRN", "ldh": "LDH_UL", "spo2": "Sats"})


def cohort(root, name, table, description=THEIRS):
    for path, text in (
        (f"cohorts/{name}.yaml", description),
        (f"data/raw/{name}/export.csv", as_theirs(table).to_csv(index=False)),
    ):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def validated(root, model, name, **options):
    with undrawn():
        return Study(root).validate(model, name, **options)


def thinned(table):
    """With two in three of those who died taken out."""
    return table[(table["died"] == "N") | (table.index % 3 == 0)]


def test_the_command_scores_a_cohort_with_its_own_names_as_predict_does(ward, tmp_path, monkeypatch, capsys):
    table, model = patients(500, 1).assign(weight=lambda own: own["weight"] + 12), ward.root / "data/models/stack"
    cohort(tmp_path, "other", table.assign(died=table["died"].mask(table.index < 5)))
    monkeypatch.chdir(tmp_path)
    main(["validate", str(model), "other"])
    folder = tmp_path / "data/validation/other"
    found, rows = json.loads((folder / "metrics.json").read_text()), pd.read_csv(folder / "predictions.csv")
    assert rows["patient"].tolist() == table["id"].tolist() and rows["note"][0].startswith(
        "not in the scores: no label"
    )
    rows = rows.dropna(subset="label")
    died, given = rows["label"] == "died", rows["p_died"]
    assert found["auroc"]["value"] == pytest.approx(roc_auc_score(died, given), abs=1e-5)
    assert found["observed_over_expected"]["value"] == pytest.approx(died.sum() / given.sum(), abs=1e-5)
    assert all(found[key]["low"] < 1 < found[key]["high"] for key in ("calibration_slope", "observed_over_expected"))
    saved, point = (
        ward.metrics("classes")["stack"]["died"]["operating_points"][1],
        found["classes"]["died"]["operating_points"][1],
    )
    assert (
        point["threshold"] == saved["threshold"]
        and point["true_positives"] == (given[died] >= saved["threshold"]).sum()
    )
    assert found["differences"]["weight"] == pytest.approx(1, abs=0.15) and found["differences"]["sex"] < 0.2
    assert set(found["subgroups"]["sex"]) == {"f", "m"} and found["added_value"]["news"]["low"] > 0
    assert "5 of the 500 rows: no label (5)" in capsys.readouterr().out and (folder / "manuscript.docx").exists()

    same = cxrfusion.predict(model, table[5:]).scores["validation"]
    for key in ("auroc", "calibration_slope", "observed_over_expected"):
        assert same[key] == pytest.approx(found[key], rel=1e-5)


@pytest.mark.parametrize("approach", ["stack", "clinical"])
def test_a_change_of_prevalence_shows_and_is_mended_by_recalibration(ward, tmp_path, approach):
    for seed, name in enumerate(("first", "second"), 1):
        cohort(tmp_path, name, thinned(patients(1500, seed)))
    model, better = ward.root / "data/models" / approach, tmp_path / "better"
    before, found = contents(model), validated(tmp_path, model, "first", recalibrate=better)
    assert (
        found.metrics["observed_over_expected"]["high"] < 0.7
        and "too high" in found.verdict
        and contents(model) == before
    )
    assert found.metrics["recalibrated"]["log_loss"]["value"] < found.metrics["scores"]["log_loss"]["value"] - 0.03
    after = validated(tmp_path, better, "second")
    ratio, point = after.metrics["observed_over_expected"], after.metrics["classes"]["died"]["operating_points"][0]
    assert ratio["value"] == pytest.approx(1, abs=0.15) and "recalibrated to 'first'" in after.verdict
    assert point["sensitivity"]["value"] == pytest.approx(0.9, abs=0.07)
    with pytest.raises(InputError, match="no labelled patient who is new"):
        validated(tmp_path, better, "first")


@pytest.mark.parametrize("approach", ["stack", "clinical"])
def test_training_patients_are_left_out_under_any_id(ward, tmp_path, approach):
    table = pd.concat([patients(900, 0)[:200], patients(200, 1)]).assign(id=np.arange(400))
    cohort(tmp_path, "mixed", table)
    found = validated(tmp_path, ward.root / "data/models" / approach, "mixed")
    assert found.rows["label"][:200].isna().all() and found.rows["label"][200:].count() == 200


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace("died:", "dead:"), "has the classes survived, died, but this one has dead"),
        (lambda text: text.replace("column: status", "column: state"), "no labels in the column"),
        (lambda text: text.replace("LDH_UL: ldh, ", ""), "lacks 1 column.*ldh"),
        (lambda text: text + "site: hospital", "no column 'hospital'"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(ward, tmp_path, change, message):
    cohort(tmp_path, "other", patients(50, 1), change(THEIRS))
    with pytest.raises(InputError, match=message):
        validated(tmp_path, ward.root / "data/models/stack", "other")
    assert not (tmp_path / "data/validation").exists()


@pytest.mark.parametrize(
    ("folder", "message"), [("model", "of its own"), ("cohorts", "there already"), ("new", "fewer than 10")]
)
def test_a_recalibration_replaces_nothing_of_hers_and_needs_events(ward, tmp_path, folder, message):
    model = shutil.copytree(ward.root / "data/models/stack", tmp_path / "model")
    cohort(tmp_path, "few", patients(14, 1))
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        validated(tmp_path, model, "few", recalibrate=tmp_path / folder)
    assert contents(tmp_path) == before


def test_a_cohort_without_events_has_no_auroc_and_says_why(ward, tmp_path):
    cohort(tmp_path, "well", patients(60, 1).query("died == 'N'"))
    found = validated(tmp_path, ward.root / "data/models/stack", "well").metrics
    assert found["auroc"]["value"] is None and "one class" in found["undefined"]
    assert found["observed_over_expected"]["value"] == 0 < found["observed_over_expected"]["high"] < 1


def test_an_external_site_gets_what_validate_gives_it(tmp_path):
    table = patients(700, 0).assign(site=np.repeat(["here", "there"], [450, 250]))
    project = trained(tmp_path, table, "plan", approaches=["stack", "clinical"], split={"external": ["there"]})
    (tmp_path / "cohorts/ward.yaml").write_text(DESCRIPTION + "site: site\n")
    project.fit().run("explore", "explore")
    cohort(tmp_path, "there", table[450:])
    for approach, inside in ((name, project.metrics("external")[name]) for name in ("stack", "clinical")):
        found = validated(tmp_path, tmp_path / "data/models" / approach, "there")
        rows = pd.read_csv(tmp_path / f"data/external/{approach}.csv")
        np.testing.assert_allclose(rows["p_died"], found.rows["p_died"], atol=1e-6)
        for key in ("auroc", "calibration_slope", "observed_over_expected", "differences"):
            assert found.metrics[key] == pytest.approx(inside[key], rel=1e-4)
        assert found.metrics["classes"]["died"]["operating_points"] == inside["classes"]["died"]["operating_points"]
    first = pd.read_csv(tmp_path / "metrics/characteristics.csv").iloc[0]
    assert (first["overall"], first["external"]) == ("450", "250")


def test_a_model_of_the_first_format_is_validated_and_recalibrated(finished, tmp_path):
    shutil.unpack_archive(ROOT / "tests/fixtures/format-1.zip", tmp_path)
    root, model = finished.copy(tmp_path / "project").root, tmp_path / "models/cascade"
    shutil.copy(root / "cohorts/demo.yaml", root / "cohorts/other.yaml")
    (root / "data/raw/other").symlink_to("demo")
    found = validated(root, model, "other", recalibrate=tmp_path / "new")
    assert "kept neither thresholds" in found.verdict and found.metrics["simulated"] and found.metrics["cases"] > 200
    rows = cxrfusion.predict(tmp_path / "new", tmp_path / "table.csv", tmp_path / "films").rows
    before = pd.read_csv(tmp_path / "cascade.csv").filter(like="p_")
    assert (rows.filter(like="p_") - before).abs().max(axis=None) > 0.02


def test_follow_up_that_stops_short_of_the_horizon_is_not_scored(tmp_path):
    def followed(table, longest):
        days = np.random.default_rng(0).integers(1, longest, len(table))
        return table.assign(days=np.where(table["died"] == "Y", days % 25 + 1, days))

    timed = ", duration: days, horizon: 30}}"
    project = trained(tmp_path, followed(patients(400, 0), 200), "plan", approaches=["clinical"])
    (tmp_path / "cohorts/ward.yaml").write_text(DESCRIPTION.rstrip()[:-2] + timed)
    project.fit()
    for name, longest in (("short", 29), ("long", 60)):
        cohort(tmp_path, name, followed(patients(300, 1), longest), THEIRS.rstrip()[:-2] + timed)
    with pytest.raises(InputError, match="followed to the horizon of 30"):
        validated(tmp_path, tmp_path / "data/models/clinical", "short")
    validated(tmp_path, tmp_path / "data/models/clinical", "long")
    assert "Follow-up ended before the horizon in" in (tmp_path / "data/validation/long/index.html").read_text()
