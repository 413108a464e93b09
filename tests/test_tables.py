"""A table as people save it gives the clean file's result, or a message that names the cause."""

import io
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from exports import ingested
from hypothesis import given
from hypothesis import strategies as st

from cxrfusion import InputError
from cxrfusion.cohort.tables import formats, table
from cxrfusion.cohort.tables.declared import Declared
from cxrfusion.cohort.tables.numbers import read_numbers
from cxrfusion.cohort.tables.times import read_moments, read_times
from cxrfusion.cohort.tables.values import measured
from cxrfusion.pipeline.storage import write_csv

CLEAN = "id,CRP [mg/L],größe,oxygen,finding\n007,1.5,170,None,ill\n7,12.25,181,mask,well\n311a,,165.5,NA,ill\n"
FEATURES = {"numeric": ["CRP [mg/L]", "größe"], "categorical": ["oxygen"]}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def xlsx():
    buffer = io.BytesIO()
    frame = pd.read_csv(io.StringIO(CLEAN), dtype={"id": str}, keep_default_na=False, na_values=[""])
    frame.to_excel(buffer, index=False, startrow=2)
    return buffer.getvalue()


FORMS = {
    "clean": CLEAN,
    "semicolons": EUROPEAN,
    "tabs": EUROPEAN.replace(";", "\t"),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "xlsx": xlsx(),
    "title": "Export of 3 May, ward 4\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n7,", "\n,,,,\n\n7,") + "\n\n",
    "trailing column": CLEAN.replace("\n", ",\n"),
    "case and spaces": CLEAN.replace("id,", " ID ,").replace("finding", "Finding ").replace(",well", ", WELL "),
    "ragged": CLEAN.replace("well\n", "well,,\n"),
    "units row": CLEAN.replace("finding\n", "finding\n,mg/L,cm,,\n"),
    "kept from excel": CLEAN.replace("007", '="007"').replace("\n7,", "\n7.0,"),
    "repeated row": CLEAN + CLEAN.splitlines()[1],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_cases(tmp_path, form):
    found = ingested(tmp_path, FORMS[form], features=FEATURES)
    assert found.cases.frame["patient"].tolist() == ["007", "7", "311a"]
    assert found.cases.labels.tolist() == [1, 0, 1] and len(set(found.cases.groups)) == 3
    expected = {"CRP [mg/L]": [1.5, 12.25, np.nan], "größe": [170, 181, 165.5], "oxygen": ["none", "mask", "na"]}
    pd.testing.assert_frame_equal(found.table, pd.DataFrame(expected))


def test_blank_ids_join_nothing_and_unlisted_labels_are_counted_by_spelling(tmp_path):
    rows = [",1,1,a,ill", ",2,2,a,ill", "x,1,1,a,Jane's cough", *(f"t{i},1,1,a,TODO" for i in range(5))]
    found = ingested(tmp_path, CLEAN + "\n".join(rows), features=FEATURES)
    assert found.flow.excluded == {
        "row: label not in the tree (todo)": 5,
        "row: no patient id": 2,
        "row: label not in the tree": 1,
    }
    assert "jane's cough" in found.account()


def numbers(*cells, decimal=None):
    (read,) = read_numbers([pd.Series(cells, name="lab", dtype=object)], decimal)
    found = measured(read, Declared(), None)
    if found.faults:
        raise InputError(found.faults[0].text)
    return found.values.tolist(), found.counts


def test_lab_values_are_read_and_the_odd_ones_counted():
    values, notes = numbers("<0.5", ">1000", "inf", "?", "pending", "1,234.5", "1e-3", "", "-2", "14 H")
    np.testing.assert_array_equal(values, [0.5, 1000, np.nan, np.nan, np.nan, 1234.5, 0.001, np.nan, -2, 14])
    assert notes == {"bound taken as its value": 2, "text taken as missing": 3}


def test_an_ambiguous_number_is_settled_by_its_column_or_refused():
    assert numbers("1,234", "2,5")[0] == [1.234, 2.5]
    assert numbers("1,234", "2.5")[0] == [1234, 2.5]
    assert numbers("1,234", "7", decimal="comma")[0] == [1.234, 7]
    with pytest.raises(InputError, match="'1,234' could be .* 'decimal: point'"):
        numbers("1,234", "7")
    with pytest.raises(InputError, match="another unit"):
        numbers("5 mg/L", "0.5 mg/dL")


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=8), st.booleans(), st.booleans())
def test_any_written_number_reads_back(hundredths, comma, grouped):
    cells = [f"{each / 100:{',' if grouped else ''}.2f}" for each in hundredths]
    cells = [each.translate(str.maketrans(",.", ".,")) for each in cells] if comma else cells
    assert read_numbers([pd.Series(cells)])[0].values.tolist() == [each / 100 for each in hundredths]


@given(st.text(max_size=20))
def test_no_text_crashes_a_parser(text):
    (read,) = read_numbers([pd.Series([text], name="age")], "point")
    value = measured(read, Declared(), None).values[0]
    assert read.fault is None and (np.isnan(value) or abs(value) < 1e30)
    assert len(read_times(pd.Series([text], name="when"), "day_first")) == 1


