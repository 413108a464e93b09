"""The report in a browser: at a laptop's width, at a phone's, and printed."""

import base64
import csv
import io
import json
import os
import re
import shutil
import unicodedata
from unittest import mock

import numpy as np
import pandas as pd
import pypdf
import pytest
from projects import TINY
from selenium import webdriver
from selenium.webdriver.support.select import Select
from wards import patients

import cxrfusion

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromedriver"), reason="Chromium and its driver are not installed"),
]
FEATURES = {"numeric": ["ldh", "spo2", "change"], "categorical": ["sex", "diabetes"]}
TABLES = """return [...document.querySelectorAll("table")].map(table => [
    table.closest("details").querySelector("summary a").href,
    [...table.rows].map(row => [...row.cells].map(cell => cell.textContent)),
])"""
# For each figure: the height of its smallest text on the screen, and whether its download is the figure itself.
FIGURES = """return [...document.querySelectorAll(".scroll img")].map(image => [
    Math.min(...atob(image.src.split(",")[1]).match(/(?<=font-size: )[\\d.]+/g))
        * 4 / 3 * image.width / image.naturalWidth,
    image.closest("figure").querySelector("a[download]").href === image.src,
])"""
UNCUED = """return [...document.querySelectorAll(".scroll")].filter(frame =>
    frame.scrollWidth > frame.clientWidth + 1 && !getComputedStyle(frame, "::before").content.includes("sideways")
).length"""


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    flags = ["headless", "disable-gpu", "disable-background-networking", "disable-component-update", "disable-sync"]
    for flag in flags + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as opened:
        yield opened


def opened(browser, path, width=1280):
    size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.get_log("performance")
    browser.get(path.as_uri())
    events = [json.loads(each["message"])["message"] for each in browser.get_log("performance")]
    requests = {each["params"]["request"]["url"] for each in events if each["method"] == "Network.requestWillBeSent"}
    assert {each for each in requests if not each.startswith("data:")} == {path.as_uri()}
    assert browser.get_log("browser") == []


def table(count, seed):
    rng, rows = np.random.default_rng(seed), patients(count, seed)
    days = np.where(rows["died"] == "Y", rng.integers(1, 40, count), rng.integers(10, 120, count))
    sites = rng.choice(["north", "south", "west"], count)
    return rows.assign(
        days=days,
        site=sites,
        change=rng.normal(-2, 1, count).round(1),
        low=1 * (rows["spo2"] + rng.normal(0, 3, count) < 91),
    )


def studied(root, target, approaches, **split):
    cohort = {
        "table": table(450, 0),
        "patient": "id",
        "site": "site",
        "features": FEATURES,
        "scores": ["news"],
        "targets": {"it": target},
    }
    quick = {key: TINY[key] for key in ("stack", "clinical", "evaluation", "refit")}
    with mock.patch("cxrfusion.report.exploration.exploration_figures", return_value={}):
        return cxrfusion.Study(root).run(cohort, approaches, split={"folds": 2} | split, **quick).report


@pytest.fixture(scope="module")
def pages(finished, ward, tmp_path_factory):
    """By name, a page and some words that only it should have."""
    death = {"column": "died", "classes": {"survived": ["N"], "died": ["Y"]}, "duration": "days", "horizon": 30}
    folder = tmp_path_factory.mktemp
    timed = studied(folder("timed"), death, ["stack", "cascade", "clinical"], repeats=2, external=["west"])
    found = studied(root := folder("findings"), {"findings": {"Death": "died", "Hypoxia": "low"}}, ["clinical"])
    other = {
        "table": table(300, 1),
        "patient": "id",
        "targets": {"it": {"findings": {"Hypoxia": "low", "Death": "died"}}},
    }
    validation = cxrfusion.Study(root).validate(root / "data/models/clinical", other)
    assert min(each["auroc"]["value"] for each in validation.metrics["classes"].values()) > 0.7
    return {
        "seven classes with films": (
            finished.root / "data/report/index.html",
            ["Films add", "film only", "Each site left out"],
        ),
        "two classes and one modality": (ward.root / "data/report/index.html", ["table only", "Gain over"]),
        "a horizon, repeats, an external site and a skip": (
            timed,
            ["Kaplan-Meier curves", "means over the repeats", "external SMD", "cascade was skipped"],
        ),
        "several findings": (found, ["2 findings", "Hypoxia"]),
        "a validation": (validation.report, ["Validation of clinical", "Before and after recalibration"]),
    }


every_page = pytest.mark.parametrize("number", range(5))


def squeezed(text):
    return re.sub(r"\s", "", unicodedata.normalize("NFKC", text))


