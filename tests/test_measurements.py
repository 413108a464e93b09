"""Timed values, from the file to a case's summaries."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from exports import describe, ingested
from hypothesis import given, settings
from hypothesis import strategies as st
from projects import DEFAULTS, ROOT, SHARED, needs_shared

from cxrfusion import InputError
from cxrfusion.cohort.description import Cohort, Description
from cxrfusion.cohort.ingest import ingest
from cxrfusion.cohort.tables import stream
from cxrfusion.pipeline.documents import read_document

STAYS = "id,admitted,finding,died_at\nA,2021-03-01 10:00,well,\nB,2021-03-05 08:00,ill,\nC,2021-03-20 08:00,ill,\n"
LONG = {"table": "labs.csv", "time": "drawn", "name": "test", "value": "result", "window_hours": [0, 24]}
USUAL = ["first", "last", "min", "max", "mean", "count"]


def with_labs(folder, labs, stays=STAYS, entry=None, header="id,drawn,test,result", **keys):
    (folder / "labs.csv").write_text(f"{header}\n{labs}\n")
    return ingested(folder, stays, time="admitted", measurements=[LONG | (entry or {})], **keys)


def test_a_window_holds_both_its_ends_and_nothing_else(tmp_path):
    labs = """A,2021-03-02 10:00,crp,7
