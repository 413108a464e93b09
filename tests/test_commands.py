import shutil
import socket

import pytest
import timm
from projects import SHARED, Project, needs_shared
from safetensors.torch import save_file

from cxrfusion import InputError
from cxrfusion.cli import main
from cxrfusion.cohort.description import Cohort
from cxrfusion.cohort.ingest import ingest
from cxrfusion.commands.ablate import factors_of, grid
from cxrfusion.commands.check import check
from cxrfusion.features import weights
from cxrfusion.models.registry import create
from cxrfusion.models.sources import load_plan


@pytest.fixture
def mine(finished, tmp_path, monkeypatch):
    """A project whose raw files have no description yet."""
    project = Project.new(tmp_path, model={"pretrained": False}, approaches=["logistic"])
    shutil.copytree(finished.root / "data/raw/demo", tmp_path / "data/raw/demo")
    (tmp_path / "data/raw/mine").symlink_to(tmp_path / "data/raw/demo")
    monkeypatch.chdir(tmp_path)
    return project


def test_a_draft_finds_the_roles_and_keeps_patients_and_outcomes_out(mine):
    with mine.raw_table() as table:
        table["PatientName"] = [f"Name{row}" for row in table.index]
        table["ward code"] = 40_000_000 + 7 * table.index
        table.loc[0, "finding"] = "see Name0"
    main(["draft", "mine"])
    found, text = Cohort.named("mine", mine.layout).description, (mine.root / "cohorts/mine.yaml").read_text()
    assert (found.patient, found.time, found.images, found.site) == ("patient_id", "visit_time", "dicom", "hospital")
    assert found.targets["diagnosis"].column == "finding" and "covid_19" in found.targets["diagnosis"].tree.leaves
    assert len(found.features.numeric) == 28 and found.features.categorical == [
        "sex",
        "nationality",
        "med_001",
        "med_002",
        "med_003",
    ]
    assert "survival: looks like an outcome" in text and "PatientName: looks like a name" in text
    assert "SIM0" not in text and "Name0" not in text
    assert check("mine", mine.parameters, mine.layout).errors == []
    with pytest.raises(SystemExit, match="never overwritten"):
        main(["draft", "mine"])


def drafted(mine, rows):
    (mine.root / "data/raw/small").mkdir()
    (mine.root / "data/raw/small/table.csv").write_text("\n".join(rows))
    main(["draft", "small"])
    return (mine.root / "cohorts/small.yaml").read_text()


ROWS = [f"P{i:03},{['well', 'ill'][i % 2]},{'fm'[i // 2 % 2]},{40 + i},note {i},Name{chr(65 + i)}" for i in range(24)]


@pytest.mark.parametrize("above", [[], ["Ward export,2021-03-01", ""]])
@pytest.mark.parametrize("header", ["patient_id,diagnosis,sex,age,,", "patient_id,diagnosis,sex,2021,remark,name"])
def test_a_draft_never_takes_a_patient_for_the_header(mine, above, header):
    text = drafted(mine, [*above, header, *ROWS])
    assert "patient: patient_id" in text and "P0" not in text and "note " not in text


@pytest.mark.parametrize("above", [[], ["Ward export"]])
@pytest.mark.parametrize(
    "first", [",7" * 12, ",not done" * 12, ",haemolysed" * 12, "".join(f",<{i}" for i in range(12))]
)
def test_a_table_without_a_header_gets_no_draft(mine, above, first):
    with pytest.raises(SystemExit, match="no header"):
        drafted(mine, [*above, ROWS[0] + first, *(row + ",1.5" * 12 for row in ROWS[1:])])
    assert not (mine.root / "cohorts/small.yaml").exists()


def test_the_simulator_replaces_its_own_files_and_no_others(mine):
    demo = mine.root / "data/raw/demo"
    own = [demo / "notes.txt", demo / "dicom/2020/IM999999.dcm"]
    for path in own:
        path.write_text("mine")
    mine.set(simulate={"patients": 60}).run("simulate", "simulate")
    assert all(path.read_text() == "mine" for path in own) and len(list(demo.rglob("*.dcm"))) < 70
    (demo / "clinical.csv").write_text("patient_id,finding\n1,TB\n")
    with pytest.raises(InputError, match="clinical.csv is not the simulator's"):
        mine.run("simulate", "simulate")
    assert (demo / "clinical.csv").read_text().endswith("1,TB\n")