@every_page
def test_each_csv_is_its_table_and_all_of_both_is_printed(browser, pages, number):
    path, words = list(pages.values())[number]
    opened(browser, path)
    text, tables = browser.execute_script("return document.body.textContent"), browser.execute_script(TABLES)
    assert all(each in text for each in words) and len(tables) == len(list(path.parent.glob("tables/*"))) > 6
    printed = pypdf.PdfReader(
        io.BytesIO(base64.b64decode(browser.execute_cdp_cmd("Page.printToPDF", {"preferCSSPageSize": True})["data"]))
    )
    assert [round(float(each)) for each in printed.pages[0].mediabox[2:]] == [595, 842]
    on_paper = squeezed("".join(each.extract_text() for each in printed.pages))
    for address, rows in tables:
        assert list(csv.reader(io.StringIO(base64.b64decode(address.partition(",")[2]).decode("utf-8-sig")))) == rows
        assert not [
            cell
            for row in rows
            for cell in row
            if re.search(r"\de[-+]\d|[-\N{MINUS SIGN}]0\.0+(?!\d)|^nan|^None", cell) and len(cell) < 60
        ]
        assert squeezed("".join(rows[0])) in on_paper and squeezed("".join(rows[-1])) in on_paper, rows[0]
    # A page that is too wide would be shrunk to fit, or cut off.
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    opened(browser, path, round(186 / 25.4 * 96))
    overflow = browser.execute_script("return document.documentElement.scrollWidth - innerWidth")
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    assert overflow <= 0


@every_page
def test_on_a_phone_figures_can_be_read_and_hidden_columns_have_a_cue(browser, pages, number):
    opened(browser, list(pages.values())[number][0], 390)
    browser.execute_async_script(
        "document.querySelectorAll('details').forEach(each => each.open = true); scrollTo(0, 3000);"
        "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
    )
    heights, downloads = zip(*browser.execute_script(FIGURES), strict=True)
    assert min(heights) >= 7.9 and np.median(heights) > 9.5 and all(downloads)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 390
    assert browser.execute_script(UNCUED) == 0 < len(browser.find_elements("css selector", ".wider"))
    assert browser.execute_script("return document.querySelector('nav').getBoundingClientRect().top") == 0


def outputs(form, part):
    return [each.text for each in form.find_elements("css selector", f"[name={part}] output")]


@every_page
def test_the_slider_agrees_with_the_table_of_operating_points(browser, pages, number):
    path = list(pages.values())[number][0]
    opened(browser, path)
    form = browser.find_element("css selector", "form.slider")
    points = pd.read_csv(path.parent / f"tables/{'external_' * (number == 4)}operating_points.csv", dtype=str)
    last = points[points["class"] == points["class"].iloc[-1]]
    Select(form.find_element("name", "which")).select_by_visible_text(last["class"].iloc[0])
    for button, (_, row) in zip(form.find_elements("tag name", "button"), last.iterrows(), strict=True):
        browser.execute_script("arguments[0].click()", button)
        shares = [row[key].split()[0] for key in ("sensitivity", "specificity", "PPV", "NPV")]
        assert outputs(form, "here") == [*row[["TP", "FP", "FN", "TN"]], *shares]


def test_a_threshold_and_a_prevalence_can_be_typed(browser, ward):
    opened(browser, ward.root / "data/report/index.html")
    form, rows = browser.find_element("css selector", "form.slider"), ward.predictions("stack")
    for name, text in (("threshold", "0.35"), ("prevalence", "2")):
        form.find_element("name", name).clear()
        form.find_element("name", name).send_keys(text)
    called = (rows["p_died"] >= 0.35).groupby(rows["label"])
    assert outputs(form, "here")[:2] == [str(called.sum()[each]) for each in ("died", "survived")]
    true, false = called.mean()["died"] * 0.02, called.mean()["survived"] * 0.98
    assert outputs(form, "there")[6] == f"{true / (true + false):.3f}"


def test_a_wrong_case_opens_with_its_film_map_and_values(browser, finished):
    opened(browser, finished.root / "data/report/index.html")
    card = browser.find_element("css selector", "details.case")
    assert not card.find_element("tag name", "img").is_displayed()
    card.find_element("tag name", "summary").click()
    assert [each.size["width"] for each in card.find_elements("tag name", "img")] == [448, 448]
    rows = finished.predictions("stack").query("label != predicted")
    worst = rows.loc[rows.apply(lambda row: row[f"p_{row['label']}"], axis=1).idxmin()]
    assert f"Patient {worst['patient']}: {worst['label']}, called {worst['predicted']}" in card.text
    assert "what moved it most" in card.text and "nationality" in card.text


def test_the_calculator_gives_what_predict_does_and_holds_no_patient(browser, ward):
    path, model = ward.root / "data/report/calculator.html", cxrfusion.load_model(ward.root / "data/models/clinical")
    assert "P0-" not in path.read_text() and path.stat().st_size < 15_000
    new = patients(4, 3).astype(str).assign(spo2=["", "70", "91.5", "99"])
    for (_, row), expected in zip(new.iterrows(), model.predict(new)["p_died"], strict=True):
        opened(browser, path)
        for label in browser.find_elements("tag name", "label"):
            field, text = label.find_element("css selector", "input, select"), row[label.text.split()[0]]
            Select(field).select_by_value(text.lower()) if field.tag_name == "select" else field.send_keys(text)
        assert float(browser.find_element("tag name", "output").text[:-1]) / 100 == pytest.approx(expected, abs=6e-5)
