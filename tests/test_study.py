"""The library as a notebook uses it: DataFrames, the user's own classifiers, and neither git nor DVC."""

import importlib
import json
import re
import shutil
import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from projects import ROOT, TINY, contents, undrawn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from wards import DESCRIPTION, patients
from xgboost import XGBClassifier

from cxrfusion import InputError, Study, load_model
from cxrfusion.cohort.tables.numbers import read_numbers
from cxrfusion.cohort.tables.table import frame_table
from cxrfusion.features import embed
from cxrfusion.models.classifiers import pack, unpack

QUICK = {key: TINY[key] for key in ("split", "impute", "stack", "evaluation")}


class Timid(LogisticRegression):
    """A class of the user's own."""


def described(table):
    return yaml.safe_load(DESCRIPTION) | {"table": table}


OWN = {
    "same": LogisticRegression(C=1, max_iter=300),
    "forest": RandomForestClassifier(10),
    "timid": Timid(C=0.001, class_weight={"died": 3}),
}


def run(root, table=None, **changes):
    approaches = ["stack", "logistic", *OWN, LinearSVC()]
    table = patients(900, 0) if table is None else table
    with undrawn():
        return Study(root).run(described(table), approaches, estimators=OWN, logistic={"c": [1]}, **QUICK | changes)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return run(tmp_path_factory.mktemp("study"))


@pytest.fixture
def root(result, tmp_path):
    return shutil.copytree(result.report.parents[2], tmp_path / "copy")


@pytest.mark.slow
class TestARun:
    def test_a_dataframe_scores_as_its_file_does(self, result, ward):
        assert result.scores.loc["stack"].to_dict() == ward.metrics("summary")["stack"]
        assert list(result.scores.index) == ["stack", "logistic", "same", "forest", "timid", "LinearSVC"]
        assert (result.scores.dtypes == "float64").all() and result.scores["auroc"].min() > 0.7

    def test_an_estimator_gets_what_the_baseline_gets(self, result):
        assert result.scores.loc["same"].tolist() == pytest.approx(result.scores.loc["logistic"].tolist(), abs=1e-5)
        page = result.report.read_text()
        assert "was RandomForestClassifier(n_estimators=10) on the table." in page and "LinearSVC" in page
        assert not hasattr(OWN["forest"], "classes_") and OWN["forest"].random_state is None

    def test_a_repeat_only_plans_and_a_change_reruns_what_it_reaches(self, root, monkeypatch):
        ran = []

        def watch(name, real):
            monkeypatch.setattr(Study, name, lambda *given: (ran.append((name, *given[1:])), real(*given)))

        for name in ("ingest", "features", "train", "evaluate", "explain"):
            watch(name, getattr(Study, name))
        run(root)
        assert ran.pop() == ("ingest",)  # the table is a copy, but gives the same cases
        first = run(root)
        assert ran == []
        monkeypatch.setitem(OWN, "forest", RandomForestClassifier(11))
        run(root)
        assert ran == [("train", "forest"), ("evaluate",), ("explain",)]
        with pytest.raises(InputError, match="a later run has replaced"):
            first.model("forest")
        study = Study(root).configure(described(patients(900, 0).assign(weight=70)))
        stamp = (root / "data/plan/ingest.json").read_text()
        study.plan()
        assert (root / "data/plan/ingest.json").read_text() != stamp

    @pytest.mark.parametrize("name", ["stack", "forest"])
    def test_a_model_gives_each_row_its_prediction_under_its_own_index(self, result, root, tmp_path, name):
        table, own = patients(30, 1), result.model(OWN.get(name, name))
        table.to_csv(tmp_path / "new.csv", index=False)
        expected = load_model(root / "data/models" / name).predict(tmp_path / "new.csv")["p_died"]
        typed = pd.read_csv(tmp_path / "new.csv").sample(frac=1, random_state=0)
        for frame in (typed, typed.convert_dtypes(), typed.drop(columns=["id", "died"])):
            found = own.predict(frame)
            assert found.index.equals(frame.index) and found["p_died"].sort_index().tolist() == pytest.approx(expected)
        assert own.predict(table.set_index("id"))["patient"].tolist() == table["id"].tolist()

    def test_a_model_with_a_foreign_class_must_be_trusted(self, root):
        with pytest.raises(InputError, match="would run test_study.Timid"):
            load_model(root / "data/models/timid")
        assert load_model(root / "data/models/timid", trusted=True).predict(patients(3, 1))["predicted"].notna().all()

    def test_git_would_take_no_patient(self, root):
        subprocess.run("git init -q && git add -A", shell=True, cwd=root, check=True)
        taken = subprocess.run(["git", "ls-files"], cwd=root, capture_output=True, text=True).stdout
        assert "metrics/summary.json" in taken and "data/" not in taken


