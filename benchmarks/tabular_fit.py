"""Fits CatBoost or AutoGluon, untuned and in their own environment. Arguments: the tool, and a folder of folds."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd


def catboost(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    from catboost import CatBoostClassifier

    levels = dict.fromkeys(train.select_dtypes(exclude="number"), "")
    model = CatBoostClassifier(cat_features=list(levels), verbose=0, allow_writing_files=False)
    return model.fit(train.drop(columns="label").fillna(levels), train["label"]).predict_proba(test.fillna(levels))


def autogluon(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    from autogluon.tabular import TabularPredictor

    with tempfile.TemporaryDirectory(dir=".") as folder:
        predictor = TabularPredictor("label", eval_metric="log_loss", path=folder, verbosity=0).fit(train)
        if failed := {"NeuralNetTorch", "NeuralNetFastAI", "CatBoost", "LightGBM"} - set(predictor.model_names()):
            sys.exit(f"AutoGluon did not fit {failed}.")
        return predictor.predict_proba(test).to_numpy()


fit, folder = {"CatBoost": catboost, "AutoGluon": autogluon}[sys.argv[1]], Path(sys.argv[2])
table, folds = pd.read_parquet(folder / "rival.parquet"), json.loads((folder / "folds.json").read_text())
given = [
    fit(table.iloc[fold["train"] + fold["validation"]], table.iloc[fold["test"]].drop(columns="label"))
    for fold in folds
]
np.save(folder / "rival.npy", np.concatenate(given))
