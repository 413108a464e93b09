"""Values as laboratories write them are read, and a column with two meanings stops until the description settles it."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml
from exports import TARGET, ingested

from cxrfusion import InputError
from cxrfusion.cohort.description import Target
from cxrfusion.cohort.tables.rows import read_leaves
from cxrfusion.pipeline.documents import as_written

USUAL = [4.1, 5.2, 6.3, 7.4, 8.5, 9.6, 10.7, 11.8]


@pytest.fixture
def read(tmp_path):
    def column(name, cells, kind="numeric", whole=False, **keys):
        labels = np.resize(["ill", "well"], len(cells))
        table = pd.DataFrame({"id": [f"p{i}" for i in range(len(cells))], name: cells, "finding": labels})
        found = ingested(tmp_path, table.to_csv(index=False), features={kind: [name]}, **keys)
        return found if whole else found.table[name].tolist()

    return column


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("wbc", {"13.5↑": 13.5, "19.2*": 19.2, "14.0 (H)": 14, "3.1 L": 3.1, "H 12": 12, "18HH": 18, "7 (4-11)": 7}),
        ("troponin", {"LESS THAN 0.01": 0.01, "greater than 50": 50, "≥ 3": 3}),
        ("crp", {"5 mg/L": 5, "9 mg/l H": 9, "8mg/L": 8, "haemolysed": None, "QNS": None, "pending": None}),
        ("age", {"8 months": 8 / 12, "058Y": 58, "011M": 11 / 12, "90+": 90, "3 wks": 21 / 365.25, "7 yrs": 7}),
        ("age (months)", {"2 years": 24, "8 mo": 8}),
    ],
)
def test_cells_with_one_meaning(read, name, cells):
    np.testing.assert_allclose(read(name, [*cells, *USUAL]), np.array([*cells.values(), *USUAL], float))


@pytest.mark.parametrize(
    ("name", "usual", "odd", "line", "settled"),
    [
        ("rate", [72, 88, 95, 64, 101], "-999", "missing: {rate: [-999]}", np.nan),
        ("crp", [5, 88, 195, 64, 11], "9999", "missing: {crp: [9999]}", np.nan),
        ("smoker", [0, 1, 1, 0, 0], "99", "missing: {smoker: [99]}", np.nan),
        ("sofa", [0, 3, 7, 12, 5], "-1", "missing: {sofa: [-1]}", np.nan),
        ("age", [72, 88, 35, 64, 51], "300", "missing: {age: [300]}", np.nan),
        ("fieber", [36.5, 37.2, 38.9, 37, 36.8], "98.6", "units: {fieber: c}", 37),
        ("FiO2", [21, 35, 60, 100, 28], "0.4", "units: {FiO2: '%'}", 40),
        ("creatinine", [0.8, 1.1, 2.5, 0.7, 1], "88.42", "units: {creatinine: mg/dl}", 1),
        ("crp", ["5 mg/L", "80 mg/L", "9 mg/L", "1 mg/L", "7 mg/L"], "2 mg/dL", "units: {crp: mg/l}", 20),
    ],
)
def test_a_column_with_two_meanings_stops_with_the_line_that_settles_it(read, name, usual, odd, line, settled):
    cells = [*usual, odd] * 4
    with pytest.raises(InputError, match=f"(?s)line 7: '{odd}'.*{re.escape(line)}$"):
        read(name, cells)
    np.testing.assert_allclose(read(name, cells, **as_written(yaml.safe_load(line)))[5], settled)
    overruled = {"missing": []} if "missing" in line else {"units": {name: "as_written"}}
    assert read(name, cells, **overruled)[5] == float(odd.split()[0])


def test_a_unit_on_some_cells_or_a_result_in_words_stops_until_it_is_declared(read):
    cells = [3, 5, "2 weeks", 1, 7, 4] * 2
    with pytest.raises(InputError, match="line 4: '2 weeks' seems to be in another unit"):
        read("duration", cells)
    assert read("duration", cells, units={"duration": "days"})[2] == 14
    with pytest.raises(InputError, match="'2 weeks' cannot be converted to kg"):
        read("duration", cells, units={"duration": "kg"})
    with pytest.raises(InputError, match=r"(?s)'NEG' is a result in words.*values: {glucose: {NEG: NUMBER, 2\+"):
        read("glucose", ["NEG", "NEG", "2+", *USUAL])
    assert read("glucose", ["NEG", "2+", *USUAL], values={"Glucose": {"neg": "0", "2+": "9"}})[:2] == [0, 9]


def test_a_code_that_is_not_listed_still_stops_and_the_line_keeps_what_was(read):
    with pytest.raises(InputError, match=re.escape("missing: {'*': ['-999'], rate: [9999]}")):
        read("rate", [*USUAL, -999, 9999], missing=["-999"])


def test_a_few_strays_are_counted_and_stop_nothing(read):
    cells = [*np.random.default_rng(0).normal(37.5, 0.8, 400).round(1), "98.6", "375", "warm", "3 7"]
    found = read("temperature", cells, whole=True)
    assert found.table["temperature"].isna().sum() == 4
    assert found.flow.cells["temperature"] == {"stray value taken as missing": 2, "text taken as missing": 2}


def test_a_lab_of_any_name_in_two_units_is_seen(read):
    values = np.random.default_rng(0).lognormal(6, 0.7, 300) / np.resize([1, 1, 1000], 300)
    with pytest.raises(InputError, match="another unit"):
        read("dimer", values.round(4))


@pytest.mark.parametrize("size", [24, 600])
def test_sound_columns_stop_nothing(tmp_path, size):
    rng, columns = np.random.default_rng(size), {}
    for number in range(8):
        sick = rng.random(size) < 0.15
        columns |= {
            f"x skewed {number}": rng.lognormal(5, 1.8, size).round(),
            f"x troponin {number}": np.where(sick, rng.lognormal(1.5, 1.2, size), rng.lognormal(-4, 0.4, size)).round(
                2
            ),
            f"x creatinine {number}": np.where(sick, rng.normal(8, 2, size), rng.lognormal(0, 0.3, size)).round(1),
            f"x glucose {number}": np.where(sick, rng.normal(500, 90, size), rng.lognormal(4.7, 0.3, size)).round(),
            f"x count {number}": rng.negative_binomial(1, 0.3, size),
            f"x spo2 {number}": rng.normal(96, 3, size).clip(0, 100).round(),
            f"x excess {number}": rng.normal(0, 4, size).round(),
            f"x scale {number}": rng.integers(-1, 2, size),
        }
    table = pd.DataFrame(columns).assign(id=range(size), finding=np.resize(["ill", "well"], size))
    found = ingested(tmp_path, table.to_csv(index=False), features={"numeric": ["x *"]})
    np.testing.assert_array_equal(found.table, table[list(columns)])


def test_a_blood_pressure_is_two_columns(read):
    found = read("BP", ["120/80", "95 / 60 mmHg", "", "110"], whole=True).table
    np.testing.assert_array_equal(
        found[["BP systolic", "BP diastolic"]].T, [[120, 95, np.nan, 110], [80, 60] + [np.nan] * 2]
    )


@pytest.mark.parametrize(
    ("cells", "keys", "levels"),
    [
        (["M", "Male", "female", "F"], {}, "m m f f"),
        (["Yes", "1", "N", "false"], {}, "1 1 n n"),
        (["M", "S", "W", "D", "F", "P"], {}, "m s w d f p"),
        (["DM;HTN", "HTN; DM", "htn|dm", "HTN"], {}, "dm;htn dm;htn dm;htn htn"),
        (["ITU", "icu", "ward", "99"], {"values": {"x": {"itu": "ICU"}}, "missing": ["99"]}, "icu icu ward None"),
    ],
)
def test_spellings_of_one_level(read, cells, keys, levels):
    assert list(map(str, read("x", cells, "categorical", **keys))) == levels.split()


def test_a_class_can_be_whatever_contains_a_finding(tmp_path):
    labels = ["Mass|Pneumonia", "No Finding", "no pneumonia", "Pneumonia;TB", "TB", "edema|mass"]
    classes = {"well": ["No Finding"], "ill": ["*pneumonia*"], "other": ["*TB*", "Mass|Edema"]}
    table = "id,x,finding\n" + "".join(f"p{i},{i},{label}\n" for i, label in enumerate(labels))
    found = ingested(tmp_path, table, features={"numeric": ["x"]}, targets={"t": TARGET | {"classes": classes}})
    assert found.table["x"].tolist() == [0, 1, 4, 5] and found.cases.labels.tolist() == [1, 0, 2, 2]


def test_ages_in_days_are_not_held_to_the_range_of_years(read):
    assert read("age_days", [*range(20, 100, 5), 200, 300])[-2:] == [200, 300]


def test_values_reach_one_half_of_a_blood_pressure(read):
    found = read("bp", ["120/80", "110/70", "low", "130/85"], whole=True, values={"bp*": {"low": "60"}}).table
    assert found["bp systolic"][2] == 60


@pytest.mark.parametrize(
    ("name", "unit", "cells"),
    [
        ("creatinine", "umol/L", [80, 95, 60, 120, 70, 18, 20]),
        ("creatinine", "mg/dL", [0.8, 1.1, 0.9, 2, 1.2, 23.5, 25.1]),
        ("urine creatinine", "mg/dL", [97, 285, 120, 60]),
        ("Mean corpuscular hemoglobin concentration", "g/dL", [33, 34, 31, 35]),
        ("Hb", "g/L", [120, 135, 98, 140, 24, 25]),
    ],
)
def test_naming_the_right_unit_changes_no_value(read, name, unit, cells):
    assert read(name, cells, units={name: unit}) == cells


@pytest.mark.parametrize(
    ("name", "keys", "cell", "value"),
    [
        ("duration", {"units": {"duration": "days"}}, "48h", 2),
        ("duration (days)", {}, "12 H", 0.5),
        ("urine", {"units": {"urine": "mL"}}, "0.012 L", 12),
        ("CRP (mg/L)", {}, "1.2 mg/dL", 12),
        ("AgeMonths", {}, "2 years", 24),
        ("ferritin", {}, ">9999", 9999),
    ],
)
def test_a_cells_own_unit_is_converted_to_the_columns(read, name, keys, cell, value):
    assert read(name, [cell] * 3 + USUAL, **keys)[0] == value


@pytest.mark.parametrize(
    "label", ["no_pneumonia", "NonPneumonia", "Pneumonia, ruled out", "Pneumonia: absent", "No mass, pneumonia or TB"]
)
def test_a_pattern_takes_no_label_that_denies_it(label):
    target = Target(column="x", classes={"well": ["No Finding"], "ill": ["*Pneumonia*"]})
    assert read_leaves(pd.Series([label, "Bronchopneumonia", "No mass|Pneumonia"]), target).tolist() == [
        None,
        "ill",
        "ill",
    ]
