"""A change makes stale just the stages that it reaches. test_dvc.py shows that DVC acts on the stamps."""

import shutil
import subprocess
import sys

import pytest
from projects import ROOT, Project

from cxrfusion import Study, planning
from cxrfusion.pipeline import stamps as rule
from cxrfusion.planning import stamps


def stamped(project):
    rule._module.cache_clear()
    planning._study.cache_clear()
    study = Study(project.root)
    return stamps(study.layout, study.request)


@pytest.fixture
def stale_after(tmp_path, monkeypatch):
    """The stages whose stamps differ after a change to the project, or to a copy of the package."""
    project = Project.new(tmp_path / "project")
    monkeypatch.setattr(rule, "PACKAGE", shutil.copytree(rule.PACKAGE, tmp_path / "package"))

    def stale(change, prepare=lambda _: None):
        prepare(project)
        before = stamped(project)
        change(project)
        return {name for name, stamp in stamped(project).items() if stamp != before.get(name)}

    yield stale
    rule._module.cache_clear()
    planning._study.cache_clear()


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("approaches/logistic.py", {"train@logistic", "refit", "explain"}),
        ("approaches/stack/blend.py", {"train@stack", "refit", "explain"}),
        ("report/sections/checklists.py", {"report"}),
        ("report/page.css", {"report"}),
        ("synthesis/ctgan.py", {"ctgan", "train@hierarchical"}),
        ("cohort/films/matching.py", {"ingest"}),
        ("pipeline/parameters.py", set()),
        ("commands/ablate.py", set()),
    ],
)
def test_an_edit_to_the_code(stale_after, file, expected):
    path = rule.PACKAGE / file
    assert stale_after(lambda _: path.write_text(path.read_text() + "\nEDITED = 1\n")) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"stack": {"trees": 7}}, {"train@stack"}),
        ({"model": {"backbone": "vgg11"}}, {"features@hierarchical", "train@hierarchical"}),
        ({"synthesis": {"method": "none"}}, {"ctgan", "cgan", "train@hierarchical"}),
        ({"cgan": {"steps": 4}}, {"cgan", "train@hierarchical", "report"}),
        ({"audit": {"shortcut": 0.7}}, {"audit"}),
        ({"estimators": {"forest": {"settings": {"n_estimators": 3}}}}, {"train@forest", "refit", "explain"}),
    ],
)
def test_a_change_of_parameters(stale_after, changes, expected):
    assert stale_after(lambda project: project.set(**changes)) == expected


def test_an_edit_to_one_method_of_study(stale_after, monkeypatch):
    def edit(_):
        path = rule.PACKAGE / "study.py"
        path.write_text(path.read_text().replace('metric("split")', 'metric("folds")'))
        monkeypatch.setattr(planning, "_STUDY", path)

    assert stale_after(edit) == {"split"}


def test_another_version_of_a_library(stale_after, monkeypatch):
    real = rule._version

    def upgrade(_):
        monkeypatch.setattr(rule, "_version", lambda name: "99" if name == "python-gdcm" else real(name))

    assert stale_after(upgrade) == {"simulate", "ingest", "report"}


def test_every_library_in_a_stamp_has_a_version(tmp_path):
    versions = {
        name: each for stamp in stamped(Project.new(tmp_path)).values() for name, each in stamp["libraries"].items()
    }
    assert {"torch", "scikit-learn", "pillow"} <= versions.keys() and None not in versions.values()


def test_an_edit_to_a_script_or_to_the_users_own_weights(stale_after):
    def write(project, content):
        for name in ("stages/audit.py", "weights/resnet18/model.safetensors"):
            (project.root / name).parent.mkdir(parents=True, exist_ok=True)
            (project.root / name).write_text(content)
        project.set(approaches=["logistic"], model={"pretrained": True, "weights": "weights"})

    found = stale_after(lambda project: write(project, "new"), lambda project: write(project, "old"))
    assert found == {"audit", "features@logistic"}


def test_a_film_that_is_withdrawn_behind_a_link(stale_after, tmp_path):
    def export(project):
        shutil.copy(ROOT / "cohorts/demo.yaml", project.layout.cohorts / "mine.yaml")
        for name in ("pacs/a.dcm", "pacs/b.dcm", "project/data/raw/mine/clinical.csv"):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        (project.set(cohort="mine").layout.raw / "mine/dicom").symlink_to(tmp_path / "pacs")

    assert stale_after(lambda _: (tmp_path / "pacs/a.dcm").unlink(), export) == {"ingest"}


def test_planning_imports_nothing_slow(tmp_path):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    blocked = "import sys; sys.modules.update(dict.fromkeys(['torch', 'sklearn', 'pandas', 'xgboost', 'scipy']));"
    code = f"{blocked} import cxrfusion; cxrfusion.Study(sys.argv[1]).plan()"
    done = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0 and (tmp_path / "data/plan/train@stack.json").is_file(), done.stderr
