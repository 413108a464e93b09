"""The printable model, and the reasons that are given for a prediction."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from projects import first_fold
from scipy.special import expit, logit
from wards import patients, trained

import cxrfusion
from cxrfusion.approaches.clinical.terms import offered
from cxrfusion.cli import main
from cxrfusion.features.embed import zones_of
from cxrfusion.features.extract import extract
from cxrfusion.models.attention import film_maps
from cxrfusion.models.equation import Term
from cxrfusion.models.fitted import FoldModel
from cxrfusion.models.registry import create
from cxrfusion.prepare.coding import Column
from cxrfusion.report.printing import _term_formula

SPREADSHEET = {
    "EXP": np.exp,
    "LN": np.log,
    "MEDIAN": lambda *values: np.median(values),
    "IF": lambda condition, then, otherwise: then if condition else otherwise,
    "ISNUMBER": lambda cell: not isinstance(cell, str),
    "NOT": lambda condition: not condition,
    "TRIM": lambda cell: cell.strip() if isinstance(cell, str) else f"{cell:g}",
    "LOWER": str.lower,
}


def table_of(project, name):
    return pd.read_csv(project.root / f"data/report/tables/{name}.csv", dtype=str, keep_default_na=False)


def in_a_spreadsheet(project, row):
    """The probabilities that the report's formulas give, for a row of cells as they would be typed."""
    cells = {each.cell: row[each.predictor] for each in table_of(project, "spreadsheet").itertuples()}
    cells = {cell: float(text) if re.fullmatch(r"[-\d.]+", text) else text for cell, text in cells.items()}
    page, found = html.unescape((project.root / "data/report/index.html").read_text()), {}
    for cell, meaning, formula in re.findall(r'In (\w+), (.*?):</p>\s*<p class="formula">=(.*?)</p>', page):
        found[meaning] = cells[cell] = eval(formula.replace("=", "=="), SPREADSHEET | cells)
    return {f"p_{key.split(chr(39))[1]}": value for key, value in found.items() if "probability" in key}


def test_the_printed_formula_reproduces_predict_which_needs_only_its_columns(ward):
    used = table_of(ward, "spreadsheet")["predictor"].tolist()
    assert len(used) == 5 and {"ldh", "spo2"} < set(used)
    new = patients(60, 5)[used].astype(str)
    new.iloc[:8, 0], new.loc[9, "ldh"], new.loc[10, "spo2"] = "", "4000", ""
    expected = cxrfusion.load_model(ward.root / "data/models/clinical").predict(new)["p_died"]
    typed = [in_a_spreadsheet(ward, row)["p_died"] for _, row in new.iterrows()]
    np.testing.assert_allclose(typed, expected, atol=1e-5)


def test_so_do_the_formulas_for_several_classes(finished):
    columns = table_of(finished, "spreadsheet")["predictor"].tolist()
    new = pd.read_parquet(finished.layout.table)[columns][:6].astype(object).fillna("").astype(str)
    expected = cxrfusion.load_model(finished.root / "data/models/clinical").predict(new).filter(like="p_")
    typed = pd.DataFrame(in_a_spreadsheet(finished, row) for _, row in new.iterrows())
    np.testing.assert_allclose(typed[expected.columns], expected, atol=2e-5)


def test_the_odds_ratios_are_the_equations_and_hold_the_truth(ward):
    model, ratios = cxrfusion.load_model(ward.root / "data/models/clinical"), table_of(ward, "odds_ratios")
    low_and_high = ratios.query("predictor == 'spo2'").to_dict("records")
    assert len(low_and_high) == 2
    for row in low_and_high:
        pair = patients(1, 0).iloc[[0, 0]].assign(spo2=[row["entry"], row["against"]], id=["a", "b"])
        value, low, high = map(float, re.findall(r"[\d.]+", row["odds ratio"]))
        assert np.exp(-np.diff(logit(model.predict(pair)["p_died"]))[0]) == pytest.approx(value, abs=0.006)
        assert 0.8 * low < np.exp((float(row["against"]) - float(row["entry"])) / 4) < 1.25 * high
    assert table_of(ward, "chosen").set_index("predictor")["folds that chose it"]["ldh"] == "2 of 2"


