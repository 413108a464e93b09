"""The product as users run it: real dvc and the README's commands. The tests share one project, and run in order."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from dvc.repo import Repo
from projects import ROOT, TINY, Project, contents

from cxrfusion import InputError, Study

pytestmark = pytest.mark.slow
PROGRAMS = Path(sys.executable).parent
# No environment is activated: dvc and cxrfusion are called by their paths.
ENVIRONMENT = os.environ | {"PATH": os.defpath}
ADMISSION = "targets: {admission: {column: admitted, classes: {home: [N], admitted: [Y]}}}"
AFTER_TRAINING = {"evaluate", "refit", "explain", "report"}


def shell(command, folder, fails=False):
    command = re.sub(r"(^|&& )(dvc|cxrfusion) ", rf"\1{PROGRAMS}/\2 ", command)
    done = subprocess.run(
        command, shell=True, cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert bool(done.returncode) == fails and "Traceback" not in done.stdout, done.stdout
    return done.stdout


def stages_run(output):
    return set(re.findall(r"Running stage '(.+)'", output))


def readme_commands():
    """`make` and the installs are what scripts/test-install runs."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    lines = (line.split("  #")[0].strip() for block in blocks for line in block.replace("\\\n", "").splitlines())
    return [line for line in lines if line.startswith(("dvc ", "cxrfusion ", "ln "))]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    parent = tmp_path_factory.mktemp("dvc")
    shell(readme_commands()[2].split("&&")[0], parent)
    project = Project(parent / "study").set(**TINY).set(approaches=["hierarchical"], model={"pretrained": False})
    project.output = shell("dvc repro && git add -A && git commit -qm 'Run the demo'", project.root)
    return project


def test_the_demo_says_what_it_is_and_a_second_run_only_plans(study):
    assert "untrained" in study.output and "simulated" in study.output and not (study.root / "src").exists()
    assert stages_run(shell("dvc repro", study.root)) == {"plan"}
    assert shell("git status --porcelain", study.root) == ""


def test_python_gives_the_same_files_as_dvc(study, finished):
    for name in ("models/hierarchical", "training/hierarchical", "synthetic"):
        assert contents(study.root / "data" / name) == contents(finished.root / "data" / name) != {}
    assert study.metrics("summary")["hierarchical"] == finished.metrics("summary")["hierarchical"]


def test_dvc_stops_while_python_has_the_project_and_takes_nothing_from_it(study):
    before = contents(study.layout.plan)
    with Study(study.root)._claimed():
        assert "another run is using" in shell("dvc repro", study.root, fails=True)
    assert contents(study.layout.plan) == before


def test_python_stops_between_two_of_dvcs_stages(study):
    with Repo(str(study.root)) as repository, repository.lock, pytest.raises(InputError, match="another run"):
        Study(study.root).run()


def test_a_backbone_reruns_only_what_it_affects(study):
    experiment, diff = readme_commands()[:2]
    ran = stages_run(shell(experiment, study.root))
    assert ran == {"plan", "features@hierarchical", "train@hierarchical", *AFTER_TRAINING}
    changes = shell(diff, study.root).strip().splitlines()
    assert 1 < len(changes) <= 7 and all("hierarchical." in line for line in changes[1:])
    drawn = shell("dvc plots diff --json", study.root)
    assert drawn.count('"rev": "HEAD"') > 100 and drawn.count('"rev": "workspace"') > 100


def test_an_experiment_runs_in_a_temporary_checkout(study):
    assert stages_run(shell("dvc exp run --temp -S seed=3 plan", study.root)) == {"plan"}


def test_a_mistake_stops_with_one_message_and_loses_nothing(study):
    cache = set((study.root / ".dvc/cache").rglob("*"))
    shell("git checkout -q . && sed -i 's/site: hospital/site: clinic/' cohorts/demo.yaml", study.root)
    assert shell("dvc repro", study.root, fails=True).count("error: ") == 1
    assert cache <= set((study.root / ".dvc/cache").rglob("*"))
    assert stages_run(shell("git checkout -q . && dvc checkout -q --force && dvc repro", study.root)) == {"plan"}


