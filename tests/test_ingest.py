"""Films meet their rows, and whatever does not is counted."""

import gzip
import shutil
import zipfile
from dataclasses import replace
from datetime import datetime

import cv2
import numpy as np
import pydicom
import pytest
from exports import TARGET, chest, dicom, ingested
from projects import DEFAULTS, ROOT, SHARED, needs_shared
from pydicom import uid

from cxrfusion import InputError
from cxrfusion.cohort.description import Cohort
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
    found = ingested(tmp_path, "id,finding\na,ill\nc,well\n", images="films").cases.frame
    assert found["time"][1] == datetime(2020, 3, 1, *expected) and found["age"][1] == years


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


def test_a_missing_film_shifts_no_other(tmp_path, film):
    for day in (2, 3, 4):
        film(f"day{day}", "c", f"2020030{day}")
    found = ingested(tmp_path, ROWS + "".join(f"c,2020-03-0{day} 12:00,ill\n" for day in (1, 2, 3)), **BY_TIME)
    assert films_of(found)[2:] == ["day2", "day3"] and found.cases.frame["time"].dt.day.tolist()[2:] == [2, 3]


@pytest.mark.parametrize(("time", "days"), [("120023", [1, 2, 3]), ("", [1, 2, 3]), ("121000", [])])
def test_a_film_of_the_rows_own_moment_goes_to_no_other_row(tmp_path, film, time, days):
    for day in (1, 2, 3):
        film(f"day{day}", "c", f"2020030{day}", time)
    table = ROWS + "".join(f"c,2020-03-0{day} 12:00,ill\n" for day in (1, 2, 3))
    assert films_of(ingested(tmp_path, table, **BY_TIME, window_hours=[-48, 0]))[2:] == [f"day{each}" for each in days]


def test_another_issuers_film_is_left_out_even_if_it_is_the_only_one(tmp_path, film):
    film("c", "c", IssuerOfPatientID="OTHER"), film("d", "d", IssuerOfPatientID="MINE")
    table = ROWS + "c,2020-03-01 12:00,ill\nd,2020-03-01 12:00,ill\n"
    assert films_of(ingested(tmp_path, table, **BY_TIME, issuer="mine")) == ["a", "b", "d"]


def test_a_date_alone_takes_that_days_film_and_a_time_of_day_can_be_joined_to_it(tmp_path, film):
    film("eve", "c", "20200229", "230000"), film("morning", "c", time="070000"), film("night", "c", time="220000")
    table = "id,when,hour,finding\na,2020-03-01,,ill\nb,2020-03-01,1200,well\nc,2020-03-01,21.30,ill\n"
    assert films_of(ingested(tmp_path, table, **BY_TIME))[2] == "morning"
    assert films_of(ingested(tmp_path, images="films", time=["when", "hour"])) == ["a", "b", "night"]


@pytest.mark.parametrize("keys", [BY_TIME, BY_NAME | {"time": "when"}])
def test_for_an_event_a_later_film_needs_the_descriptions_word(tmp_path, film, keys):
    film("c", "c", time="150000")
    table = "id,film,when,end,finding\n" + "".join(
        f"{id},{id},2020-03-01 12:00,{end},{label}\n"
        for id, end, label in (("a", "1900-01-01", "ill"), ("b", "31/12/9999", "well"), ("c", "2020-03-09", "ill"))
    )
    keys = keys | {"targets": {"death": TARGET | {"event_time": "end"}}}
    found = ingested(tmp_path, table, **keys)
    assert films_of(found) == ["a", "b"] and found.flow.excluded["row: film taken after the row's time"] == 1
    assert films_of(ingested(tmp_path, **keys, window_hours=[-48, 6])) == ["a", "b", "c"]