@pytest.mark.slow
def test_a_curve_is_used_where_it_helps(tmp_path):
    table = patients(1500, 0)
    table["died"] = np.where(
        np.random.default_rng(1).random(1500) < expit(abs(table["weight"] - 75) / 5 - 2.5), "Y", "N"
    )
    project = trained(tmp_path, table, "evaluate", approaches=["clinical"], clinical={"variables": 1})
    found = project.metrics("details")["clinical"]["chosen"]
    assert [each["variables"] for each in found.values()] == [["weight"]] * 2
    curved = project.metrics("summary")["clinical"]["auroc"]
    assert curved > 0.75 and project.set(clinical={"curves": False}).fit().metrics("summary")["clinical"]["auroc"] < 0.6


@pytest.mark.parametrize("approach", ["stack", "clinical"])
def test_the_effects_add_up_to_the_prediction(finished, approach):
    config, known, test = first_fold(finished, approach)
    model = FoldModel.fit(config, known)
    left = np.log(model.learner.probabilities(test)) - sum(model.learner.effects(test).values())
    assert np.ptp(left - left[:, :1], axis=0).max() < 1e-3 < np.ptp(np.log(model.probabilities(test)), axis=0).min()


def test_why_names_the_value_that_moved_a_prediction_most(ward, tmp_path):
    new = patients(3, 1).assign(ldh=[2000, 300, 300], spo2=[93, 85, 93], diabetes="", culture="", smoker="")
    new.to_csv(tmp_path / "new.csv", index=False)
    for approach in ("stack", "clinical", "stack"):  # the file is known again as an earlier prediction
        words = [
            "predict",
            ward.root / "data/models" / approach,
            "--table",
            tmp_path / "new.csv",
            "--out",
            tmp_path / "out.csv",
        ]
        main([*map(str, words), "--why", "2"])
        why = pd.read_csv(tmp_path / "out.csv")["why"]
        assert why[0].startswith("towards died: ldh 2000 (+") and why[1].startswith("towards died: spo2 85 (+")
        assert why.str.count(";").max() == 1
    with pytest.raises(cxrfusion.InputError, match="cannot say which values"):
        cxrfusion.predict(ward.root / "data/models/risk", new, why=3)


def test_stacks_map_finds_a_planted_mark(finished):
    config, known, _ = first_fold(finished, "stack", plain_members=[], size=128)
    config = config.changed(["image"])
    (extractor,) = create(config).extractors()

    def marked(part):
        pixels = part.inputs.pixels(64) // 2
        pixels[part.labels == 3, 2:14, 50:62] = 255
        films = part.inputs.films.of(pixels)
        features = {extractor.key: extract(extractor, films, config.weights)}
        return replace(part, inputs=replace(part.inputs, films=films, features=features, table=None))

    known = replace(known, train=marked(known.train), validation=marked(known.validation), filmless=None)
    own = known.validation.take(np.flatnonzero(known.validation.labels == 3))
    maps = film_maps(FoldModel.fit(config, known), own.inputs, own.labels)
    assert len(zones_of(extractor, config.weights)) == own.inputs.features[extractor.key].shape[1]
    assert maps[:, :32, 32:].sum() / maps.sum() > 0.6


def test_a_skewed_lab_keeps_its_small_values_and_is_offered_as_a_logarithm():
    cells = pd.Series(np.random.default_rng(0).lognormal(-3.5, 2.7, 2000))
    terms = [term for term, _ in offered(Column(name="troponin", levels=None), cells, np.arange(2000), True)]
    assert terms[0].fill == pytest.approx(cells.median(), rel=0.02) and "log" in {term.kind for term in terms}


@pytest.mark.parametrize(("level", "cell"), [("01", 1.0), ("01", "01"), ("true", 1.0), ("true", "TRUE"), ("0", 0.0)])
def test_a_category_counts_when_the_spreadsheet_makes_a_number_of_it(level, cell):
    term = Term(column=Column(name="code", levels=[level]), kind="level", level=level)
    formula = _term_formula(term, "A2").replace("=", "==")
    assert [eval(formula, SPREADSHEET | {"A2": each}) for each in (cell, "", 7.0)] == [True, False, False]
