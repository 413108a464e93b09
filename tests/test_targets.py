"""Whole runs on an event within a horizon, on several findings, and on timed labs."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from projects import TINY, Project, undrawn
from sklearn.metrics import roc_auc_score
from sksurv.metrics import brier_score, cumulative_dynamic_auc
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

import cxrfusion
from cxrfusion import InputError, Study
from cxrfusion.approaches.stack.borrowing import amount_to_borrow, hints_from
from cxrfusion.approaches.stack.ridge import fit_part
from cxrfusion.cli import main
from cxrfusion.cohort.censoring import censoring_weights, repeated
from cxrfusion.models.inputs import Labelled
from cxrfusion.models.registry import APPROACHES
from cxrfusion.models.results import Trained
from cxrfusion.report.curves import curve_figures

QUICK = {key: TINY[key] for key in ("split", "impute", "stack", "evaluation", "risk")}
DIED = {"column": "died", "classes": {"survived": [0], "died": [1]}}


def run(root, cohort, approaches, **changes):
    with undrawn():
        return Study(root).run(cohort, approaches, **QUICK | changes)


def read(root, name):
    return json.loads((root / "metrics" / f"{name}.json").read_text())


@given(st.lists(st.tuples(st.integers(1, 8), st.booleans()), max_size=30))
def test_the_weighted_share_of_events_is_kaplan_and_meiers(rows):
    days, died = map(np.array, zip(*rows, (9, False), (3, True), strict=True))
    labels = np.where(died & (days <= 6), 1, np.where(days >= 6, 0, -1))
    weights = censoring_weights(labels, days.clip(max=6))
    times, alive = kaplan_meier_estimator(died, days)
    assert weights @ (labels == 1) / len(days) == pytest.approx(1 - alive[times <= 6][-1])
    assert weights.sum() == pytest.approx(len(days))
    assert abs((labels[repeated(weights, labels)] == 1).sum() - weights @ (labels == 1)) <= 1


@pytest.mark.parametrize("width", [3, 40])
def test_a_weighted_ridge_is_one_on_repeated_rows(width):
    rng, counts = np.random.default_rng(0), np.tile([1.0, 3], 15)
    values, targets, rows = (
        rng.normal(size=(30, width)),
        rng.normal(size=(30, 2)),
        np.repeat(np.arange(30), counts.astype(int)),
    )
    weighted = fit_part(values, targets, np.arange(30), [0.5], counts)
    plain = fit_part(values[rows], targets[rows], rows, [1.0])
    np.testing.assert_allclose(weighted[0], plain[0], atol=1e-5)
    np.testing.assert_allclose(weighted[1][rows], plain[1], atol=1e-5)


def test_a_finding_borrows_from_those_that_go_with_it_as_far_as_that_helps():
    rng = np.random.default_rng(0)
    cause, unrelated = rng.normal(size=(2, 4000))
    labels, others = 1 * (cause > 1), 1 * (np.column_stack([cause + rng.normal(size=4000), unrelated]) > 1)
    hints = hints_from([Labelled(None, labels, labels, labels, others)])
    assert np.corrcoef(hints, others[:, 0])[0, 1] > 0.99
    noisy = cause + 2 * rng.normal(size=(2, 4000))
    assert amount_to_borrow(labels, *noisy) >= 0.75 and amount_to_borrow(labels, cause, unrelated) == 0


def followed(count, seed):
    """Half are lost, so that dropping them, or calling them survivors, moves the risk by a tenth."""
    rng = np.random.default_rng(seed)
    marker = rng.normal(size=count)
    death, lost = rng.exponential(np.exp(-marker)), rng.exponential(0.9, count)
    return pd.DataFrame(
        {"id": range(count), "marker": marker, "died": 1 * (death < lost), "years": np.minimum(death, lost)}
    )


@pytest.mark.slow
def test_censored_patients_are_weighed_as_scikit_survival_does(tmp_path):
    table, target = followed(1500, 0), DIED | {"duration": "years", "horizon": 1}
    cohort = {"table": table, "patient": "id", "features": {"numeric": ["marker"]}, "targets": {"death": target}}
    result = run(tmp_path, cohort, ["stack", "logistic", "risk"])
    trained = Trained.load(Study(tmp_path).layout, ["stack"])
    figure = curve_figures(trained.results, trained.cases, trained.folds)["kaplan_meier"]
    outcome = Surv.from_arrays(table["died"], table["years"])
    times, alive = kaplan_meier_estimator(table["died"] == 1, table["years"])
    risk = 1 - alive[times <= 1][-1]
    for approach, found in read(tmp_path, "calibration")["approaches"].items():
        rows = pd.read_csv(tmp_path / f"data/predictions/{approach}.csv").sort_values("patient")
        assert (rows["label"].isna().to_numpy() == ((table["died"] == 0) & (table["years"] < 1))).all()
        area = cumulative_dynamic_auc(outcome, outcome, rows["p_died"], 1)[0][0]
        assert result.scores.at[approach, "auroc"] == pytest.approx(area, abs=1e-5)
        assert found["brier"] == pytest.approx(brier_score(outcome, outcome, 1 - rows["p_died"], 1)[1][0], abs=1e-5)
        assert found["classes"]["died"]["observed"] == pytest.approx(risk, abs=1e-5)
        assert abs(rows["p_died"].mean() - risk) < 0.03 < (rows["label"].dropna() == "died").mean() - risk
        span = read(tmp_path, "intervals")["out_of_fold"][approach]["log_loss"]
        assert abs((span["low"] + span["high"]) / 2 - span["value"]) < 0.02
    legends = [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    observed = [float(each.rpartition(" ")[2]) for each in legends]
    assert observed == sorted(observed, reverse=True) and np.mean(observed) == pytest.approx(risk, abs=0.03)

    new = followed(400, 1)
    found = cxrfusion.predict(tmp_path / "data/models/stack", new)
    outcome = Surv.from_arrays(new["died"], new["years"])
    assert found.scores["auroc"] == pytest.approx(
        cumulative_dynamic_auc(outcome, outcome, found.rows["p_died"], 1)[0][0]
    )


def stays(count, seed):
    """Noise within the window, and the label itself a minute after it."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"id": [f"S{seed}-{each}" for each in range(count)], "died": rng.integers(2, size=count)})
    table["admitted"] = pd.Timestamp("2021-03-01 08:30") + pd.to_timedelta(rng.integers(10**5, size=count), "min")
    labs = table.merge(pd.DataFrame({"minutes": [60, 24 * 60, 24 * 60 + 1]}), how="cross")
    late = labs["minutes"] > 24 * 60
    labs = labs.assign(drawn=labs["admitted"] + pd.to_timedelta(labs["minutes"], "min"), test="lactate")
    labs["result"] = rng.lognormal(0.5, 0.3, len(labs)).round(2) + 4 * late * labs["died"]
    return table, labs[["id", "drawn", "test", "result"]]


