import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pydicom
import pytest
from format_fixture import in_full_precision
from PIL import Image
from projects import EVERY_APPROACH, ROOT, Project

from cxrfusion import InputError, predict
from cxrfusion.cli import main
from cxrfusion.features.embed import frozen


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    """Other simulated patients."""
    return Project.new(tmp_path_factory.mktemp("new"), simulate={"seed": 1, "patients": 80}).run("simulate", "simulate")


@pytest.fixture
def export(new, tmp_path):
    return new.copy(tmp_path / "new")


def score(finished, export, approach="logistic", **options):
    raw = export.root / "data/raw/demo"
    return predict(finished.root / "data/models" / approach, raw / "clinical.csv", raw / "dicom", **options)


@pytest.mark.parametrize("approach", EVERY_APPROACH)
def test_a_fold_model_reproduces_its_test_predictions_from_the_raw_files(finished, approach):
    own = finished.predictions(approach).query("fold == 1").set_index("film")
    again = score(finished, finished, approach, fold="repeat0-fold1").rows
    if approach == "clinical":  # it looks for no film, so another model says which is each row's
        again["film"] = score(finished, finished).rows["film"]
    again = again.drop_duplicates("film").set_index("film").loc[own.index]
    np.testing.assert_allclose(again.filter(like="p_"), own.filter(like="p_"), atol=1e-4)
    assert again["predicted"].tolist() == own["predicted"].tolist()


def test_every_row_gets_a_prediction_or_a_reason_in_its_own_place(finished, export):
    with export.raw_table() as table:
        table.drop(columns=["finding", "radiologist", "hospital", "admitted"], inplace=True)
    found = score(finished, export)
    rows, scored = found.rows, found.rows["predicted"].notna()
    assert found.scores is None and rows["patient"].tolist() == table["patient_id"].tolist()
    assert 0 < (~scored).sum() < 6 and rows["note"].str.startswith("not scored: ").equals(~scored)
    assert rows.duplicated().equals(table.duplicated()) and table.duplicated().any()
    assert set(rows.loc[rows["predicted"] == "covid19", "path"]) == {"pneumonia > viral > covid19"}
    assert rows.loc[scored, "conformal_set"].str.contains("adenovirus").all()  # too rare to be ruled out


def test_labels_give_an_external_validation_that_leaves_out_training_patients(finished, new):
    scores = score(finished, new).scores
    assert scores["cases"] > 70 and scores["intervals"]["auroc"]["low"] < scores["auroc"] and scores["auroc"] > 0.6
    seen = score(finished, finished).scores
    assert seen["excluded"]["row: patient with a film in the training data"] > 200 and seen["cases"] < 20


def test_inputs_unlike_the_training_data_are_noted(finished, new, export):
    before = score(finished, new).rows.dropna(subset="predicted")
    assert before["note"].str.contains("unlike").mean() < 0.15
    path = export.root / "data/raw/demo/dicom" / before["film"].iloc[0]
    dataset = pydicom.dcmread(path)
    dataset.set_pixel_data(np.rot90(dataset.pixel_array).copy(), dataset.PhotometricInterpretation, 12)
    dataset.save_as(path)
    with export.raw_table() as table:
        table.loc[before.index[3], "lab_creatinine"] = "0.84"
        table.loc[before.index[4], "lab_sodium"] = "14"
        table.loc[before.index[1], "age":"med_003"] = ""
        table.loc[before.index[2], "nationality"] = "unheard of"
    rows = score(finished, export).rows.loc[before.index]
    assert rows["predicted"].notna().all() and "not used: lab_creatinine '0.84'" in rows["note"].iloc[3]
    assert "film put right: turned" in rows["note"].iloc[0] and "no values in the table" in rows["note"].iloc[1]
    np.testing.assert_allclose(rows.filter(like="p_").iloc[0], before.filter(like="p_").iloc[0], atol=1e-4)
    assert "check the units: lab_sodium" in rows["note"].iloc[4]


def test_a_missing_column_is_named(finished, export):
    with export.raw_table() as table:
        table.drop(columns=["lab_crp", "sex"], inplace=True)
    with pytest.raises(InputError, match="lacks 2 column.*lab_crp, sex"):
        score(finished, export)
    assert score(finished, export, "cascade").rows["predicted"].count() > 70


