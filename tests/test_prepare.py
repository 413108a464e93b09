import cv2
import numpy as np
import pandas as pd
import pytest
from exports import chest
from projects import DEFAULTS, SHARED, needs_shared
from sklearn.decomposition import PCA

from cxrfusion import read_film
from cxrfusion.cohort.tables.ticks import is_ticks
from cxrfusion.pipeline.storage import write_arrays
from cxrfusion.prepare.enhance import enhance
from cxrfusion.prepare.films import Films
from cxrfusion.prepare.images import enhance_all
from cxrfusion.prepare.projection import mle_dimension
from cxrfusion.prepare.ribs import suppress_ribs
from cxrfusion.prepare.tables import TableModel


def fit(table, **changes):
    return TableModel.fit(table, DEFAULTS.impute.model_copy(update=changes), 0)


@pytest.fixture
def labs():
    rng = np.random.default_rng(0)
    a = rng.normal(size=600)
    kind = np.array(["low", "middle", "high"], object)[np.digitize(a, [-0.5, 0.5])]
    return pd.DataFrame({"a": a, "dense": a + rng.normal(0, 0.2, 600), "sparse": 5 - a, "kind": kind})


@pytest.mark.parametrize("method", ["xgboost", "random_forest"])
def test_both_passes_recover_hidden_values(labs, method):
    holed = labs.copy()
    holed.loc[::3, "dense"], holed.loc[labs.index % 6 > 0, "sparse"], holed.loc[::5, "kind"] = np.nan, np.nan, None
    model = fit(holed, method=method)
    assert model.imputer.dense.tolist() == [True, True, False, True]
    filled, truth = model.apply(holed).completed, model.imputer.coding.encode(labs)
    assert np.abs(filled - truth)[::3, 1].mean() < 0.3 and np.abs(filled - truth)[:, 2].mean() < 0.25
    assert (filled == truth)[::5, 3].mean() > 0.9


def test_an_outlier_is_imputed_again_only_if_that_is_switched_on(labs):
    new = labs.head(1).assign(dense=50.0)
    assert (
        abs(
            fit(labs.assign(dense=labs["dense"].mask(labs.index == 9)), replace_outliers=True)
            .apply(new)
            .completed[0, 1]
            - labs["a"][0]
        )
        < 0.5
    )
    assert fit(labs).apply(new).completed[0, 1] == 50


def test_an_unseen_category_is_treated_as_missing_and_a_blank_tick_as_no(labs):
    table = labs.assign(tick=np.where(labs["a"] > 1, "x", None), kind=labs["kind"].mask(labs.index % 9 == 0))
    model = fit(table)
    unseen, missing = (model.apply(table.head(20).assign(kind=each)).completed for each in ("other", None))
    np.testing.assert_array_equal(unseen, missing)
    assert model.apply(table).completed[:, 4].tolist() == (labs["a"] > 1).tolist()


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"y": 30, "n": 3, None: 67}, True),
        ({"y": 1, "n": 2, None: 97}, True),
        ({"y": 20, "yes": 9, "x": 5, "unsure": 1, None: 65}, True),
        ({"ja": 30, "nein": 2, None: 68}, True),
        ({1.0: 30, 0.0: 2, np.nan: 68}, True),
        ({"y": 30, "na": 70}, True),
        ({"y": 30, "n": 60, None: 10}, False),
        ({"y": 30, "n": 70}, False),
        ({"m": 50, "f": 40, None: 10}, False),
        ({"negative": 23, "positive": 1, None: 76}, False),
        ({4.2: 1, np.nan: 99}, False),
        ({1.0: 5, 2.0: 2, 3.0: 1, np.nan: 92}, False),
    ],
)
def test_which_columns_are_ticks(counts, expected):
    assert is_ticks(pd.Series([cell for cell, count in counts.items() for _ in range(count)])) is expected