def test_a_film_on_the_day_of_a_dated_event_has_its_own_reason_and_can_be_kept(tmp_path, film):
    film("c", "c")
    table = (
        "id,when,end,finding\na,2020-03-01 12:00,,ill\nb,2020-03-01 12:00,,well\nc,2020-03-01 12:00,2020-03-01,ill\n"
    )
    target = TARGET | {"event_time": "end"}
    found = ingested(tmp_path, table, **BY_TIME, targets={"death": target})
    assert found.flow.excluded["row: from the day of an event that has no time of day"] == 1
    assert films_of(ingested(tmp_path, **BY_TIME, targets={"death": target | {"keep_event_day": True}}))[2] == "c"


SECONDARY = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "ImageType": ["DERIVED", "SECONDARY"]}


@pytest.mark.parametrize(
    ("tags", "reason", "is_used_alone"),
    [
        (SECONDARY, "secondary capture beside its original", True),
        ({"ImageType": ["DERIVED", "PRIMARY"]}, "derived image beside its original", True),
        ({"PresentationIntentType": "FOR PROCESSING"}, "raw image for processing beside its original", True),
        (SECONDARY | {"SeriesDescription": "AI heatmap"}, "overlay on a film", False),
        ({"ImageType": ["DERIVED", "PRIMARY", "", "SOFT_TISSUE"]}, "bone or soft-tissue image", False),
        (SECONDARY | {"SeriesDescription": "Referral"}, "scanned form or report", False),
        ({"BodyPartExamined": "TSPINE"}, "body part other than the chest", False),
        ({"ViewPosition": "", "SeriesDescription": "Tórax perfil"}, "lateral view", False),
    ],
)
def test_the_original_comes_before_a_nearer_film_made_from_it(tmp_path, film, tags, reason, is_used_alone):
    film("original", "c", time="110000"), film("other", "c", **tags), film("alone", "d", **tags)
    found = ingested(tmp_path, ROWS + "c,2020-03-01 12:00,ill\nd,2020-03-01 12:00,ill\n", **BY_TIME)
    assert films_of(found)[2:] == ["original", *["alone"] * is_used_alone]
    assert found.ledger.exclusions.set_index("film").at["other", "reason"] == reason


@pytest.mark.parametrize(
    ("keyword", "own", "other", "keys"),
    [
        ("IssuerOfPatientID", "NORTH", "SOUTH", {"issuer": "North"}),
        ("IssuerOfPatientID", "NORTH", "SOUTH", {"site": "place"}),
        ("PatientSex", "F", "M", {"sex": "geschlecht"}),
        ("PatientBirthDate", "19500101", "19820507", None),
    ],
)
def test_a_namesakes_film_is_never_taken(tmp_path, film, keyword, own, other, keys):
    film("own", "c", time="080000", **{keyword: own}), film("namesake", "c", **{keyword: other})
    table = ROWS.replace("\n", ",north,female\n").replace("north,female", "place,geschlecht", 1)
    with pytest.raises(InputError, match="line 4: .* two people.*`namesakes: leave_out`"):
        ingested(tmp_path, table + "c,2020-03-01 12:00,ill,north,female\n", **BY_TIME)
    assert films_of(ingested(tmp_path, **BY_TIME, **keys or {"namesakes": "leave_out"}))[2:] == ["own"] * bool(keys)
    assert films_of(ingested(tmp_path, **BY_TIME, namesakes="same_patient"))[2] == "namesake"


def test_a_named_film_of_another_rows_patient_is_left_out_and_many_stop_the_run(tmp_path, film):
    film("c", "c"), film("d", "anonymous")
    found = ingested(tmp_path, "id,film,finding\na,a,ill\nb,b,well\nc,d,ill\nd,c,ill\n", **BY_NAME)
    assert films_of(found) == ["a", "b", "d"] and found.flow.excluded == {"row: film of another row's patient": 1}
    with pytest.raises(InputError, match="3 of 3 rows name a film of another"):
        ingested(tmp_path, "id,film,finding\na,b,ill\nb,c,well\nc,a,ill\n", **BY_NAME)
    assert len(ingested(tmp_path, **BY_NAME, not_patient_ids=["dicom.PatientID"]).cases) == 3