def test_a_table_model_scores_patients_without_films(project, new):
    project.set(modalities=["table"], approaches=["risk"]).fit()
    assert (
        predict(project.root / "data/models/risk", new.root / "data/raw/demo/clinical.csv")
        .rows["predicted"]
        .notna()
        .all()
    )


def test_a_model_trained_on_a_cohorts_masks_asks_for_them(project):
    raw, description = project.root / "data/raw/demo", project.root / "cohorts/demo.yaml"
    (raw / "masks").mkdir()
    for film in (raw / "dicom").rglob("*.dcm"):
        Image.fromarray(np.pad(np.full((48, 48), 255, np.uint8), 24)).save(raw / "masks" / f"{film.stem}.png")
    description.write_text(description.read_text() + "masks: masks\n")
    project.set(approaches=["ensemble"], ensemble={"features": ["radiomics"]}).fit()
    with pytest.raises(InputError, match="own lung masks.*--masks"):
        score(project, project, "ensemble")
    own = project.predictions("ensemble").query("fold == 0").set_index("film")
    again = score(project, project, "ensemble", masks=raw / "masks", fold="repeat0-fold0").rows
    again = again.drop_duplicates("film").set_index("film").loc[own.index]
    np.testing.assert_allclose(again.filter(like="p_"), own.filter(like="p_"), atol=1e-4)


def test_the_command_writes_rows_scores_and_maps_from_a_copied_model(finished, new, tmp_path, monkeypatch):
    shutil.copytree(finished.root / "data/models/joint", tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    raw = new.root / "data/raw/demo"
    main(
        [
            "predict",
            "model",
            "--table",
            str(raw / "clinical.csv"),
            "--images",
            str(raw / "dicom"),
            "--out",
            "out.csv",
            "--grad-cam",
            "maps",
        ]
    )
    rows = pd.read_csv("out.csv")
    assert set(rows["grad_cam"].dropna()) == {path.name for path in (tmp_path / "maps").iterdir()} != set()
    assert json.loads((tmp_path / "out.metrics.json").read_text())["simulated"] is True


def test_a_model_folder_holds_no_pickle(finished):
    files = [path for path in (finished.root / "data/models").rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".npz", ".safetensors"}
    for path in (each for each in files if each.suffix == ".npz"):
        with np.load(path, allow_pickle=False) as arrays:
            assert all(array.dtype != object for array in arrays.values())


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("model.json", '{"format": 99}', "format 99"),
        ("repeat0-fold1/state.safetensors", "cut", "damaged or incomplete"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(project, new, file, content, message):
    (project.root / "data/models/logistic" / file).write_text(content)
    with pytest.raises(InputError, match=message):
        score(project, new)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("archive", "count"), [("format-1.zip", 6), ("format-1-stack.zip", 1), ("format-1-clinical.zip", 1)]
)
def test_models_of_every_released_format_still_predict_the_same(tmp_path, archive, count):
    shutil.unpack_archive(ROOT / "tests/fixtures" / archive, tmp_path)
    models = sorted((tmp_path / "models").iterdir())
    assert len(models) == count
    with in_full_precision():
        for model in models:
            found = predict(model, tmp_path / "table.csv", tmp_path / "films").rows
            expected = pd.read_csv(tmp_path / f"{model.name}.csv")
            np.testing.assert_allclose(found.filter(like="p_"), expected.filter(like="p_"), atol=0.01)
    frozen.cache_clear()


def test_no_copy_of_a_film_outlives_a_termination(finished, tmp_path):
    raw, scratch = finished.root / "data/raw/demo", tmp_path / "scratch"
    scratch.mkdir()
    code = "import sys, cxrfusion; cxrfusion.predict(*sys.argv[1:])"
    command = [sys.executable, "-c", code, finished.root / "data/models/logistic", raw / "clinical.csv", raw / "dicom"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}) as run:
        while not list(scratch.glob("*/*.npy")) and run.poll() is None:
            time.sleep(0.01)
        run.terminate()
    assert run.returncode and list(scratch.rglob("*.np?")) == []