def test_dates_in_every_form():
    cells = [
        "13/02/2020",
        "February 13, 2020",
        "2020-02-13T00:00:00+01:00",
        "43874",
        "20200213",
        "13-Feb-20",
        "2020",
        "?",
    ]
    read = read_times(pd.Series(cells, name="when"))
    assert read[:6].tolist() == [datetime(2020, 2, 13)] * 6 and read[6:].isna().all()


@given(st.datetimes(datetime(1990, 1, 1), datetime(2040, 1, 1)), st.sampled_from(["day_first", "month_first"]))
def test_any_written_time_reads_back(time, order):
    written = [
        f"{time:%Y-%m-%d %H:%M}",
        f"{time:%d.%m.%Y %H:%M}" if order == "day_first" else f"{time:%m/%d/%Y %I:%M %p}",
    ]
    assert read_times(pd.Series(written, name="when"), order).tolist() == [time.replace(second=0, microsecond=0)] * 2


@pytest.mark.parametrize(
    "cell",
    [
        *("3. 2. 2021 21:30", "Wed 03/02/2021 21:30", "21:30 03/02/2021", "03FEB2021:21:30:00", "03/02/2021 21.30"),
        *("2021年2月3日 21时30分", "2021. 2. 3. 오후 9:30", "03.02.2021, 21.30 Uhr", "3/2/21 21h30", "20210203213000"),
        *("03 02 2021 21:30", "03/02/2021:21:30:00", "3. Februar 2021 21:30", "3 févr. 2021 21:30"),
    ],
)
def test_times_of_many_countries_and_programs(cell):
    assert read_times(pd.Series([cell]), "day_first")[0] == datetime(2021, 2, 3, 21, 30)


@pytest.mark.parametrize(
    ("cells", "minutes"),
    [
        (["1500", "213000"], [15, 1290]),
        (["15", "2130"], [15, 1290]),
        (["0.25", "0.5"], [360, 720]),
        (["24:00"], [1440]),
    ],
)
def test_a_column_of_times_of_day(cells, minutes):
    found = read_moments([pd.Series(["2021-03-01"] * len(cells)), pd.Series(cells)], None)["time"]
    assert found.tolist() == [datetime(2021, 3, 1) + pd.Timedelta(minutes=each) for each in minutes]


def test_dates_that_begin_with_a_short_year_are_refused():
    with pytest.raises(InputError, match="begin with its year"):
        read_times(pd.Series(["21-03-14", "21-04-02", "20-12-28"], name="when"))


def test_dates_that_fit_both_orders_are_refused_naming_the_setting():
    with pytest.raises(InputError, match="'when' fits both .* 'dates: day_first'"):
        read_times(pd.Series(["01/02/2020", "03/04/2020"], name="when"))


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (CLEAN, {"site": "hospitl"}, "no column 'hospitl'"),
        (CLEAN, {"patient": "idd"}, "no column 'idd'.*Did you mean 'id'"),
        (CLEAN, {"table": "absent.csv"}, "absent.csv does not exist"),
        (CLEAN, {"features": {"categorical": ["f*"]}}, "'finding', which is the label"),
        (CLEAN + "8,1,5,170,mask,ill\n", {}, "line 5: 6 cells"),
        (CLEAN + '8,"1,170,mask,ill\n9,1,170,mask,ill\n', {}, "line 5.*quotation mark"),
        (CLEAN.replace("oxygen", "größe"), {}, "2 columns called"),
        (bytes(range(256)) * 8, {}, "not a readable table"),
        (xlsx()[:-300] + bytes(300), {}, "not a readable"),
        ("", {}, "is empty"),
        (CLEAN.replace("mask", "面罩").replace("größe", "g").encode("gbk"), {}, "line 3 reads .*`encoding: gb18030`"),
        (CLEAN, {"encoding": "klingon"}, "not a known encoding"),
        (CLEAN.replace("007", "4.1E+11").replace("311a", "4.2E+11"), {}, "line 2: '4.1E.11' has lost its last digits"),
        (CLEAN, {"units": {"grosse": "cm"}}, "no column 'grosse'"),
        (CLEAN.replace("well", "ill"), {}, "every case .* is 'ill'"),
    ],
    ids=range(15),
)
def test_a_fault_is_named(tmp_path, text, keys, message):
    with pytest.raises(InputError, match=message):
        ingested(tmp_path, text, **{"features": FEATURES} | keys)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_BYTES"])
def test_a_table_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(formats if limit == "MAX_BYTES" else table, limit, 2)
    with pytest.raises(InputError, match="limit"):
        ingested(tmp_path, CLEAN, features=FEATURES)


def test_text_stays_text_in_a_csv(tmp_path):
    write_csv(tmp_path / "out.csv", pd.DataFrame({"=name": ["=1+1", "@x", "plain"], "value": [-1.5, 2, 3]}))
    assert (tmp_path / "out.csv").read_text() == "'=name,value\n'=1+1,-1.5\n'@x,2.0\nplain,3.0\n"