@pytest.mark.parametrize(
    "classifier",
    [
        HistGradientBoostingClassifier(max_iter=3),
        XGBClassifier(n_estimators=3),
        GradientBoostingClassifier(n_estimators=3),
        KNeighborsClassifier(),
        GridSearchCV(LinearSVC(), {"C": [1, 2]}, cv=KFold(2)),
        CalibratedClassifierCV(LinearSVC(), cv=2),
        MLPClassifier(2, tol=1),
        make_pipeline(SelectKBest(k=2), LinearSVC()),
    ],
)
def test_usual_classifiers_are_stored_and_open_without_trust(classifier):
    matrix = np.random.default_rng(0).normal(size=(60, 4))
    classifier.fit(matrix, matrix[:, 0] > 0)
    assert (unpack(pack(classifier)).predict(matrix) == classifier.predict(matrix)).all()


def test_a_function_that_could_do_harm_is_refused():
    from sklearn.datasets import fetch_openml

    for function in (shutil.rmtree, fetch_openml, np.memmap):
        with pytest.raises(InputError, match=function.__name__):
            unpack(pack(FunctionTransformer(function)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"approaches": [LinearRegression()]}, "no classifier"),
        ({"approaches": [LogisticRegression]}, "cannot be made.*instance"),
        ({"approaches": [make_pipeline(FunctionTransformer(lambda x: x), LinearSVC())]}, "without pickle"),
        ({"approaches": ["own"], "estimators": {"own": {"class": "sklearn.svm.SVM"}}}, "'own' cannot be made"),
        ({"approaches": ["stack"], "estimators": {"stack": LinearSVC()}}, "name that is taken"),
        ({"estimators": {"own": LinearSVC()}}, "would not run"),
        ({"cohort": described(patients(9, 0).assign(id=1e17))}, "lost its last digits"),
        ({"splits": {"folds": 3}}, "Did you mean 'split'"),
        ({"split": {"fold": 3}}, "'split.fold' is not a known key"),
        ({"cohort": described("absent.csv")}, "absent.csv does not exist"),
        ({"cohort": described([1, 2])}, "the table is of the type int"),
        ({"cohort": described(patients(9, 0)) | {"images": "data"}}, "would write in"),
    ],
)
def test_a_mistake_stops_the_run_before_any_work(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        Study(tmp_path).run(**{"cohort": described(patients(9, 0))} | changes)
    assert not (tmp_path / "data/cases").exists()


def test_her_own_code_is_stamped_as_it_is_loaded(tmp_path, monkeypatch):
    def stamp(classifier):
        Study(tmp_path / "study").configure(described(patients(9, 0)), [classifier]).plan()
        return next((tmp_path / "study/data/plan").glob("train@*")).read_text()

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "picking.py").write_text("def pick(rows): return rows")
    (tmp_path / "choosy.py").write_text(
        "from sklearn.svm import LinearSVC\nimport picking\n"
        "class Choosy(LinearSVC):\n    def fit(self, rows, labels): return super().fit(picking.pick(rows), labels)"
    )
    module = importlib.import_module("choosy")
    first = stamp(earlier := module.Choosy())
    (tmp_path / "picking.py").write_text("def pick(rows): return rows[:, :1]")
    assert stamp(module.Choosy()) == first
    importlib.reload(module.picking)
    second = stamp(earlier)
    assert stamp(importlib.reload(module).Choosy()) == second != first
    with pytest.raises(InputError, match="has been redefined"):
        stamp(earlier)


