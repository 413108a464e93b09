"""Fitting the table's preparation on each fold's training patients, and applying it to all."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cxrfusion.core.parameters import Impute
from cxrfusion.core.runtime import derive_seed, has_gpu, spread
from cxrfusion.core.storage import atomic, write_json
from cxrfusion.prepare.coding import Coding
from cxrfusion.prepare.folds import Fold
from cxrfusion.prepare.impute import Imputer
from cxrfusion.prepare.imputed import CODING, COMPLETED, IMPUTER, PROJECTION
from cxrfusion.prepare.projection import Projection


def _impute_fold(fold: Fold, table: pd.DataFrame, root: Path, settings: Impute, seed: int) -> tuple[dict, pd.Series]:
    coding = Coding.fit(table.iloc[fold.train])
    matrix = coding.encode(table)
    imputer = Imputer.fit(coding, matrix[fold.train], settings, derive_seed(seed, "impute", fold.name))
    completed = imputer.complete(matrix)
    projection = Projection.fit(coding, completed[fold.train], settings)

    folder = root / fold.name
    write_json(folder / CODING, coding.model_dump())
    imputer.save(folder / IMPUTER)
    projection.save(folder / PROJECTION)
    np.save(folder / COMPLETED, completed)
    counts = {
        "columns_empty_or_constant": table.shape[1] - len(coding.columns),
        "columns_in_first_pass": imputer.dense.sum(),
        "columns_in_second_pass": (~imputer.dense).sum(),
        "training_cells_missing": np.isnan(matrix[fold.train]).sum(),
        "training_outliers_replaced": imputer.outliers(matrix[fold.train]).sum(),
        "components": projection.axes.shape[1],
    }
    return counts, pd.Series(imputer.importance(), coding.names)


def impute_folds(table: pd.DataFrame, folds: list[Fold], folder: Path, settings: Impute, seed: int) -> dict[str, Any]:
    """Write a folder for each fold, and return aggregates. No label is passed in, so none can be used."""
    with atomic(folder, folder=True) as scratch:
        work = partial(_impute_fold, table=table, root=scratch, settings=settings, seed=seed)
        counts, shares = zip(*spread(work, folds, "Imputing folds", alone=table.empty or has_gpu()), strict=True)
    importance = pd.concat(shares, axis=1).fillna(0).mean(axis=1).sort_values(ascending=False, kind="stable")
    return {
        "folds": {fold.name: each for fold, each in zip(folds, counts, strict=True)},
        "importance": importance[importance > 0].to_dict(),
    }
