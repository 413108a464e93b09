"""Films meet their rows, and whatever does not is counted."""

import shutil
from dataclasses import replace
from datetime import datetime

import cv2
import numpy as np
import pydicom
import pytest
from exports import TARGET, chest, dicom, ingested
from projects import DEFAULTS, ROOT, SHARED, needs_shared
from pydicom import uid

from cxrfusion.cohort.description import Cohort
from cxrfusion.cohort.films.headers import read_header
from cxrfusion.cohort.ingest import ingest
from cxrfusion.pipeline.layout import Layout

pytestmark = pytest.mark.filterwarnings("ignore:Invalid value for VR")
BY_TIME = {"images": "films", "time": "when"}
BY_NAME = {"images": "films", "film": "film"}
ROWS = "id,when,finding\na,2020-03-01 12:00,ill\nb,2020-03-01 12:00,well\n"


@pytest.fixture
def film(tmp_path):
    seeds = iter(range(1000))

    def write(name, patient, day="20200301", time="120000", **tags):
        return dicom(
            tmp_path / "films" / name, **{"seed": next(seeds)} | tags, PatientID=patient, StudyDate=day, StudyTime=time
        )

    write("a", "a"), write("b", "b")
    return write


def films_of(found):
    return found.cases.frame["film"].tolist()


def test_each_stay_gets_its_own_film_inside_the_window(tmp_path, film):
    film("second", "a", "20200303"), film("far", "c", "20200304", "120001"), film("spare", "b", "20200302")
    found = ingested(tmp_path, ROWS + "a,2020-03-02 06:00,well\nc,2020-03-02 12:00,ill\n", **BY_TIME)
    assert films_of(found) == ["a", "b", "second"]
    assert found.flow.excluded == {
        "row: no film within the time window": 1,
        "file: not the nearest film within the time window": 2,
    }


def test_a_window_can_admit_earlier_films_only(tmp_path, film):
    film("after", "c", time="130000"), film("before", "c", "20200229")
    assert (
        films_of(ingested(tmp_path, ROWS + "c,2020-03-01 12:00,ill\n", **BY_TIME, window_hours=[-48, 0]))[2] == "before"
    )


def test_what_is_no_frontal_chest_film_is_counted_by_reason(tmp_path, film):
    film("ct", "a", Modality="CT"), film("side", "a", ViewPosition="LL"), film("hip", "a", BodyPartExamined="HIP")
    film("described", "a", ViewPosition="", SeriesDescription="Chest LAT")
    film("unknown", "c", ViewPosition="", SeriesDescription="Chest PA and lateral")
    kinds = (
        uid.MediaStorageDirectoryStorage,
        uid.XRayRadiationDoseSRStorage,
        uid.GrayscaleSoftcopyPresentationStateStorage,
    )
    for name, kind in zip(("DICOMDIR", "dose", "state"), kinds, strict=True):
        dataset = pydicom.Dataset()
        dataset.SOPClassUID, dataset.SOPInstanceUID = kind, uid.generate_uid()
        dataset.save_as(tmp_path / "films" / name, implicit_vr=True, enforce_file_format=True)
    (tmp_path / "films/Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0")
    found = ingested(tmp_path, ROWS + "c,2020-03-01,ill\n", **BY_TIME)
    assert found.flow.views == {"PA": 2, "unknown": 1}
    assert found.flow.excluded == {
        "file: DICOM object without an image": 3,
        "file: lateral view": 2,
        "file: CT or another modality than radiography": 1,
        "file: body part other than the chest": 1,
        "file: not a DICOM, PNG, JPEG, TIFF or BMP file": 1,
    }


def test_a_corrupt_film_is_named_and_the_next_one_takes_its_place(tmp_path, film):
    film("cut", "c"), film("later", "c", time="180000"), film("blank", "d", pixels=np.full((64, 64), 9, np.uint16))
    (tmp_path / "films/cut").write_bytes((tmp_path / "films/cut").read_bytes()[:5000])
    found = ingested(tmp_path, ROWS + "c,2020-03-01 12:00,ill\nd,2020-03-01 12:00,ill\n", **BY_TIME)
    assert films_of(found) == ["a", "b", "later"]
    assert "unreadable film: cut" in found.account() and "blank film: blank" in found.account()