def test_a_link_to_a_withdrawn_film_is_counted_and_stops_nothing(mine, tmp_path):
    (mine.root / "cohorts/mine.yaml").write_bytes((mine.root / "cohorts/demo.yaml").read_bytes())
    (mine.root / "data/raw/mine/dicom/gone.dcm").symlink_to(tmp_path / "gone.dcm")
    mine.set(cohort="mine", approaches=["cascade"]).run("plan", "ingest", skip=("simulate",))
    assert "gone.dcm" in (mine.root / "data/exclusions.csv").read_text()


def test_a_dropped_approach_leaves_nothing_behind_but_the_users_copies(project):
    shutil.copytree(project.root / "data/models/risk", project.root / "data/models/kept")
    (project.root / "data/inputs/export.csv").touch()
    project.set(approaches=["stack"]).run(last="plan")
    assert (project.root / "data/inputs/export.csv").exists()
    left = {
        name: sorted(each.name for each in (project.root / "data" / name).iterdir())
        for name in ("models", "predictions")
    }
    assert left == {"models": ["kept", "stack"], "predictions": ["stack.csv"]}


@needs_shared
@pytest.mark.parametrize(
    ("name", "patient", "film", "label"),
    [
        ("cohen", "patientid", "filename", "finding"),
        ("rsna", "patientId", "patientId", "class"),
        ("nih", "Patient ID", "Image Index", "Finding Labels"),
        ("einstein", "Patient ID", None, "SARS-Cov-2 exam result"),
        ("support", "column 1", None, "death"),
        ("stonybrook", "to_patient_id", None, "last.status"),
        ("physionet", "RecordID", None, "In-hospital_death"),
    ],
)
def test_drafts_of_the_public_cohorts(mine, name, patient, film, label):
    (mine.root / "data/raw/public").symlink_to(SHARED / name)
    main(["draft", "public"])
    cohort = Cohort.named("public", mine.layout)
    found, (target,) = cohort.description, cohort.description.targets.values()
    assert (found.patient, found.film, target.column) == (patient, film, label)
    chosen = " ".join(found.features.numeric + found.features.categorical).lower()
    assert not any(word in chosen for word in ("surv", "icu", "tubat", "addmited", "notes", "url", "dead", "image"))
    assert film or len(ingest(cohort, None, mine.root, mine.parameters.ingest, None).cases) > 800


VISITS = [
    "Visit ID,Hospital No,Alter,Width,smoker,died,severe: yes?",
    *(
        f"V{900 + i},{55010 + i // 3},{40 + i // 3:03}Y,{2000 + i},{i % 2},{i // 3 % 2},{'YN'[i % 2]}"
        for i in range(60)
    ),
]


def test_a_draft_goes_by_content_and_asks_where_it_is_unsure(mine, capsys):
    text = drafted(mine, [VISITS[0].replace("smoker", "outcome"), *VISITS[1:]])
    found = Cohort.named("small", mine.layout).description
    assert (found.patient, found.features.numeric) == ("Hospital No", ["Alter"])
    assert "# CHECK: Is outcome what you want to predict? Other candidates: died" in text
    assert "Other candidates: died" in capsys.readouterr().out


def test_a_draft_takes_the_users_word_and_check_shows_each_case(mine):
    drafted(mine, VISITS)
    (mine.root / "cohorts/small.yaml").unlink()
    main(["draft", "small", "--patient", "hospital no", "--label", "Severe: yes?"])
    path = mine.root / "data/raw/small/table.csv"
    path.write_text(path.read_text().replace("Width", "note").replace("Visit ID", "note"))
    description = mine.root / "cohorts/small.yaml"
    description.write_text(description.read_text() + "missing: [-999]\n")
    main(["check", "small"])
    lines = (mine.root / "data/check/small.cases.csv").read_text().splitlines()
    assert lines[0] == "patient,film,label,group,Alter,smoker" and len(lines) == 61
    assert (lines[1], lines[4]) == ("55010,,y,0,40.0,0", "55011,,n,1,41.0,1")