def timed(table, labs, hours=24):
    entry = {"table": labs, "time": "drawn", "name": "test", "value": "result", "window_hours": [0, hours]}
    return {"table": table, "patient": "id", "time": "admitted", "measurements": [entry], "targets": {"death": DIED}}


@pytest.mark.slow
def test_a_giveaway_just_after_the_window_gives_nothing_away(tmp_path):
    table, labs = stays(1500, 0)
    assert abs(run(tmp_path, timed(table, labs), ["stack"]).scores.at["stack", "auroc"] - 0.5) < 0.07
    assert read(tmp_path, "impute")["folds"] == {}  # no approach takes it
    result = run(tmp_path, timed(table, labs, 25), ["stack"])
    assert result.scores.at["stack", "auroc"] > 0.99

    model, (new, later) = result.model("stack"), stays(40, 1)
    found = model.predict(new.set_axis(new.index + 7), measurements=later)
    assert roc_auc_score(new["died"], found["p_died"]) > 0.99 and found.index[0] == 7
    one = model.predict(new[:1], measurements=later)
    assert one["p_died"][0] == pytest.approx(found["p_died"][7])
    assert "no measurements in the window" in model.predict(new[:1], measurements=later[3:])["note"][0]
    with pytest.raises(InputError, match="Name their file with --measurements"):
        model.predict(new)
    other = later.rename(columns={"id": "mrn"}).assign(test="Laktat")
    own = timed(new, other, 25)
    own["measurements"][0]["patient"] = "mrn"
    with pytest.raises(InputError, match="window_hours"):
        model.predict(cohort=timed(new, later, 48))
    with pytest.raises(InputError, match="no patient has a number for lactate"):
        model.predict(cohort=own)
    np.testing.assert_allclose(model.predict(cohort=own | {"rename": {"Laktat": "lactate"}})["p_died"], found["p_died"])


