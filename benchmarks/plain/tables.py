"""Imputing, reducing and synthesising rows."""

import numpy as np
import pandas as pd
from ctgan import CTGAN
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from cxrfusion.pipeline.parameters import Ctgan, Impute


def coded(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The table in floats, and the names of its categories."""
    categories = list(table.select_dtypes(object))
    codes = {name: table[name].astype("category").cat.codes.replace(-1, np.nan) for name in categories}
    return table.assign(**codes).astype(np.float32), categories


def impute(table: pd.DataFrame, categories: list[str], train: np.ndarray, settings: Impute) -> pd.DataFrame:
    """Two passes of XGBoost, after any outliers were taken out."""
    numbers = table.drop(columns=categories)
    low, high = (numbers.iloc[train].quantile(share) for share in (0.25, 0.75))
    reach = (settings.outlier_iqr * (high - low)).replace(0, np.inf)
    dense = table.columns[table.iloc[train].isna().mean() <= settings.sparse_above]
    if settings.replace_outliers:
        table = table.assign(**numbers.mask((numbers < low - reach) | (numbers > high + reach)))
    options = {"n_estimators": settings.trees, "max_depth": settings.depth, "learning_rate": settings.learning_rate}
    for names in (dense, table.columns.difference(dense)):
        filled = {}
        for name in (each for each in names if table[each].isna().any()):
            others, seen = table[dense.drop(name, errors="ignore")].to_numpy(), train[table[name].iloc[train].notna()]
            values, model = table[name].to_numpy()[seen], XGBRegressor(**options)
            if name in categories:
                (levels, values), model = np.unique(values, return_inverse=True), XGBClassifier(**options)
            holes, filled[name] = table[name].isna().to_numpy(), table[name].to_numpy().copy()
            guesses = model.fit(others[seen], values).predict(others[holes])
            filled[name][holes] = levels[guesses] if name in categories else guesses
        table = table.assign(**filled)
    return table


def projection(rows: pd.DataFrame, categories: list[str]) -> Pipeline:
    logged = make_pipeline(FunctionTransformer(lambda each: np.sign(each) * np.log1p(abs(each))), StandardScaler())
    levels = OneHotEncoder(drop="if_binary", sparse_output=False, handle_unknown="ignore")
    return make_pipeline(make_column_transformer((levels, categories), remainder=logged), PCA("mle")).fit(rows)


def synthetic_rows(
    rows: pd.DataFrame, categories: list[str], labels: np.ndarray, wanted: np.ndarray, settings: Ctgan
) -> pd.DataFrame:
    """The library follows its condition only in part, so rows are drawn in bulk and picked by their label."""
    widths, epochs = (settings.width,) * 2, round(settings.steps / max(len(rows) // settings.batch_size, 1))
    gan = CTGAN(
        settings.noise,
        widths,
        widths,
        generator_lr=settings.learning_rate,
        discriminator_lr=settings.learning_rate,
        batch_size=settings.batch_size,
        epochs=epochs,
        pac=settings.pac,
    )
    gan.set_random_state(0)
    gan.fit(pd.concat([pd.Series(labels, rows.index, name="leaf"), rows], axis=1), ["leaf", *categories])
    drawn = gan.sample(4 * len(wanted) + 100)
    leaves = zip(*np.unique(wanted, return_counts=True), strict=True)
    picked = [drawn[drawn["leaf"] == leaf].sample(count, replace=True, random_state=0) for leaf, count in leaves]
    return pd.concat(picked)[rows.columns]
