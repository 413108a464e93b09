"""One table in any format, layout or spelling gives the same cases, and a table that cannot is stopped."""

import gzip
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt
import yaml
from exports import ingested
from hypothesis import given
from hypothesis import strategies as st

from cxrfusion import InputError

TABLE = pd.DataFrame(
    {
        "id": [300 + number // 2 for number in range(12)],
        "when": pd.date_range("2021-03-13 21:30", periods=12),
        "crp": [79.6, 1.234, 1250.5, np.nan, 0.052, 36.1] * 2,
        "sex": list("mmff") * 3,
        "finding": ["ill", "well"] * 6,
    }
)
KEYS = {"time": "when", "features": {"numeric": ["crp"], "categorical": ["sex"]}}


def assert_is_the_table(found):
    frame = found.cases.frame
    assert frame["patient"].tolist() == TABLE["id"].astype(str).tolist() and frame["time"].equals(TABLE["when"])
    assert frame["label"].tolist() == [1, 0] * 6
    pd.testing.assert_frame_equal(found.table, TABLE[["crp", "sex"]], check_exact=True)


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("export/table.csv", TABLE.to_csv(index=False))
        archive.writestr("README.txt", "notes")


def old_workbook(path, rows, formats=None, merges=()):
    book = xlwt.Workbook()
    sheet = book.add_sheet("one", cell_overwrite_ok=True)
    for top, bottom, left, right in merges:
        sheet.merge(top, bottom, left, right)
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if pd.notna(cell):
                sheet.write(row, column, cell, xlwt.easyxf(num_format_str=(formats or {}).get(column, "General")))
    book.save(path)


def new_workbook(path, rows, formats=None, merges=()):
    book = openpyxl.Workbook()
    for cells in rows:
        book.active.append(cells)
    for column, form in (formats or {}).items():
        for (cell,) in book.active.iter_rows(min_col=column + 1, max_col=column + 1):
            cell.number_format = form
    for top, bottom, left, right in merges:
        book.active.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    book.save(path)


CODED = TABLE.assign(sex=TABLE["sex"].map({"m": 1, "f": 2}))
WRITERS = {
    "csv.gz": lambda path: path.write_bytes(gzip.compress(TABLE.to_csv(index=False).encode())),
    "zip": zipped,
    "parquet": lambda path: TABLE.set_index("id").to_parquet(path),
    "dta": lambda path: TABLE.astype({"crp": "float32", "sex": "category"}).to_stata(path, write_index=False),
    "sav": lambda path: pyreadstat.write_sav(CODED, path, variable_value_labels={"sex": {1: "m", 2: "f"}}),
    "xpt": lambda path: pyreadstat.write_xport(TABLE, path),
    "xlsx": lambda path: TABLE.to_excel(path, index=False),
    "xls": lambda path: old_workbook(path, [list(TABLE), *TABLE.to_numpy().tolist()], {1: "D/M/YY h:mm"}),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_cases_whatever_decimal_says_and_a_cut_file_is_refused(tmp_path, suffix):
    WRITERS[suffix](path := tmp_path / f"table.{suffix}")
    decimal = None if suffix in ("csv.gz", "zip") else "comma"
    assert_is_the_table(ingested(tmp_path, table=path.name, decimal=decimal, **KEYS))
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(InputError, match=path.name):
        ingested(tmp_path, table=path.name, **KEYS)


def spelt(*forms):
    return st.lists(st.sampled_from(forms), min_size=len(TABLE), max_size=len(TABLE))


@given(
    ids=spelt("{}", "{}.0", '="{}"', " {} "),
    times=spelt("%Y-%m-%d %H:%M", "%d.%m.%Y %H.%M", "%a %d/%m/%Y %H:%M", "%d%b%Y:%H:%M:%S", "%Y年%m月%d日 %H:%M"),
    numbers=spelt("{}", "{}↑", "{} (H)", "{}*", "<{}", "{} L"),
    blanks=spelt("", "NA", "pending", "-999", "not done"),
    sexes=spelt(str.upper, {"m": "Male", "f": "female"}.get),
    separator=st.sampled_from([";", "\t", "|"]),
    comma=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gb18030"]),
    title=st.sampled_from(["", "Ward export\r\n\r\n"]),
)
def test_any_spelling_gives_the_same_cases(ids, times, numbers, blanks, sexes, separator, comma, encoding, title):
    lines = [title + separator.join(TABLE)]
    for at, row in enumerate(TABLE.itertuples()):
        crp = blanks[at] if np.isnan(row.crp) else numbers[at].format(row.crp).replace(".", ".,"[comma])
        sex = sexes[at](row.sex) if at > 3 else row.sex
        lines.append(separator.join([ids[at].format(row.id), row.when.strftime(times[at]), crp, sex, row.finding]))
    with tempfile.TemporaryDirectory() as folder:
        content = "\r\n".join(lines).encode(encoding)
        assert_is_the_table(ingested(Path(folder), content, encoding="gb18030", missing=["-999"], **KEYS))


def test_utf8_is_seen_however_late_it_shows(tmp_path):
    text = "id,x,note,finding\n" + "".join(f"p{i},50,{'a' * 3000},ill\n" for i in range(100)) + "q,≥90,,well\n"
    assert ingested(tmp_path, text, features={"numeric": ["x"]}).table["x"].iloc[-1] == 90


@pytest.mark.parametrize(("name", "write"), [("table.xlsx", new_workbook), ("table.xls", old_workbook)])
def test_a_sheet_reads_as_excel_shows_it(tmp_path, name, write):
    rows = [
        ["id", "Day 1", None, "Day 3", None, "finding"],
        [None, "crp", "spo2", "crp", "spo2", None],
        [71, 5, 0.92, 6, 93, "ill"],
        [None, 7, 0.57, 8, 95, None],
        [72, 9, 1, 10, 97, "well"],
    ]
    merges = [(0, 1, 0, 0), (0, 0, 1, 2), (0, 0, 3, 4), (0, 1, 5, 5), (2, 3, 0, 0), (2, 3, 5, 5)]
    write(tmp_path / name, rows, {0: "0000", 2: "0%"}, merges)
    found = ingested(tmp_path, table=name, features={"numeric": ["Day 1", "day 3 CRP"]})
    assert found.cases.frame["patient"].tolist() == ["0071", "0071", "0072"]
    assert found.table.to_dict("list") == {"Day 1 crp": [5, 7, 9], "Day 1 spo2": [92, 57, 100], "Day 3 crp": [6, 8, 10]}


@pytest.mark.parametrize("header", ["id,Day 1,,Day 3,finding\n,crp,wbc,crp,", ",Day 1,,Day 3,\nid,crp,wbc,crp,finding"])
def test_a_header_of_two_rows_saved_as_text(tmp_path, header):
    found = ingested(tmp_path, header + "\na,1,2,3,ill\nb,4,5,6,well", features={"numeric": ["Day 1 wbc", "Day 3 crp"]})
    assert found.table.to_numpy().tolist() == [[2, 3], [5, 6]]


def test_a_feature_that_is_always_empty_stops_with_its_cause_unless_a_wildcard_chose_it(tmp_path):
    new_workbook(tmp_path / "t.xlsx", [["id", "x", "bmi", "finding"], ["a", 1, "=B2", "ill"], ["b", 2, "=B3", "well"]])
    with pytest.raises(InputError, match="'bmi' is empty in every case. If it holds formulas"):
        ingested(tmp_path, table="t.xlsx", features={"numeric": ["x", "bmi"]})
    assert len(ingested(tmp_path, table="t.xlsx", features={"numeric": ["x", "b*"]}).cases) == 2
    with pytest.raises(InputError, match="'crp' is empty .* line 3: '5'.*REDCap"):
        ingested(tmp_path, "id,crp,finding\n1,,ill\n1,5,\n2,,well\n2,7,\n", features={"numeric": ["crp"]})


def test_a_long_table_stops_and_one_with_a_row_for_each_visit_does_not(tmp_path):
    rows = [(f"p{i}", at, i + 100 * at, ["ill", "well"][i % 2]) for i in range(12) for at in range(3)]
    table = pd.DataFrame(rows, columns=["id", "test", "value", "finding"])
    with pytest.raises(InputError, match="is a long table: column 'test'.*measurements"):
        ingested(tmp_path, table.to_csv(index=False), features={"numeric": ["value"]})
    visits = table.rename(columns={"test": "day", "value": "crp"}).to_csv(index=False)
    assert len(ingested(tmp_path, visits, features={"numeric": ["crp"]}).cases) == 36


@pytest.mark.parametrize("end", ["", ","])
def test_an_unquoted_comma_that_fills_an_empty_column_stops(tmp_path, end):
    rows = [f"p{i},{['ill', 'well'][i % 2]},37.{i},{10 + i}," for i in range(20)]
    keys = {"features": {"numeric": ["temperature", "crp"]}}
    rows[5] = "p5,ill,38,15,retest"
    assert len(ingested(tmp_path, "\n".join(["id,finding,temperature,crp,note", *rows]), **keys).cases) == 20
    rows[5] = "p5,ill,38,5,15" + end
    with pytest.raises(InputError, match="line 7: '38,5' seems to be one value"):
        ingested(tmp_path, "\n".join(["id,finding,temperature,crp,note", *rows]), **keys)


VISITS = pd.DataFrame({"id": [f"V{i}" for i in range(48)], "x": range(48), "finding": ["ill", "well"] * 24})


@pytest.mark.parametrize(
    ("name", "each", "stops"),
    [
        ("Hospital No", 4, True),
        ("Akte", 3, True),
        ("ward id", 4, False),
        ("hospital_id", 4, False),
        ("MRN", 1, False),
        ("Patient ID (anonymised)", 2, True),
    ],
)
def test_visit_ids_beside_a_persons_id_stop_until_overruled(tmp_path, name, each, stops):
    text, keys = (
        VISITS.assign(**{name: 550101 + VISITS["x"] // each}).to_csv(index=False),
        {"features": {"numeric": ["x"]}},
    )
    if stops:
        with pytest.raises(InputError, match="'V0' and 'V1' share column .*, line 2") as stop:
            ingested(tmp_path, text, **keys)
        line = yaml.safe_load(str(stop.value).split("`")[1])
        assert ingested(tmp_path, **keys, **line).flow.patients == 48 // each
    assert ingested(tmp_path, text, **keys, not_patient_ids=[name] * stops).flow.patients == 48


@pytest.mark.parametrize(
    ("form", "pattern"),
    [("train/patient{:05}/study{}/view1.jpg", None), ("p10\\p10{:04}\\s{}.jpg", None), ("{:04}_{}.png", r"^(\d+)_")],
)
def test_the_patient_in_a_path(tmp_path, form, pattern):
    text = VISITS.assign(id=[form.format(i // 4, i) for i in range(48)]).to_csv(index=False)
    found = ingested(tmp_path, text, features={"numeric": ["x"]}, patient_pattern=pattern)
    assert found.cases.groups.tolist() == [i // 4 for i in range(48)]


def test_the_label_is_no_feature_under_any_of_its_names(tmp_path):
    text = ",Status,,Before,\nid,smoker,finding,smoker,x\na,1,ill,0,1\nb,0,well,1,2\n"
    with pytest.raises(InputError, match="which is the label"):
        ingested(
            tmp_path,
            text.replace(",Status,,Before,\nid,", "id,Status,,Before,\n,"),
            features={"categorical": ["Status"]},
        )


def test_ages_tell_a_persons_id_from_a_hospitals_and_scattered_codes_are_neither(tmp_path):
    rng, keys = np.random.default_rng(0), {"features": {"numeric": ["x"]}}
    table = VISITS.assign(hospital_id=VISITS["x"] // 3, dx=[f"J{each}" for each in rng.integers(200, 215, 48)])
    assert (
        ingested(tmp_path, table.assign(age=rng.integers(20, 90, 48)).to_csv(index=False), **keys).flow.patients == 48
    )
    with pytest.raises(InputError, match="`patient: hospital_id`"):
        ingested(tmp_path, table.assign(age=20 + 4 * table["hospital_id"]).to_csv(index=False), **keys)