def test_empty_constant_and_more_columns_than_rows(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 50))).add_prefix("CRP [mg/L] <")
    table = table.mask(table > 1.5).assign(empty=np.nan, constant=1.0)
    fit(table).save(tmp_path)
    imputed = TableModel.load(tmp_path).apply(table)
    components = imputed.projection.components(imputed.completed)
    assert imputed.completed.shape == (20, 50) and 1 <= components.shape[1] < 20 and np.isfinite(components).all()


@pytest.mark.parametrize(("rank", "noise"), [(2, 0.3), (7, 1), (15, 2), (24, 0.1)])
def test_the_mle_dimension_is_scikit_learns(rank, noise):
    rng = np.random.default_rng(rank)
    data = rng.normal(size=(120, rank)) @ rng.normal(size=(rank, 25)) + rng.normal(0, noise, (120, 25))
    assert mle_dimension(PCA().fit(data).explained_variance_, 120) == PCA("mle").fit(data).n_components_


def test_gamma_and_contrast_as_worked_by_hand():
    film = np.repeat(np.uint8([[64, 160]] * 64), 32, axis=1)
    settings = DEFAULTS.images.model_copy(update={"crop": False, "size": 64, "denoise": 0})
    # 64 and 160 become 54.9 and 151.9 under gamma 0.9, and stretch by 1.5 about their mean of 103.4.
    assert np.unique(enhance(film, None, settings).film).tolist() == [31, 176]


def test_the_crop_removes_a_wide_border():
    assert enhance(np.pad(np.uint8(chest(size=200) * 255), 100), None, DEFAULTS.images).area_kept < 0.5


@needs_shared
@pytest.mark.parametrize(("contours", "least"), [("network", 0.88), ("threshold", 0.82)])
def test_the_crop_keeps_the_lungs_and_the_contour_finds_them(contours, least):
    settings = DEFAULTS.images.model_copy(update={"contours": contours, "denoise": 0})
    films = {path.stem: path for path in (SHARED / "cohen/images").iterdir()}
    found = []
    for path in sorted((SHARED / "cohen/masks").iterdir()):
        film = np.uint8(read_film(films[path.stem]) * 255)
        found.append(enhance(film, np.uint8(cv2.resize(read_film(path), film.shape[::-1]) > 0.5), settings))
    assert np.mean([each.lung_kept >= 0.99 for each in found]) >= 0.98
    assert np.mean([each.area_kept for each in found]) < 0.95 and np.mean([each.dice for each in found]) > least


@pytest.mark.parametrize(("masked", "used"), [(1, False), (2, True)])
def test_a_cohorts_masks_are_used_only_if_every_film_has_one(tmp_path, masked, used):
    write_arrays(tmp_path / "films.npz", ((str(i), np.uint8(chest(i) * 255)) for i in range(2)))
    write_arrays(tmp_path / "masks.npz", ((str(i), np.ones((96, 96), np.uint8)) for i in range(masked)))
    enhance_all(tmp_path / "films.npz", tmp_path / "masks.npz", tmp_path / "out", DEFAULTS.images, None)
    assert Films.load(tmp_path / "out").lungs()[0].all() == used


def test_rib_suppression_flattens_ribs():
    down, across = np.mgrid[:224, :224]
    ribs = np.uint8(80 + 40 * ((down - (across - 112) ** 2 / 600) % 24 < 8))
    assert suppress_ribs(ribs, np.ones_like(ribs))[30:-30, 30:-30].std() < 0.6 * ribs.std()


def test_a_wide_tables_column_is_filled_from_its_closest_and_is_stored_so(tmp_path):
    values = np.random.default_rng(0).normal(size=(200, 80))
    values[:, 0] = values[:, 79]
    table = pd.DataFrame(values).add_prefix("x")
    table.iloc[:50, 0] = np.nan
    (model := TableModel.fit(table, DEFAULTS.impute, 0)).save(tmp_path)
    filled = TableModel.load(tmp_path).apply(table).completed
    assert len(model.imputer.predictors(0)) == 32 and np.corrcoef(filled[:50, 0], values[:50, 79])[0, 1] > 0.95
    np.testing.assert_array_equal(filled, model.apply(table).completed)