A,2021-03-01 09:59,crp,100
A,2021-03-01 10:00,CRP ,1
A,2021-03-01 22:00,crp,<4
A,2021-03-02 10:01,crp,200
A,2021-03-01 11:00,,5
Z,2021-03-01 11:00,crp,5
B,2021-03-05 09:00,crp,haemolysed
B,2021-03-05 10:00,crp,9"""
    found = with_labs(tmp_path, labs, entry={"summaries": [*USUAL, "slope"]})
    expected = [[1, 7, 1, 7, 4, 3, 0.25], [9, 9, 9, 9, 9, 1, np.nan], [np.nan] * 5 + [0, np.nan]]
    np.testing.assert_allclose(found.table, expected)
    assert list(found.table)[:2] == ["crp first", "crp last"]
    fates = {"in a case's window": 5, "outside every window": 2, "of no case": 1, "without a test's name": 1}
    assert found.flow.tables == {f"values of labs.csv {fate}": count for fate, count in fates.items()}


def test_a_value_with_only_a_date_is_used_once_that_day_is_over(tmp_path):
    found = with_labs(tmp_path, "A,2021-03-01,crp,1\nA,2021-03-02,crp,2\nB,2021-03-05 09:00,crp,3")
    assert found.table["crp last"].tolist()[:2] == [1, 3]


def test_a_case_whose_event_came_within_the_window_is_left_out(tmp_path):
    stays = STAYS + "D,2021-04-01 08:00,ill,2021-04-02 07:00\nE,2021-04-01 08:00,ill,2021-04-02 09:00\n"
    target = {"column": "finding", "classes": {"well": ["well"], "ill": ["ill"]}, "event_time": "died_at"}
    found = with_labs(tmp_path, "A,2021-03-01 12:00,crp,1", stays, targets={"death": target})
    assert found.cases.frame["patient"].tolist() == list("ABCE")
    assert found.flow.excluded == {"row: event or end of follow-up before the measurements' window closed": 1}


def test_a_follow_up_that_ends_within_the_window_needs_its_unit(tmp_path):
    stays = "id,admitted,finding,followed\n" + "".join(
        f"{name},2021-03-01 10:00,{rest}\n" for name, rest in zip("ABC", ["well,40", "ill,3", "ill,0.5"], strict=True)
    )
    target = {"column": "finding", "classes": {"well": ["well"], "ill": ["ill"]}, "duration": "followed", "horizon": 30}
    with pytest.raises(InputError, match="does not say its unit"):
        with_labs(tmp_path, "A,2021-03-01 12:00,crp,1", stays, targets={"death": target})
    found = with_labs(
        tmp_path, "A,2021-03-01 12:00,crp,1", stays, targets={"death": target}, units={"followed": "days"}
    )
    assert found.cases.frame["patient"].tolist() == ["A", "B"]


def test_times_that_state_their_zones_are_compared_as_moments(tmp_path):
    labs = "A,2021-03-02T01:00:00Z,crp,1\nA,2021-03-02T03:00:00Z,crp,2\nA,2021-03-01T20:00:00-05:30,crp,3"
    assert with_labs(tmp_path, labs, STAYS.replace("10:00", "10:00+08:00")).table["crp mean"][0] == 2


def test_the_number_of_a_day_counts_from_that_days_end(tmp_path):
    entry = {"time": None, "elapsed": "drawn", "unit": "days"}
    assert with_labs(tmp_path, "A,0,crp,1\nA,1,crp,2", entry=entry).table["crp last"][0] == 1
    assert with_labs(tmp_path, "A,0.5,crp,1\nA,1,crp,2", entry=entry).table["crp last"][0] == 2


def test_values_without_dates_need_a_key_for_several_stays(tmp_path):
    stays, labs = "id,stay,admitted,finding\nA,1,,well\nB,3,,ill\n", "A,1,crp,5\nA,2,crp,60\nB,3,crp,7"
    untimed, header = {"time": None, "window_hours": None}, "id,stay,test,result"
    with pytest.raises(InputError, match="Add `key: stay`"):
        with_labs(tmp_path, labs, stays, untimed, header)
    assert with_labs(tmp_path, labs, stays, untimed | {"key": "stay"}, header).table["crp max"].tolist() == [5, 7]
    own = [{"elapsed": "hours", "columns": "crp", "window_hours": [0, 24]}]
    found = ingested(tmp_path, "id,finding,hours,crp\nA,well,1,5\nA,well,30,6\nB,ill,2,7\n", measurements=own)
    assert found.table["crp max"].tolist() == [5, 7]


def test_two_exports_may_overlap(tmp_path):
    (tmp_path / "more.csv").write_text("test,result,id,drawn\ncrp,2,A,2021-03-01 12:00\ncrp,3,A,2021-03-01 13:00\n")
    found = with_labs(
        tmp_path, "A,2021-03-01 11:00,crp,1\nA,2021-03-01 12:00,crp,2", entry={"table": ["labs.csv", "more.csv"]}
    )
    assert found.table["crp count"][0] == 3


def test_no_film_is_from_after_the_window():
    assert describe(images="films", measurements=[LONG | {"window_hours": [-24, 6]}]).window("diagnosis") == (-48, 6)


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ("A,2021-03-01 12:00,crp,5", None),
        ("A,2021-03-01 12:00,crp,5,,", None),
        ('A,2021-03-01 12:00,crp,5,"two\nlines"', None),
        ('A,2021-03-01 12:00,crp,5,"see note', "quotation mark"),
        ("A,2021-03-01 12:00,crp,5,3,note", "separator"),
        ("drawn,id,test,result,note", "another order"),
    ],
)
def test_a_long_file_loses_no_row_to_an_odd_one(tmp_path, monkeypatch, odd, message):
    monkeypatch.setattr(stream, "WHOLE_BELOW", 2000)
    rows = ["A,2021-03-01 12:00,crp,5,"] * 200
    with pytest.raises(InputError, match=message) if message else nullcontext():
        found = with_labs(tmp_path, "\n".join([*rows, odd, *rows]), header="id,drawn,test,result,note")
        assert found.table["crp count"][0] == 401


def test_each_test_is_brought_to_one_unit(tmp_path):
    rows = [("crp", 10 + each, "mg/L") for each in range(12)] + [("crp", 3, "mg/dL")] * 3
    rows += [("mchc", 33 + each % 2, unit) for each in range(10) for unit in ("%", "g/dL")]
    rows += [("ddimer", value, "ng/mL") for value in (500, 600, 700)] + [("ddimer", 9000, "FEU")] * 2
    labs = "\n".join(f"A,2021-03-01 12:00,{name},{value},{unit}" for name, value, unit in rows)
    found = with_labs(tmp_path, labs, header="id,drawn,test,result,unit")
    assert found.table.loc[0, ["crp max", "crp count", "mchc count", "ddimer max"]].tolist() == [30, 15, 20, 700]
    found.assembly.measure(tmp_path, found.cases.tests)  # as for new patients
    assert not found.assembly.summaries.faults
    np.testing.assert_array_equal(found.assembly.summaries.frame(), found.table)
    clash = "\n".join(
        f"A,2021-03-01 12:00,urea,{size + each},{unit}"
        for each in range(10)
        for size, unit in ((5, "mmol/L"), (40, "mg/dL"))
    )
    with pytest.raises(InputError, match="cannot be converted"):
        with_labs(tmp_path, clash, header="id,drawn,test,result,unit")


@pytest.mark.parametrize(("codes", "stops"), [(2, False), (30, True)])
def test_a_rare_code_is_counted_and_a_common_one_stops(tmp_path, codes, stops):
    values = [*np.random.default_rng(0).normal(140, 3, 300).round(), *[-999] * codes]
    labs = "\n".join(f"A,2021-03-01 12:00,sodium,{value}" for value in values)
    if stops:
        with pytest.raises(InputError, match=r"missing: \{sodium: \[-999\]\}"):
            with_labs(tmp_path, labs)
    found = with_labs(tmp_path, labs, missing={"sodium": ["-999"]} if stops else {})
    assert found.table["sodium count"][0] == 300 and found.flow.cells["sodium"]["code taken as missing"] == codes


@pytest.mark.parametrize(
    ("labs", "entry", "message"),
    [
        ("A,2020-03-01 12:00,crp,1", {}, "Check the times"),
        ("X,2021-03-01 12:00,crp,1", {}, "ids such as 'A', and the measurements such as 'X'"),
        ("A,2021-03-01 12:00,crp,1", {"tests": ["cpr"]}, "'cpr', which is no test"),
        ("A,2021-03-01 12:00,finding,1", {}, "would inflate every score"),
        ("A,3,crp,1\nB,4,crp,1", {"time": None, "elapsed": "drawn"}, "does not say its unit"),
    ],
)
def test_a_mistake_is_named(tmp_path, labs, entry, message):
    with pytest.raises(InputError, match=message):
        with_labs(tmp_path, labs, entry=entry)


def test_a_column_that_is_filled_in_at_later_draws_is_no_feature(tmp_path):
    rows = "".join(
        f"{name},2021-03-01,{label},,,\n{name},,,2021-03-09,5,40\n"
        for name, label in zip("ABCD", ["well", "ill"] * 2, strict=True)
    )
    keys = {"time": "admitted", "measurements": [{"time": "drawn", "columns": ["crp"], "window_hours": [0, 240]}]}
    text = "id,admitted,finding,drawn,crp,fio2\n" + rows
    assert ingested(tmp_path, text, **keys).table["crp first"].tolist() == [5] * 4
    with pytest.raises(InputError, match="'fio2', which is filled in at a draw"):
        ingested(tmp_path, text, features={"numeric": ["fio2"]}, **keys)
    newest_first = "".join(
        f"{name},2021-03-01,{label},2021-03-09,5,40\n{name},2021-03-01,{label},2021-03-02,5,\n"
        for name, label in zip("ABCD", ["well", "ill"] * 2, strict=True)
    )
    with pytest.raises(InputError, match="'fio2', which is filled in at a draw"):
        ingested(tmp_path, text.removesuffix(rows) + newest_first, features={"numeric": ["fio2"]}, **keys)


DRAWS = st.lists(
    st.tuples(st.sampled_from("ABC"), st.integers(-30, 60), st.integers(20, 29), st.integers(20, 29)),
    max_size=20,
    unique_by=lambda draw: draw[:2],
)


@settings(max_examples=12)
@given(DRAWS, st.sampled_from(["long", "wide", "elapsed", "within", "parquet"]))
def test_every_layout_gives_the_summaries_that_pandas_does(tmp_path_factory, draws, layout):
    folder, stays = (
        tmp_path_factory.mktemp("layout"),
        pd.DataFrame({"id": list("ABC"), "finding": ["well", "ill", "ill"]}),
    )
    stays["admitted"] = pd.to_datetime(["2021-03-01 10:00", "2021-03-15 23:30", "2021-12-31 06:00"])
    wide = pd.DataFrame([("A", 0.5, 21, 22), *draws], columns=["id", "hours", "crp", "ldh"])
    wide["drawn"] = wide["id"].map(stays.set_index("id")["admitted"]) + pd.to_timedelta(wide["hours"], "h")
    long = wide.melt(["id", "hours", "drawn"], var_name="test", value_name="result")
    entry, by_columns = LONG | {"window_hours": [-6, 24]}, {"name": None, "value": None, "columns": ["crp", "ldh"]}
    entry |= {
        "long": {},
        "wide": by_columns,
        "elapsed": {"time": None, "elapsed": "hours", "unit": "hours"},
        "within": by_columns | {"table": None},
        "parquet": {"table": "labs.parquet"},
    }[layout]
    (wide if layout == "wide" else long).to_csv(folder / "labs.csv", index=False, sep=";")
    long.to_parquet(folder / "labs.parquet")
    main = stays.merge(wide, how="left") if layout == "within" else stays
    found = ingested(folder, main.to_csv(index=False), time="admitted", measurements=[entry]).table
    by_case = long[long["hours"].between(-6, 24)].sort_values("hours").groupby(["test", "id"])["result"].agg(USUAL)
    for test in ("crp", "ldh"):
        expected = by_case.loc[test].reindex(stays["id"]).fillna({"count": 0})
        np.testing.assert_allclose(found[[f"{test} {each}" for each in USUAL]], expected)


@pytest.mark.parametrize("name", ["labs.csv", "labs.csv.gz", "labs.parquet"])
def test_a_file_that_is_read_in_batches_gives_the_same(tmp_path, monkeypatch, name):
    rng = np.random.default_rng(0)
    drawn = pd.Timestamp("2021-03-01") + pd.to_timedelta(rng.integers(0, 9000, 3000), "min")
    labs = pd.DataFrame(
        {"id": rng.choice(list("AB"), 3000), "drawn": drawn, "test": rng.choice(["crp", "Hämoglobin"], 3000)}
    )
    labs["result"] = rng.normal(12, 1, 3000).round(3)
    options = {"sep": ";", "decimal": ",", "encoding": "cp1252", "index": False}
    labs.to_parquet(tmp_path / name) if "parquet" in name else labs.to_csv(tmp_path / name, **options)
    keys = {"time": "admitted", "measurements": [LONG | {"table": name}]}
    at_once = ingested(tmp_path, STAYS, **keys).table
    monkeypatch.setattr(stream, "WHOLE_BELOW", 5000)
    pd.testing.assert_frame_equal(ingested(tmp_path, STAYS, **keys).table, at_once)
    assert 11.8 < at_once["Hämoglobin mean"][0] < 12.2


@needs_shared
@pytest.mark.slow
def test_mimics_summaries_are_those_of_pandas(tmp_path):
    folder = SHARED / "mimic"
    cohort = Cohort("mimic", read_document(ROOT / "cohorts/mimic.yaml", Description), folder)
    found = ingest(cohort, None, tmp_path, DEFAULTS.ingest, None)

    stays = pd.read_csv(folder / "admissions.csv.gz", parse_dates=["admittime", "deathtime"])
    stays = stays[~(stays["deathtime"] <= stays["admittime"] + pd.Timedelta(hours=24))]
    labs = pd.read_csv(folder / "labevents.csv.gz", parse_dates=["charttime"]).drop(columns="hadm_id")
    labs = labs.dropna(subset="valuenum").sort_values("charttime", kind="stable").merge(stays, on="subject_id")
    labs = labs[(labs["charttime"] - labs["admittime"]).abs() <= pd.Timedelta(hours=24)]
    expected = labs.groupby(["itemid", "hadm_id"])["valuenum"].agg(USUAL)

    ages = pd.read_csv(folder / "patients.csv.gz").set_index("subject_id")["anchor_age"]
    assert found.table["anchor_age"].tolist() == stays["subject_id"].map(ages).tolist()
    assert {int(test.code) for test in found.cases.tests.values()} == set(labs["itemid"])
    in_two_units = {"D-Dimer (50915)", "Protein/Creatinine Ratio"}  # three values in all
    assert set(found.flow.cells) == in_two_units
    for name in found.cases.tests.keys() - in_two_units:
        test = found.cases.tests[name]
        own = expected.loc[int(test.code)].reindex(stays["hadm_id"]).fillna({"count": 0})
        np.testing.assert_allclose(found.table[list(test.columns.values())], own, err_msg=name)