def test_methods_states_every_setting_that_is_no_default(tmp_path):
    classifier = make_pipeline(SelectKBest(mutual_info_classif), XGBClassifier(subsample=0.5))
    Study(tmp_path).configure(described(patients(9, 0)), [classifier]).plan()
    sentence = json.loads((tmp_path / "data/plan/train@Pipeline.json").read_text())["plan"]["sentence"]
    assert "SelectKBest(score_func=mutual_info_classif)" in sentence and "subsample=0.5" in sentence
    assert "None" not in sentence


def test_a_folder_with_the_users_own_data_is_left_alone(tmp_path):
    Study(tmp_path).plan()
    (tmp_path / "data/images").mkdir()
    (tmp_path / "data/images/film.dcm").write_text("hers")
    with pytest.raises(InputError, match="would replace .*images"):
        Study(tmp_path).run()
    assert list(contents(tmp_path / "data/images").values()) == [b"hers"]


@pytest.mark.slow
def test_a_second_run_on_a_folder_in_use_stops(tmp_path, monkeypatch):
    def meanwhile(*_):
        code = "import sys, cxrfusion; cxrfusion.Study(sys.argv[1]).plan()"
        raise RuntimeError(subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True).stderr)

    monkeypatch.setattr(Study, "simulate", meanwhile)
    with pytest.raises(RuntimeError, match="another run is using"):
        Study(tmp_path).run()
    Study(tmp_path).plan()


@given(st.lists(st.floats(-1e14, 1e14) | st.integers(0, 10**6).map(lambda n: n / 1000), min_size=1), st.booleans())
def test_a_dataframes_numbers_are_read_as_they_are_whatever_its_text_uses(values, comma):
    decimal = "comma" if comma else None
    table = frame_table(pd.DataFrame({"number": values, "text": "36,6"}))
    numbers, _ = read_numbers([table.column(name, "") for name in table.header], decimal)
    assert numbers.values.tolist() == values


def test_a_loaded_model_keeps_its_networks(finished, monkeypatch):
    raw = finished.root / "data/raw/demo"
    table, model = pd.read_csv(raw / "clinical.csv").head(3), load_model(finished.root / "data/models/stack")
    first = model.predict(table, images=raw / "dicom")
    embed.frozen.cache_clear()
    monkeypatch.setattr(embed, "ZoneNetwork", None)
    pd.testing.assert_frame_equal(model.predict(table, images=raw / "dicom"), first)
    assert first["film"].str.endswith(".dcm").all()


@pytest.mark.slow
def test_the_manuals_steps_add_an_approach(tmp_path):
    blocks = re.findall(r"```(?:python|yaml)\n(.*?) *```", (ROOT / "docs/development.md").read_text(), re.DOTALL)
    module, section = map(textwrap.dedent, blocks)
    for name in ("dvc.yaml", "params.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    (shutil.copytree(ROOT / "src", tmp_path / "src") / "cxrfusion/approaches/nearest.py").write_text(module)
    (tmp_path / "params.yaml").write_text((ROOT / "params.yaml").read_text() + section)
    patients(200, 0).to_csv(tmp_path / "table.csv", index=False)
    arguments = f"{described(str(tmp_path / 'table.csv'))}, ['nearest'], **{QUICK}"
    code = f"import cxrfusion; print(cxrfusion.Study('{tmp_path / 'study'}').run({arguments}).scores.auroc.nearest)"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path / "src", capture_output=True, text=True)
    assert done.returncode == 0 and float(done.stdout.split()[-1]) > 0.7, done.stderr
    assert "was the nearest class mean" in (tmp_path / "study/data/report/index.html").read_text()


@pytest.mark.slow
def test_the_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in json.loads((ROOT / "docs/study.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            assert cell["outputs"] == []
            exec("".join(cell["source"]), names)
    assert names["result"].scores["auroc"].min() > 0.6 and names["predictions"]["predicted"].notna().all()