def test_check_lists_every_problem_at_once(mine, capsys):
    with mine.raw_table() as table:
        table["med_001"] = (table["finding"].str.contains("COV", case=False)).astype(int)
        table.loc[table["finding"].str.strip().str.casefold() == "rsv", "patient_id"] = table["patient_id"][
            table["finding"] == "RSV"
        ].iloc[0]
        table.loc[9, "lab_crp"], table["bmi"] = "clotted", "obese"
    path = mine.root / "cohorts/demo.yaml"
    path.write_text(path.read_text().replace("site: hospital", "site: hospitl").replace("spo2", "sp02"))
    with pytest.raises(SystemExit, match="A run would fail: 4 error"):
        main(["check", "demo"])
    printed = capsys.readouterr().out
    for part in (
        "'hospitl'",
        "'sp02'",
        "column 'bmi'",
        "class 'rsv' has 1",
        "line 11 'clotted'",
        "('med_001')",
        "'todo'",
        "matches no row: ",
    ):
        assert part in printed
    assert not (mine.root / "data/models").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "  backbone: resnet18 ",
            "  bakbone: resnet18 ",
            "'model.bakbone' is not a known key. Did you mean 'backbone'",
        ),
        ("folds: 2", "folds: 1", "'split.folds': Input should be greater than or equal to 2"),
        ("method: gan", "method: GAN", "'synthesis.method'"),
        ("decision: balanced", "seed: 3", "'seed' is given twice"),
        ("[logistic]", "[logistc]", "Did you mean 'logistic'"),
        ("  c: [", "  cs: [", "'logistic.cs' is not a known key"),
        ("\nrisk:", "\nrisks:", "Did you mean 'risk'"),
        ("backbone: resnet18             # a timm name", "backbone: resnet_18", "Did you mean 'resnet18'"),
        ("cohort: demo", "cohort: rsna", "data/raw/rsna does not exist"),
        ("target: null", "target: deaht", "Did you mean 'death'"),
        (
            "    risk: {trees",
            "    logistic: {sise: [64]}\n    risk: {trees",
            "tuning.space.logistic: 'sise' is not a known key",
        ),
    ],
)
def test_a_bad_parameter_stops_the_first_stage_and_is_named(mine, old, new, message):
    path = mine.root / "params.yaml"
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        mine.run(last="plan")


def test_a_rate_in_exponent_form_is_a_number(mine):
    assert mine.set(impute={"learning_rate": "1e-05"}).parameters.impute.learning_rate == 0.00001


def test_with_saved_weights_nothing_touches_the_network(mine, monkeypatch, tmp_path):
    save_file(timm.create_model("resnet10t").state_dict(), tmp_path / "model.safetensors")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: tmp_path / "model.safetensors")
    mine.set(logistic={"backbone": "resnet10t"}, model={"pretrained": True})
    main(["weights", "carried"])
    weights.hub_file.cache_clear()

    def refuse(*_, **__):
        pytest.fail("the network was touched")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    assert mine.set(model={"weights": "carried"}).fit().metrics("details")["logistic"]["untrained_trunks"] is False
    shutil.move("carried", "elsewhere")
    main(
        [
            "predict",
            "data/models/logistic",
            "--table",
            "data/raw/demo/clinical.csv",
            "--images",
            "data/raw/demo/dicom",
            "--out",
            "out.csv",
            "--weights",
            "elsewhere",
        ]
    )
    assert (tmp_path / "out.csv").read_text().count("covid19") > 50


def test_init_overwrites_nothing_but_still_ignores_patient_data(tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    (tmp_path / ".gitignore").write_text("notes.txt")
    main(["init", str(tmp_path)])
    rules = (tmp_path / ".gitignore").read_text()
    main(["init", str(tmp_path)])
    assert (tmp_path / "params.yaml").read_text() == "mine" and (tmp_path / ".gitignore").read_text() == rules
    assert rules.startswith("notes.txt\n") and "/data/*" in rules
    assert "analytics = false" in (tmp_path / ".dvc/config").read_text()


def test_init_refuses_a_folder_whose_files_a_run_would_replace(tmp_path):
    (tmp_path / "data/images").mkdir(parents=True)
    with pytest.raises(SystemExit, match="would replace .*images"):
        main(["init", str(tmp_path)])
    assert not (tmp_path / "dvc.yaml").exists()


def test_a_factor_that_the_approach_lacks_is_named(mine):
    with pytest.raises(SystemExit, match="'logistic' has no factor 'synthesis'"):
        main(["ablate", "--only", "synthesis"])


def test_the_ablation_grid(finished):
    def cells(name, full=False):
        approach = create(load_plan(name, finished.layout).candidates[0])
        return grid(approach, factors_of(approach, finished.parameters, finished.cases), full)

    assert len(cells("hierarchical")) == 3 + 4 + 2 + 2
    # Without films the trunks make no difference, and the baseline is no cell.
    assert len(cells("hierarchical", full=True)) == (4 * 2 + 1) * 5 * 3 - 1
    assert len(cells("stack", full=True)) == (3 * 2 + 1) * 3 - 1
    assert cells("stack")["without regnetx_002 (plain)"] == {"stack": {"plain_members": []}}
    assert list(cells("cascade").values()) == [{"split": {"train_sites": [site]}} for site in ("south", "north")]