@pytest.mark.slow
def test_films_with_timed_labs_and_findings_go_from_the_simulator_to_a_prediction(tmp_path, monkeypatch, capsys):
    simulator = {"patients": 120, "timed_labs": True}
    project = Project.new(tmp_path, simulate=simulator, approaches=list(APPROACHES), target="signs")
    description = yaml.safe_load((tmp_path / "cohorts/demo.yaml").read_text())
    description["targets"]["signs"] = {"findings": {"ill": "ill", "stay": "admitted"}, "uncertain": ["-1"]}
    (tmp_path / "cohorts/demo.yaml").write_text(yaml.safe_dump(description))
    project.run(last="simulate")
    with project.raw_table() as table:
        table["ill"] = np.where(table["finding"].str.contains("No Finding|Normal", case=False), "", "1")
        table.loc[::9, "ill"] = "-1"
    project.run(first="ingest")

    details, summary = project.metrics("details"), project.metrics("summary")
    assert {"lab_crp max", "age"} <= set(pd.read_parquet(project.layout.table))
    for approach in APPROACHES:
        rows = project.predictions(approach)
        assert len(rows) == len(project.cases) and rows["label_ill"].isna().any() and rows["p_ill"].notna().all()
        known = {name: rows.dropna(subset=f"label_{name}") for name in ("ill", "stay")}
        areas = {name: roc_auc_score(own[f"label_{name}"], own[f"p_{name}"]) for name, own in known.items()}
        assert {name: each["auroc"] for name, each in details[approach]["classes"].items()} == pytest.approx(
            areas, abs=1e-5
        )
        assert summary[approach]["auroc"] == pytest.approx(np.mean(list(areas.values())), abs=1e-5)
    assert summary["stack"]["auroc"] > 0.65

    monkeypatch.chdir(tmp_path)
    shutil.copytree("data/raw/demo", "data/raw/new")
    for approach in ("stack", "hierarchical"):
        files = ["--table", "data/raw/new/clinical.csv", "--images", "data/raw/new/dicom"]
        main(["predict", f"data/models/{approach}", *files, "--fold", "repeat0-fold1", "--out", "data/new.csv"])
        both = project.predictions(approach).query("fold == 1").merge(pd.read_csv("data/new.csv"), on="film")
        assert len(both) > 50 and "rows got a prediction" in capsys.readouterr().out
        np.testing.assert_allclose(both[["p_ill_x", "p_stay_x"]], both[["p_ill_y", "p_stay_y"]], atol=2e-3)
    Path("cohorts/new.yaml").write_text(
        yaml.safe_dump(project.cases.description.model_dump(mode="json", exclude_defaults=True))
    )
    main(["predict", "data/models/hierarchical", "--cohort", "new", "--fold", "repeat0-fold1", "--out", "data/own.csv"])
    assert Path("data/own.csv").read_text() == Path("data/new.csv").read_text()