def test_visits_whose_films_have_one_patient_id_stay_in_one_fold(tmp_path, film):
    for number in range(12):
        film(f"v{number}", f"person{number // 2}")
    table = "id,film,finding\n" + "".join(f"v{i},v{i},{['ill', 'well'][i % 2]}\n" for i in range(12))
    assert ingested(tmp_path, table, **BY_NAME).cases.groups.tolist() == [i // 2 for i in range(12)]


def test_ids_match_films_however_a_spreadsheet_wrote_them_unless_their_zeros_are_lost(tmp_path, film):
    film("c", "0071"), film("d", "300")
    assert films_of(ingested(tmp_path, 'id,finding\n="0071",ill\n300.0,well\nA,ill\n', images="films")) == list("cda")
    with pytest.raises(InputError, match="line 2: '71' .* '0071'.* `patient_digits: 4`"):
        ingested(tmp_path, "id,finding\n71,ill\nb,well\n", images="films")
    assert films_of(ingested(tmp_path, images="films", patient_digits=4)) == ["c", "b"]


def test_films_in_archives_are_found_and_other_formats_are_counted(tmp_path, film):
    with zipfile.ZipFile(tmp_path / "films/study.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(tmp_path / "films/a", "DICOM/IM1")
        archive.writestr("README", "text")
    (tmp_path / "films/b.dcm.gz").write_bytes(gzip.compress((tmp_path / "films/b").read_bytes()))
    (tmp_path / "films/c.nii.gz").write_bytes(gzip.compress(bytes(400)))
    (tmp_path / "films/a").unlink(), (tmp_path / "films/b").unlink()
    for table, keys in ((ROWS, BY_TIME), ("id,film,finding\na,study.zip,ill\nb,b.png,well\n", BY_NAME)):
        found = ingested(tmp_path, table, **keys)
        assert films_of(found) == ["study.zip/DICOM/IM1", "b.dcm.gz"]
        assert found.flow.excluded["file: image in a format that is not read (.nii.gz)"] == 1


@pytest.mark.parametrize(
    ("table", "keys", "message"),
    [
        (ROWS.replace("\na", "\nxa").replace("\nb", "\nxb"), BY_TIME, "id 'xa', while a has the PatientID 'a'"),
        (ROWS.replace("2020", "2021"), BY_TIME, "from 2021-03-01 12:00:00, while a is from 2020-03-01.*window_hours"),
        ("id,film,finding\na,x1,ill\nb,x2,well\n", BY_NAME, "line 2 x1.*names such as 'a'"),
        (ROWS.replace("ll", "LD"), BY_TIME, "'ild' .*lists 'well', 'ill'"),
    ],
)
def test_when_nothing_matches_the_error_shows_both_sides(tmp_path, film, table, keys, message):
    with pytest.raises(InputError, match=message):
        ingested(tmp_path, table, **keys)


@pytest.mark.parametrize("names", [("left/a.png", "right/a.png"), ("a_L.png", "a_R.png")])
def test_the_masks_of_two_lungs_are_united_and_turn_with_their_film(tmp_path, film, names):
    film("a", "a", pixels=np.uint16(np.rot90(chest(3)) * 4095))
    lungs = np.zeros((2, 96, 96), np.uint8)
    lungs[0, 22:60, 22:38], lungs[1, 22:50, 60:74] = 1, 1
    for name, lung in zip(names, lungs, strict=True):
        (tmp_path / "masks" / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(tmp_path / "masks" / name), np.rot90(lung) * 255)
    ingested(tmp_path, ROWS, **BY_TIME, masks="masks").save(Layout(tmp_path))
    np.testing.assert_array_equal(np.load(Layout(tmp_path).masks)["0"], lungs.sum(0))


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize(
    ("name", "rows", "cases"),
    [("rsna", 552, 452), ("cohen", 751, 511), ("einstein", 5644, 5644)],
)
def test_the_shipped_descriptions_read_the_public_cohorts(tmp_path, name, rows, cases):
    found = ingest(
        replace(Cohort.named(name, Layout(ROOT)), folder=SHARED / name), None, tmp_path, DEFAULTS.ingest, None
    )
    assert found.flow.rows == rows and 0.995 * cases <= found.flow.cases <= cases
