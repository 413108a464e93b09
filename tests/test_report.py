import json
import os
import re
import shutil

import pandas as pd
import pytest
from projects import Project
from selenium import webdriver
from wards import patients, trained

from cxrfusion.evaluation.results import Span
from cxrfusion.report.run import Run
from cxrfusion.report.verdict import findings

pytestmark = pytest.mark.slow
HOSTILE = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """A planted giveaway in a column, and ids and a site, all named like code."""
    root = tmp_path_factory.mktemp("hostile")
    project = Project.new(root, simulate={"shortcut": "single_feature"}, approaches=["risk"], modalities=["table"]).run(
        last="simulate"
    )
    with project.raw_table() as table:
        table.rename(columns={"med_001": f"med_{HOSTILE} $x$"}, inplace=True)
        table["hospital"], table["nationality"] = (
            table["hospital"].replace("south", HOSTILE),
            table["nationality"].replace("SA", "=1+1"),
        )
    return project.run("ingest", drawn=True)


def test_a_flag_leads_the_report_and_ends_the_run(hostile, capsys):
    hostile.run("report")
    assert f"FLAG: One column alone ('med_{HOSTILE} $x$')" in capsys.readouterr().out
    page = (hostile.root / "data/report/index.html").read_text()
    assert page.index('<p class="flag">') < page.index('<p class="lead">')


def test_the_users_text_stays_text(hostile):
    assert "<script" not in (hostile.root / "data/report/index.html").read_text()
    for path in hostile.root.glob("data/report/figures/*.svg"):
        assert "<script" not in path.read_text()
    assert ",'=1+1," in (hostile.root / "data/report/tables/table1.csv").read_text()


def test_the_methods_follow_the_parameters(project):
    page = (project.set(images={"gamma": 0.7}, seed=41).run("report").root / "data/report/index.html").read_text()
    assert "gamma-corrected (0.7)" in page and "The seed was 41" in page and "2-fold" in page and "torch 2." in page


def test_readers_are_scored_on_the_cases_that_they_read(finished):
    found = finished.metrics("comparisons")["readers"]["radiologist"]
    assert 0.5 < found["cases"] / finished.metrics("cohort")["cases"] < 0.9
    assert set(found["scores"]) == {"radiologist", *finished.parameters.approaches}
    assert 0.3 < found["scores"]["radiologist"]["accuracy"] < 0.8


def test_importance_names_the_column_that_matters(hostile):
    assert next(iter(hostile.metrics("explanations")["risk"]["log_loss_rise_by_column"])) == f"med_{HOSTILE} $x$"


@pytest.mark.skipif(not shutil.which("chromedriver"), reason="Chromium and its driver are not installed")
def test_the_page_opens_offline_without_errors(finished):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    flags = ["headless", "disable-gpu", "disable-background-networking", "disable-component-update", "disable-sync"]
    for flag in flags + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    address = (finished.root / "data/report/index.html").as_uri()
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        browser.get(address)
        events = [json.loads(each["message"])["message"] for each in browser.get_log("performance")]
        requests = {
            each["params"]["request"]["url"] for each in events if each["method"] == "Network.requestWillBeSent"
        }
        assert {each for each in requests if not each.startswith("data:")} == {address}
        assert browser.get_log("browser") == []
        widths = browser.execute_script("return [...document.images].map(each => each.naturalWidth)")
        headings = [each.text for each in browser.find_elements("tag name", "h2")]
    assert len(widths) > 10 and min(widths) > 0
    assert headings[:3] == ["Verdict simulated", "Comparison simulated", "Cohort simulated"] and len(headings) == 12


def test_the_verdict_names_the_model_to_use_and_what_it_beats(project, capsys):
    found = project.run("report").metrics("verdict")
    assert found["recommended"] == "stack" and found["above_chance"] and found["better_than"]
    assert re.search(
        rf"Use stack. Its AUROC is 0.\d+ \(.+\). It clearly beats {found['better_than'][0]}.* no shortcut",
        capsys.readouterr().out,
    )


def test_table_1_counts_ticks_among_all_the_patients(ward):
    table = pd.read_csv(ward.root / "metrics/characteristics.csv", dtype=str).set_index(["characteristic", "level"])
    for column, level, count in (("diabetes", "y", "Y"), ("culture", "positive", "positive"), ("smoker", "1", "1")):
        count = (patients(900, 0)[column] == count).sum()
        assert table["overall"][column, level] == f"{count} ({count / 900:.1%})"


def test_the_methods_describe_only_what_ran(ward, tmp_path):
    def methods(project):
        return (project.root / "data/report/index.html").read_text().partition("<h2>Methods")[2].partition("<h2>")[0]

    alone = methods(trained(tmp_path, patients(200, 0), approaches=["stack"], split={"holdout": 0.3}))
    for words in ("set aside", "temperature", "compared", "Holm", "imputed", "widened", "out-of-fold"):
        assert words in methods(ward) and words not in alone
    for words in ("film", "early stopping", "interquartile", "ctgan", "timm", "t-test"):
        assert words not in methods(ward)


@pytest.mark.parametrize(("low", "high", "words"), [(0.4, 0.6, "chance"), (0.55, 0.6, "worse"), (0.7, 0.9, "hold")])
def test_the_verdict_doubts_a_model_that_fails_on_the_external_sites(ward, low, high, words):
    run = Run.of(ward.layout, ward.parameters)
    run.evidence.intervals.external["stack"] = {"auroc": Span(value=high, low=low, high=high)}
    assert words in findings(run)[-1]