def test_after_a_kill_the_next_run_gives_the_same_model(study):
    before, started = contents(study.layout.models), study.root / "data/models/hierarchical.partial/repeat0-fold0"
    command = ["repro", "--force", "--single-item", "train@hierarchical"]
    with subprocess.Popen([PROGRAMS / "dvc", *command], cwd=study.root, env=ENVIRONMENT, start_new_session=True) as run:
        while not started.exists() and run.poll() is None:
            time.sleep(0.005)
        os.killpg(run.pid, signal.SIGKILL)
    assert started.exists() and not (study.root / "data/predictions/hierarchical.csv").exists()
    shell(f"dvc {' '.join(command)}", study.root)
    assert contents(study.layout.models) == before


def test_a_users_files_outlive_the_demo_and_a_checkout_gets_its_own_demo_back(study):
    demo = study.root / "data/raw/demo"
    before, own = contents(demo), [demo / "notes.txt", demo / "dicom/mine.dcm"]
    for path in own:
        path.write_text("mine")
    shell("dvc exp run -S simulate.patients=60 simulate", study.root)
    assert (demo / "clinical.csv").read_bytes() != before[Path("clinical.csv")]
    shell("git checkout -q . && dvc checkout -q --force && dvc repro simulate", study.root)
    for path in own:
        path.unlink()
    assert contents(demo) == before


def test_the_readmes_own_cohort_is_drafted_checked_run_and_scored(study, tmp_path):
    export = Project.new(tmp_path, simulate={"seed": 2}).run("simulate", "simulate").root / "data/raw/demo"
    study.set(approaches=["stack"], modalities=["table"])
    for command in readme_commands()[3:]:
        shell(command.replace("/path/to/export", str(export)).replace("/path/to/new", "data/raw/demo"), study.root)
        if "draft" in command:  # she corrects it
            (study.root / "cohorts/mine.yaml").write_text(
                (study.root / "cohorts/mine.yaml").read_text().partition("targets:")[0] + ADMISSION
            )
    assert "simulated" not in study.metrics("summary")["stack"]
    assert pd.read_csv(study.root / "data/new.csv")["predicted"].count() > 200


def test_ablations_of_her_own_estimator_run_on_an_ignored_cohort_and_resume(study):
    (study.root / "features.py").write_text("from sklearn.naive_bayes import GaussianNB\nclass Bayes(GaussianNB): pass")
    study.set(estimators={"bayes": {"class": "features.Bayes"}})
    before, command = (shell("git status --porcelain", study.root), study.metrics("summary")), "cxrfusion ablate"
    assert shell(f"{command} --approach bayes --only site", study.root).count(": running") == 3
    table = pd.read_csv(study.root / "metrics/ablations.csv").set_index("experiment")
    assert list(table.index) == ["baseline", "without north", "without south"]
    assert table["auroc"]["baseline"] > 0.6
    assert table["low"]["without north"] < table["auroc_difference"]["without north"] < table["high"]["without north"]
    assert shell(f"{command} --approach bayes --only site", study.root).count(": already done") == 3
    (study.root / "metrics/ablations.csv").unlink()
    assert (shell("git status --porcelain", study.root), study.metrics("summary")) == before
    assert "ablate-without-north" in shell("dvc exp list", study.root)


def test_dvc_runs_from_a_subfolder(study):
    assert len(stages_run(shell("dvc repro ../dvc.yaml:plan", study.root / "cohorts"))) == 1


def test_dvc_keeps_the_films_names_inside_the_project(study):
    place = study.root / re.search(r"Repo.site_cache_dir: (.+)", shell("dvc version", study.root))[1]
    assert place.resolve().is_relative_to(study.root.resolve()) and b"IM0000" in b"".join(contents(place).values())


def test_no_patient_id_or_film_is_in_any_git_object(study):
    shell("git add -A && git commit -qm 'Add all that git will take'", study.root)
    stored = subprocess.run(
        ["git", "cat-file", "--batch-all-objects", "--batch"], cwd=study.root, capture_output=True, check=True
    ).stdout
    assert b"balanced_accuracy" in stored and b"SIM000" in (study.root / "data/predictions/stack.csv").read_bytes()
    assert not re.search(rb"SIM\d{6}|IM\d{6}\.dcm|DICM|\x89PNG|\x93NUMPY|PAR1|base64,|PK\x03\x04", stored)
