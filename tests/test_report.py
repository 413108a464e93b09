import html
import re

import docx
import pandas as pd
import pytest
from projects import Project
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
    project = Project.new(
        root, simulate={"shortcut": "single_feature"}, approaches=["risk", "clinical"], modalities=["table"]
    ).run(last="simulate")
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
    for name in ("index", "calculator"):
        page = (hostile.root / f"data/report/{name}.html").read_text()
        assert page.count("<script") == 1 and "&lt;script&gt;alert" in page
    for path in hostile.root.glob("data/report/figures/*.svg"):
        assert "<script" not in path.read_text()
    assert ",'=1+1," in (hostile.root / "metrics/characteristics.csv").read_text()
    assert "nationality: =1+1, n" in (hostile.root / "data/report/tables/table1.csv").read_text()


def test_a_date_that_an_anonymiser_wrote_is_not_reported(finished):
    run = Run.of(finished.layout, finished.parameters)
    frame = run.cases.frame
    frame["time"] = pd.Timestamp("1901-01-01")
    assert run.period is None
    frame.loc[frame.index[:2], "time"] = pd.to_datetime(["2021-03-04", "2020-12-31"])
    assert run.period == "December 2020 to March 2021"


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


def test_the_manuscript_has_methods_and_every_numbered_table_and_figure_and_no_patient(finished):
    page = html.unescape((finished.root / "data/report/index.html").read_text())
    file = docx.Document(finished.root / "data/report/manuscript.docx")
    text = "\n".join(each.text for each in file.paragraphs)
    labels = re.findall(r"<b>((?:Table|Figure) S?\d+\.)</b>", page)
    assert len(labels) > 40 and all(f"\n{each} " in text for each in labels)
    assert len(file.tables) == sum(each[0] == "T" for each in labels) and len(file.inline_shapes) > 20
    saved = pd.read_csv(finished.root / "data/report/tables/table1.csv", dtype=str, keep_default_na=False)
    assert [[cell.text for cell in row.cells] for row in file.tables[0].rows] == [
        list(saved),
        *saved.to_numpy().tolist(),
    ]
    for words in (
        "Rows were left out for",
        "from -48 to 48 hours",
        "the thresholds were 0.",
        "ResNet-18 from random weights",
    ):
        assert words in text
    assert (
        "SIM0" in page
        and "SIM0" not in file.element.xml
        and not re.search(r"resnet18|lbp|glcm|smote|_like", text.partition("Summary")[0])
    )


def test_rows_patients_and_films_each_add_up(finished):
    flow, cohort = pd.read_csv(finished.root / "data/report/tables/flow.csv"), finished.metrics("cohort")
    raw = finished.root / "data/raw/demo"
    table = pd.read_csv(raw / "clinical.csv")
    whole = {
        "Rows": len(table),
        "Patients": table["patient_id"].nunique(),
        "Films": sum(each.is_file() for each in (raw / "dicom").rglob("*")),
    }
    left = {"Rows": cohort["cases"], "Patients": cohort["groups"], "Films": finished.cases.frame["film"].nunique()}
    for lane, steps in flow[~flow["step"].str.startswith("of which")].groupby("lane"):
        first, *less, last = steps["count"]
        assert (first, last, first - sum(less)) == (whole[lane], left[lane], left[lane]) and less
    assert pd.read_csv(finished.root / "data/report/tables/table1.csv")["overall"][0] == str(cohort["groups"])


def test_the_checklists_have_every_item_and_point_to_sections_that_are_there(finished, ward):
    for project, name, items, last in (
        (finished, "claim", 44, "44"),
        (finished, "tripod_ai", 52, "27c"),
        (ward, "tripod_ai", 52, "27c"),
    ):
        rows = pd.read_csv(project.root / f"data/report/tables/{name}.csv", dtype=str)
        headings = re.findall(r"<h2>([\w ]+?) ?<", (project.root / "data/report/index.html").read_text())
        assert (rows["item"].nunique(), rows["item"].iloc[-1]) == (items, last)
        assert set(rows["where"].dropna().str.split("; ").explode()) <= {*headings, "Table 1"}
        assert (rows.set_index("item")["status"].get("23b") == "supplied") == (project is finished and name != "claim")


def test_the_methods_describe_only_what_ran(ward, tmp_path):
    def methods(project):
        return (
            (project.root / "data/report/index.html").read_text().partition("<h2>Methods")[2].partition("<details")[0]
        )

    alone = methods(trained(tmp_path, patients(200, 0), approaches=["stack"], split={"holdout": 0.3}))
    for words in ("set aside", "temperature", "compared", "imputed", "widened", "out-of-fold"):
        assert words in methods(ward) and words not in alone
    for words in ("film", "early stopping", "interquartile", "ctgan", "timm", "t-test"):
        assert words not in methods(ward)


@pytest.mark.parametrize(("low", "high", "words"), [(0.4, 0.6, "chance"), (0.55, 0.6, "worse"), (0.7, 0.9, "hold")])
def test_the_verdict_doubts_a_model_that_fails_on_the_external_sites(ward, low, high, words):
    run = Run.of(ward.layout, ward.parameters)
    run.evidence.intervals.external["stack"] = {"auroc": Span(value=high, low=low, high=high)}
    assert words in findings(run)[-1]
