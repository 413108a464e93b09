"""What the recommended model gains over its rivals, its learning curve, and each site left out."""

import numpy as np
import pandas as pd
import pytest
from exports import ingested
from projects import Project
from sklearn.metrics import log_loss, roc_auc_score
from wards import DESCRIPTION, patients, trained

from cxrfusion import InputError

TABLE = "id,finding,age,lab_a,lab_b,news,note\n" + "".join(
    f"p{n},{('well', 'ill')[n % 2]},{n},{n % 7},{n % 5},{n % 3},x\n" for n in range(12)
)
FEATURES = {"numeric": ["age", "lab_*"]}


def test_a_score_is_judged_on_the_cases_that_have_it(ward):
    table = patients(900, 0).merge(ward.predictions("stack"), left_on="id", right_on="patient").dropna(subset="news")
    found, died = ward.metrics("added_value")["news"], table["died"] == "Y"
    theirs, ours = roc_auc_score(died, table["news"]), roc_auc_score(died, table["p_died"])
    assert [found[key] for key in ("cases", "auroc", "gain")] == pytest.approx(
        [len(table), theirs, ours - theirs], abs=1e-5
    )
    assert 0 < found["low"] < found["gain"] < found["high"] and found["p"] < 0.05
    loss, benefit, threshold = found["log_loss"], found["net_benefit"], found["thresholds"]["died"]
    assert loss["value"] - loss["gain"] == pytest.approx(log_loss(died, table["p_died"]), abs=1e-5)
    worth = np.where(died, 1, -threshold / (1 - threshold)) * (table["p_died"] >= threshold)
    assert benefit["value"] + benefit["gain"] == pytest.approx(worth.mean(), abs=1e-5) and benefit["gain"] > 0


def test_one_modality_has_no_gain_to_give_and_says_why(ward):
    found = ward.metrics("added_value")
    assert list(found) == ["simulated", "table_alone", "film_alone", "vitals", "news"]
    assert found["film_alone"]["gain"] is None and "no approach saw the film" in found["film_alone"]["undefined"]


@pytest.mark.slow
def test_a_baseline_is_the_approach_on_those_columns_alone_and_a_reversed_score_is_no_straw_man(tmp_path, ward):
    table = patients(900, 0)
    table = table.assign(news=-table["news"], spo2=table["spo2"].mask(table.index % 3 == 0))
    whole = trained(tmp_path / "whole", table, "refit", approaches=["logistic"], refit={"learning_curve": []})
    found = whole.metrics("added_value")
    assert found["news"]["auroc"] == ward.metrics("added_value")["news"]["auroc"] and "lower" in found["news"]["about"]
    less = (
        DESCRIPTION.partition("features")[0]
        + "features: {numeric: [spo2, weight]}\ntargets"
        + DESCRIPTION.partition("targets")[2]
    )
    (whole.root / "cohorts/ward.yaml").write_text(less)
    assert found["vitals"]["auroc"] == pytest.approx(whole.fit().metrics("summary")["logistic"]["auroc"], abs=1e-5)


@pytest.mark.slow
def test_films_of_noise_add_nothing(project):
    before = project.metrics("added_value")
    assert before["film_alone"]["low"] > 0
    for path in (project.layout.inputs / "stack").glob("*.npy"):
        np.save(path, np.random.default_rng(0).permutation(np.load(path)))
    found = project.set(approaches=["stack"], refit={"sites": 0}).run("train", "refit").metrics("added_value")
    assert found["table_alone"]["low"] < 0 < found["table_alone"]["high"] and found["table_alone"]["gain"] < 0.01
    assert found["table_alone"]["auroc"] == before["table_alone"]["auroc"]
    alone = project.set(modalities=["table"]).fit().metrics("summary")["stack"]["auroc"]
    assert found["table_alone"]["auroc"] == pytest.approx(alone, abs=1e-5)


def test_the_learning_curve_ends_at_the_models_own_score(ward):
    half, whole = ward.metrics("sample_size")["learning_curve"]
    assert (half["patients"], whole["patients"]) == (pytest.approx(225, abs=3), 450)
    assert half["log_loss"] > whole["log_loss"] and whole["auroc"]["value"] == ward.metrics("summary")["stack"]["auroc"]


@pytest.mark.slow
def test_a_site_that_is_left_out_is_not_learnt_from(tmp_path):
    """At the third site the outcome is the other way round, which only a model that had seen the site could know."""
    table = patients(900, 0).assign(site=np.repeat(["a", "b", "c", "tiny"], [400, 350, 145, 5]))
    table["died"] = table["died"].mask(table["site"] == "c", table["died"].map({"Y": "N", "N": "Y"}))
    table["weight"] = table["weight"] + 200 * (table["site"] == "c")
    project = trained(tmp_path, table, "plan", approaches=["stack"], refit={"learning_curve": []})
    (project.root / "cohorts/ward.yaml").write_text(DESCRIPTION + "site: site\n")
    found = Project(tmp_path).fit().run("refit", "refit").metrics("sites")
    areas = {site: each["auroc"] for site, each in found["sites"].items()}
    assert list(areas) == ["a", "b", "c"] and found["other_sites"] == 1
    assert areas["c"]["high"] < 0.3 and areas["a"]["low"] > 0.7
    assert found["summary"]["auroc"]["low"] < 0.5 < found["summary"]["auroc"]["high"]


def test_a_baseline_names_features_as_the_description_does(tmp_path):
    found = ingested(
        tmp_path, TABLE, features=FEATURES, baselines={"labs": ["LAB_*"], "age": "Age"}, scores="NEWS"
    ).cases
    assert found.baselines == {"labs": ["lab_a", "lab_b"], "age": ["age"]}
    pd.testing.assert_series_equal(found.frame["score:NEWS"], pd.Series(np.arange(12.0) % 3), check_names=False)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"baselines": {"few": ["news"]}}, "baselines.few: 'news' is not among the features"),
        ({"scores": ["new"]}, "no column 'new' .'scores'.*'news'"),
        ({"scores": ["finding"]}, "'scores' names 'finding', which is the label"),
        ({"scores": ["note"]}, "score 'note' has no two different numbers"),
    ],
)
def test_a_mistake_in_either_is_named(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        ingested(tmp_path, TABLE, features=FEATURES, **keys)
