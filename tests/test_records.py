"""Several tables, criteria, folders and findings, and the manual's recipe for each."""

import re

import numpy as np
import pandas as pd
import pytest
from exports import TARGET, chest, dicom, ingested
from PIL import Image
from projects import DEFAULTS, ROOT

from cxrfusion import InputError
from cxrfusion.cohort.cautions import cautions
from cxrfusion.cohort.description import Cohort, Description
from cxrfusion.cohort.ingest import ingest
from cxrfusion.cohort.survey.folder import survey
from cxrfusion.cohort.target import Target
from cxrfusion.commands.draft import description_text
from cxrfusion.pipeline.documents import read_document

PEOPLE = "id,finding,age\nA,well,17\nB,ill,18\nC,well,>89\nD,ill,\nE,ill,40\n"
AGE = {"features": {"numeric": ["age"]}}


def described(folder, text, **files):
    for name, table in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        table.to_excel(folder / name, index=False) if name.endswith("xlsx") else table.to_csv(
            folder / name, index=False
        )
    (folder / "own.yaml").write_text(text)
    (folder / "scratch").mkdir()
    cohort = Cohort("own", read_document(folder / "own.yaml", Description), folder)
    return ingest(cohort, None, folder / "scratch", DEFAULTS.ingest, None)


def recipe(heading):
    return re.search(rf"## {heading}\n.*?```yaml\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL)[1]


def picture(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((chest(seed) * 255).astype(np.uint8)).save(path)


def test_a_join_neither_multiplies_nor_drops_a_row(tmp_path):
    keys = {"join": [{"table": "more.csv", "key": "id"}], "features": {"numeric": ["bmi"]}}
    (tmp_path / "more.csv").write_text("ID,bmi\ne,25\nB,22\nB,22\nA,21\nZ,30\n")
    found = ingested(tmp_path, PEOPLE, **keys)
    np.testing.assert_array_equal(found.table["bmi"], [21, 22, np.nan, np.nan, 25])
    assert list(found.flow.tables.values()) == [2, 1, 1]
    (tmp_path / "more.csv").write_text("id,bmi\nB,22\nB,23\n")
    with pytest.raises(InputError, match="lines 2 and 3 both have"):
        ingested(tmp_path, PEOPLE, **keys)


def test_listed_files_must_have_the_same_columns(tmp_path):
    (tmp_path / "later.csv").write_text("Alter,id,finding\n50,F,well\n")
    with pytest.raises(InputError, match="only one has age, alter"):
        ingested(tmp_path, PEOPLE, table=["table.csv", "later.csv"], **AGE)
    assert ingested(tmp_path, table=["table.csv", "later.csv"], rename={"Alter": "age"}, **AGE).table["age"][5] == 50


@pytest.mark.parametrize(
    ("entries", "kept"), [(">= 18", "BCEF"), (["> 17", "<= 89"], "BEF"), ("!= 40", "ABCDF"), (["17", ">= 40"], "ACEF")]
)
def test_where_compares(tmp_path, entries, kept):
    found = ingested(tmp_path, PEOPLE + "F,well,50\n", targets={"adults": TARGET | {"where": {"age": entries}}}, **AGE)
    assert "".join(found.cases.frame["patient"]) == kept


def test_findings_in_one_cell_and_in_columns_read_alike(tmp_path):
    rows = [
        "A,Effusion|Mass,1,1.0,1",
        "B,No Finding,0,,2",
        "C,mass ; Hernia,,yes,3",
        "D,Effusion?,-1,0,4",
        "E,no mass,0,0,5",
    ]
    text = "\n".join(["id,labels,eff,mass,age", *rows])
    targets = [
        {"column": "labels", "findings": ["Effusion", "Mass"], "uncertain": ["?"]},
        {"findings": {"Effusion": "eff", "Mass": "mass"}, "uncertain": ["-1"]},
    ]
    for target in targets:
        found = ingested(tmp_path, text, targets={"findings": target}, **AGE)
        assert [each.labels.tolist() for each in found.cases.questions] == [[1, 0, 0, -1, 0], [1, 0, 1, 0, 0]]
        assert (found.flow.classes, found.flow.unknown) == ({"Effusion": 1, "Mass": 2}, {"Effusion": 1})
    with pytest.raises(InputError, match="would inflate every score"):
        ingested(tmp_path, text, targets={"findings": targets[1]}, features={"categorical": ["mass"]})


@pytest.mark.parametrize(
    ("cells", "masses"),
    [
        (["Mass", "Effusion", "Mass|Effusion"], [1, 0, 1]),
        (["Mass", "Effusion", "no effusion/mass", "no effusion; mass", "not read"], [1, 0, -1, 1]),
    ],
)
def test_a_finding_is_not_guessed(tmp_path, cells, masses):
    text = "id,labels,age\n" + "".join(f"P{at},{cell},{40 + at}\n" for at, cell in enumerate(cells))
    found = ingested(tmp_path, text, targets={"own": {"column": "labels", "findings": ["Effusion", "Mass"]}}, **AGE)
    assert found.cases.questions[1].labels.tolist() == masses


def test_a_row_of_blanks_is_unread_where_absence_is_written_out(tmp_path):
    text, target = "id,a,b,age\nA,1,0,30\nB,0,1,40\nC,,,50\n", {"own": {"findings": ["a", "b"]}}
    assert ingested(tmp_path, text, targets=target, **AGE).flow.excluded == {"row: no label": 1}
    assert ingested(tmp_path, text.replace(",0,", ",,"), targets=target, **AGE).flow.excluded == {}


@pytest.mark.parametrize(
    "classes", [("non_survivor", "survivor"), ("readmitted", "home"), ("discharged", "not_discharged")]
)
def test_the_event_does_not_depend_on_the_order_of_the_classes(classes):
    keys = {"column": "x", "duration": "days", "horizon": 30}
    for order in (classes, classes[::-1]):
        assert Target(classes={name: [name] for name in order}, **keys).focus_among(order) == classes[0]
    with pytest.raises(ValueError, match="name the class that is the event"):
        Target(classes={"a": ["a"], "b": ["b"]}, **keys)


def test_a_duration_that_survivors_lack_stops(tmp_path):
    text = "id,finding,days,age\n" + "".join(f"W{at},well,,30\nI{at},ill,{50 * at},40\n" for at in range(12))
    with pytest.raises(InputError, match="blank in 12 of the 12 rows"):
        ingested(tmp_path, text, targets={"own": TARGET | {"duration": "days", "horizon": 365}}, **AGE)


def test_a_renaming_merges_no_two_units(tmp_path):
    with pytest.raises(InputError, match="state different units"):
        ingested(tmp_path, PEOPLE, rename={"CRP (mg/L)": "crp", "CRP (mg/dL)": "crp"}, **AGE)


def test_an_exception_that_no_row_has_is_named(tmp_path):
    (line,) = cautions(ingested(tmp_path, PEOPLE, targets={"own": TARGET | {"where": {"id": "!= A, B"}}}, **AGE))
    assert "'A, B', but none is" in line


def test_an_outer_folder_gives_no_film_its_class(tmp_path):
    for seed, name in enumerate(["ill/a", "well/b", "other/c", "well/ill/d"]):
        picture(tmp_path / f"films/ill/{name}.png", seed)
    found = ingested(
        tmp_path, table=None, images="films", patient="path", targets={"own": {"classes": TARGET["classes"]}}
    )
    assert found.cases.frame["film"].tolist() == ["ill/ill/a.png", "ill/well/b.png"]


def test_check_names_features_from_during_the_stay(tmp_path):
    text = "id,finding,age,length_of_stay,is_icu\nA,well,30,2,0\nB,ill,40,9,1\n"
    assert not cautions(ingested(tmp_path, text, **AGE))
    (line,) = cautions(
        ingested(tmp_path, text, features={"numeric": ["age", "length_of_stay"], "categorical": ["is_icu"]})
    )
    assert "during the stay: length_of_stay, is_icu." in line


def test_the_recipe_for_a_long_table(tmp_path):
    stays = {"mrn": [1, 2, 3], "admitted": "2021-03-01 10:00", "age": [50, 60, 70], "sex": "F", "died": list("NYY")}
    stays["death_time"] = ["", "2021-03-01 20:00", "2021-03-09 20:00"]
    labs = {"mrn": [1, 3, 3], "drawn": ["2021-03-01 05:00", "2021-03-02 09:00", "2021-03-03 09:00"], "test": "crp"}
    files = {"admissions.csv": pd.DataFrame(stays), "labs.csv": pd.DataFrame(labs).assign(result=[4, 5, 6])}
    assert described(tmp_path, recipe("Labs in a long table"), **files).table["crp max"].tolist() == [4, 5]


def test_the_recipe_for_a_row_for_each_draw(tmp_path):
    start, hour = pd.Timestamp("2021-03-01 10:00"), pd.Timedelta(hours=1)
    rows = [
        {"record_id": each, "admitted": start, "discharged": start + 99 * hour, "age": 60, "outcome": each}
        for each in (0, 1)
    ]
    rows += [
        {"record_id": each, "drawn": start + hours * hour, "ldh": 200 + hours + each, "crp": 5, "lymph%": 20}
        for each in (0, 1)
        for hours in (30, 10, 20)
    ]
    found = described(tmp_path, recipe("A row for each draw, in one table"), **{"draws.xlsx": pd.DataFrame(rows)})
    assert found.table.to_dict("list") == {
        "age": [60, 60],
        "crp first": [5, 5],
        "ldh first": [210, 211],
        "lymph% first": [20, 20],
    }


def test_the_recipe_for_several_files(tmp_path):
    files = {
        "admissions_2020.csv": pd.DataFrame(
            {"mrn": [1, 2, 3], "age": [17, 30, 40], "spo2": 95, "ward": ["ER", "ER", "OR"]}
        ),
        "admissions_2021.csv": pd.DataFrame({"mrn": [4, 5], "Alter": [50, 60], "spo2": 90, "ward": "ED"}),
        "outcomes.csv": pd.DataFrame({"mrn": [1, 2, 3, 4], "icu": [0, 0, 1, 1]}),
    }
    found = described(tmp_path, recipe("Several files, and who is eligible"), **files)
    assert found.table["age"].tolist() == [30, 50]
    assert [reason.rpartition(": ")[2] for reason in found.flow.excluded] == ["age >= 18", "ward ER, ED", "no label"]


def test_the_recipe_for_folders_and_what_is_said_without_a_patient(tmp_path):
    names = ["train/NORMAL/IM-0115-0001", "test/NORMAL/IM-0115-0002", "test/PNEUMONIA/person1_virus_6", "other/person2"]
    for seed, name in enumerate(names):
        picture(tmp_path / f"chest_xray/{name}.jpeg", seed)
    found = described(tmp_path, recipe("A folder for each class"))
    assert (found.flow.classes, found.flow.patients, found.flow.cautions) == ({"normal": 2, "pneumonia": 1}, 2, [])
    assert sum(found.flow.excluded.values()) == 1
    keys = {
        "table": None,
        "patient": "dicom.PatientID",
        "targets": {"kind": {"classes": {"a": "normal", "b": "pneumonia"}}},
    }
    assert "the folds may share patients" in ingested(tmp_path, images="chest_xray", **keys).account()
    for seed, (folder, patient) in enumerate([("normal", "P1"), ("normal", "P1"), ("pneumonia", "P2")]):
        dicom(tmp_path / f"dicom/{folder}/{seed}.dcm", seed=seed, PatientID=patient)
    found = ingested(tmp_path, images="dicom", **keys)
    assert (found.flow.patients, found.flow.cautions) == (2, [])


def test_the_recipe_for_a_horizon(tmp_path):
    table = pd.DataFrame(
        {"id": range(5), "age": 60, "albumin": 4, "died": [1, 1, 0, 0, 1], "days_followed": [730, 731, 729, 730, ""]}
    )
    found = described(tmp_path, recipe("An event within a horizon"), **{"follow_up.csv": table})
    assert found.cases.labels.tolist() == [1, 0, -1, 0] and found.flow.excluded == {"row: no follow-up time": 1}


def test_the_recipe_for_mimic_cxr(tmp_path):
    films = pd.DataFrame(
        {
            "dicom_id": [f"02aa804e-bde0afdd-{each}" for each in range(5)],
            "subject_id": [10000032, 10000032, 10000032, 10000764, 10000898],
            "study_id": [50414267, 50414267, 53189527, 57375967, 50771383],
            "ViewPosition": ["PA", "LATERAL", "AP", "AP", "PA"],
            "StudyDate": [21800506, 21800506, 21800626, 21321015, 21880312],
            "StudyTime": [213014.531, 213014.531, 80556.875, 1215.0, 125501.842],
        }
    )
    for row in films.itertuples():
        picture(tmp_path / f"files/p10/p{row.subject_id}/s{row.study_id}/{row.dicom_id}.jpg", row.Index)
    labels = films[["subject_id", "study_id"]].drop_duplicates()
    labels = labels.assign(
        Edema=[None, 1, -1, 0], Pneumonia=[1, None, None, None], **{"Pleural Effusion": [0, 1, 1, None]}
    )
    labs = [
        (10000032, 50912, "2180-05-06 21:00:00", 1.1),
        (10000032, 50912, "2180-05-06 21:31:00", 9.9),
        (10000032, 50963, "2180-06-26 08:05:00", 900),
        (10000764, 51301, "2132-10-14 23:00:00", 12.5),
        (10000764, 51301, "2132-10-15 00:13:00", 30),
        (10000764, 50971, "2132-10-14 23:00:00", 4.2),
    ]
    names = {50912: "Creatinine", 51301: "White Blood Cells", 50963: "NTproBNP", 50971: "Potassium"}
    files = {
        "mimic-cxr-2.0.0-metadata.csv.gz": films,
        "mimic-cxr-2.0.0-chexpert.csv.gz": labels,
        "hosp/patients.csv.gz": pd.DataFrame(
            {"subject_id": [10000032, 10000764], "gender": ["F", "M"], "anchor_age": [52, 86]}
        ),
        "hosp/labevents.csv.gz": pd.DataFrame(labs, columns=["subject_id", "itemid", "storetime", "valuenum"]),
        "hosp/d_labitems.csv.gz": pd.DataFrame(names.items(), columns=["itemid", "label"]),
    }
    found = described(tmp_path, recipe("MIMIC-CXR with MIMIC-IV"), **files)
    assert found.table.drop(columns="gender").fillna(0).to_dict("list") == {
        "anchor_age": [52, 52, 86, 0],
        "Creatinine last": [1.1, 0, 0, 0],
        "NTproBNP last": [0, 900, 0, 0],
        "White Blood Cells last": [0, 0, 12.5, 0],
    }
    assert found.table["gender"].isna().tolist() == [False, False, False, True]
    assert [each.labels.tolist() for each in found.cases.questions] == [[0, 1, -1, 0], [0, 1, 1, 0], [1, 0, 0, 0]]


def drafted(folder):
    return described(folder, description_text(survey(folder, None, None, None), "own"))


@pytest.mark.parametrize("is_apart", [True, False])
def test_a_long_table_is_drafted(tmp_path, is_apart):
    rng = np.random.default_rng(0)
    stays = pd.DataFrame({"patient_id": np.arange(30) + 100, "age": rng.integers(20, 90, 30), "died": [0, 1] * 15})
    stays["admitted"] = pd.Timestamp("2021-03-13 10:00") + pd.to_timedelta(np.arange(30), "D")
    labs = stays.merge(pd.DataFrame({"test": ["crp", "ldh"] * 3, "hours": [1, 1, 5, 5, 50, 50]}), how="cross")
    labs = labs.assign(
        drawn=labs["admitted"] + pd.to_timedelta(labs.pop("hours"), "h"), result=rng.integers(100, 200, 180)
    )
    labs[["patient_id", "drawn", "test", "result"] if is_apart else list(labs)].to_csv(
        tmp_path / "labs.csv", index=False
    )
    if is_apart:
        stays.to_csv(tmp_path / "stays.csv", index=False)
    found = drafted(tmp_path)
    assert found.table["age"].tolist() == stays["age"].tolist() and set(found.table["ldh count"]) == {2}


def test_folders_are_drafted(tmp_path):
    for seed in range(12):
        picture(
            tmp_path
            / f"{['train', 'test'][seed % 2]}/{['Normal', 'COVID'][seed // 6]}/images/person{seed // 2}_{seed}.png",
            seed,
        )
    found = drafted(tmp_path)
    assert (found.flow.classes, found.flow.patients) == ({"covid": 6, "normal": 6}, 6)
