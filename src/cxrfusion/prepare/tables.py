"""Fitting the table's preparation on each fold's training patients, and applying it to all."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from cxrfusion.pipeline.parameters import Impute
from cxrfusion.pipeline.runtime import derive_seed
from cxrfusion.pipeline.storage import atomic, write_json, write_text
from cxrfusion.pipeline.workers import spread
from cxrfusion.prepare.coding import Coding
from cxrfusion.prepare.folds import Fold
from cxrfusion.prepare.impute import Imputer
from cxrfusion.prepare.imputed import (
    CODING,
    COMPLETED,
    IMPUTER,
    PROJECTION,
    Filling,
    Imputation,
    Imputed,
    load_projection,
)
from cxrfusion.prepare.projection import Projection


@dataclass(frozen=True)
class TableModel:
    """All that turns an ingested row into a model's input, in training and in prediction alike."""

    imputer: Imputer
    projection: Projection

    @classmethod
    def fit(cls, table: pd.DataFrame, settings: Impute, seed: int) -> "TableModel":
        coding = Coding.fit(table)
        matrix = coding.encode(table)
        imputer = Imputer.fit(coding, matrix, settings, seed)
        return cls(imputer, Projection.fit(coding, imputer.complete(matrix), settings))

    def apply(self, table: pd.DataFrame) -> Imputed:
        return Imputed(self.projection, self.imputer.complete(self.imputer.coding.encode(table)))

    def save(self, folder: Path) -> None:
        write_json(folder / CODING, self.imputer.coding.model_dump())
        self.imputer.save(folder / IMPUTER)
        self.projection.save(folder / PROJECTION)

    @classmethod
    def load(cls, folder: Path) -> "TableModel":
        projection = load_projection(folder)
        return cls(Imputer.load(folder / IMPUTER, projection.coding), projection)


def _impute_fold(fold: Fold, table: pd.DataFrame, root: Path, settings: Impute, seed: int) -> tuple[Filling, pd.Series]:
    model = TableModel.fit(table.iloc[fold.train], settings, derive_seed(seed, "impute", fold.name))
    model.save(root / fold.name)
    np.save(root / fold.name / COMPLETED, model.apply(table).completed)
    imputer, projection, coding = model.imputer, model.projection, model.imputer.coding
    matrix = coding.encode(table.iloc[fold.train])
    counts = Filling(
        columns_empty_or_constant=table.shape[1] - len(coding.columns),
        columns_in_first_pass=imputer.dense.sum(),
        columns_in_second_pass=(~imputer.dense).sum(),
        training_cells_missing=np.isnan(matrix).sum(),
        training_outliers_replaced=imputer.outliers(matrix).sum(),
        components=projection.axes.shape[1],
    )
    return counts, pd.Series(imputer.importance(), coding.names)


def impute_folds(table: pd.DataFrame, folds: list[Fold], folder: Path, settings: Impute, seed: int) -> Imputation:
    """Write a folder for each fold, and return aggregates. No label is passed in, so none can be used."""
    with atomic(folder, folder=True) as scratch:
        if not folds:  # DVC warns of an empty folder
            write_text(scratch / "none.txt", "No approach in this run takes an imputed table.\n")
            return Imputation(folds={}, importance={})
        work = partial(_impute_fold, table=table, root=scratch, settings=settings, seed=seed)
        counts, shares = zip(*spread(work, folds, "Imputing folds", table.empty, accelerated=True), strict=True)
    importance = pd.concat(shares, axis=1).fillna(0).mean(axis=1).sort_values(ascending=False, kind="stable")
    return Imputation(
        folds={fold.name: each for fold, each in zip(folds, counts, strict=True)},
        importance=importance[importance > 0].to_dict(),
    )