@pytest.mark.parametrize(("time", "expected"), [("12", (12, 0)), ("1221", (12, 21)), ("120000.5", (12, 0))])
@pytest.mark.parametrize(("age", "years"), [("045Y", 45), ("018M", 1.5), ("45", 45)])
def test_times_and_ages_in_headers(tmp_path, film, time, expected, age, years):
    film("c", "c", time=time, PatientAge=age)
    header = read_header(tmp_path / "films/c", tmp_path, ("PatientAge",))
    assert header.time == datetime(2020, 3, 1, *expected) and float(header.tags["PatientAge"]) == years


def test_films_are_found_by_path_name_or_stem(tmp_path, film):
    for name in ("x/one.dcm", "x/two.dcm", "1.2.840.3", "x/twin.dcm", "y/twin.dcm"):
        film(name, "")
    rows = ["D:\\export\\x\\one.dcm,ill", "TWO,well", "1.2.840.3,ill", "twin.dcm,ill", "y/twin,ill", "absent,ill"]
    found = ingested(tmp_path, "id,film,finding\n" + "\n".join(f"{i},{row}" for i, row in enumerate(rows)), **BY_NAME)
    assert films_of(found) == ["x/one.dcm", "x/two.dcm", "1.2.840.3", "y/twin.dcm"]
    assert {"row: name fits several files": 1, "row: film not found": 1}.items() <= found.flow.excluded.items()


def test_a_film_under_two_ids_joins_them_even_when_trimmed_and_recompressed(tmp_path, film):
    shutil.copy(tmp_path / "films/a", tmp_path / "films/copy")
    original = chest(50, 256)
    cv2.imwrite(str(tmp_path / "films/whole.png"), np.uint8(original * 255))
    cv2.imwrite(
        str(tmp_path / "films/trimmed.jpg"), np.uint8(cv2.resize(original[3:, :-2], (200, 200)).clip(0, 1) ** 0.8 * 255)
    )
    table = "id,film,finding\n1,a,ill\n2,copy,ill\n3,b,well\n4,whole,ill\n5,trimmed,ill\n"
    assert ingested(tmp_path, table, **BY_NAME).cases.groups.tolist() == [0, 0, 1, 2, 2]


def test_one_film_with_two_labels_is_left_out(tmp_path, film):
    film("c", "c")
    found = ingested(tmp_path, "id,film,finding\n1,a,ill\n2,b,well\n3,c,ill\n3,c,well\n", **BY_NAME)
    assert found.flow.excluded == {"row: one film with different labels": 2}


def test_where_event_time_and_first_case_only(tmp_path, film):
    film("again", "a", "20200220"), film("home", "c"), film("dying", "d", time="180000")
    table = (
        "id,when,in,end,finding\na,2020-03-01 12:00,Y,,ill\na,2020-02-20 "
        "12:00,Y,,ill\nb,2020-03-01 12:00,Y,2020-03-09,well\n"
        "c,2020-03-01 12:00,N,,ill\nd,2020-03-01 12:00,Y,2020-03-01 17:00,ill\n"
    )
    target = TARGET | {"where": {"in": ["Y"]}, "event_time": "end", "first_case_only": True}
    found = ingested(tmp_path, table, **BY_TIME, targets={"death": target})
    assert films_of(found) == ["again", "b"]
    assert found.flow.excluded["row: film taken at or after the event"] == 1


def test_every_row_of_the_demo_is_a_case_or_counted(finished):
    counts = finished.metrics("cohort")
    assert counts["cases"] + sum(n for why, n in counts["excluded"].items() if why.startswith("row")) == counts["rows"]
    assert (
        counts["cases"] + sum(n for why, n in counts["excluded"].items() if why.startswith("file")) <= counts["files"]
    )
    assert counts["groups"] < counts["patients"] < counts["cases"]


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize(
    ("name", "rows", "cases"),
    [("rsna", 552, 452), ("cohen", 751, 511), ("einstein", 5644, 5644), ("pooled", 2433, 2423)],
)
def test_the_shipped_descriptions_read_the_public_cohorts(tmp_path, name, rows, cases):
    found = ingest(
        replace(Cohort.named(name, Layout(ROOT)), folder=SHARED / name), None, tmp_path, DEFAULTS.ingest, None
    )
    assert (found.flow.rows, found.flow.cases) == (rows, cases)
