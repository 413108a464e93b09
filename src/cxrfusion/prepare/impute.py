"""Filling a table's holes with tree models, in the main paper's two passes.

The paper fits its imputers class by class, which would hand a test case its own label. These never see
a label. It also imputes, removes outliers and imputes again; here outliers are removed first, so that the
quartiles come from measured values only and each hole is filled once.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xgboost

from cxrfusion.pipeline.arrays import Bools, Floats, Ints
from cxrfusion.pipeline.parameters import Impute
from cxrfusion.pipeline.runtime import has_gpu
from cxrfusion.pipeline.storage import as_array, read_arrays, write_arrays
from cxrfusion.prepare.coding import Coding

_FEWEST_TO_LEARN = 10  # observed values; a column with fewer takes its median or mode
_ALL_UP_TO = 64  # predictors; among more, a column is filled from the few that go with it most closely
_CLOSEST = 32
_MODEL, _CHOSEN = "model", "predictors"


def _closest(matrix: Floats, columns: list[int], dense: Bools) -> dict[int, Ints]:
    """For each of these columns, the dense ones with which its ranks correlate most. A hole counts as the mean."""
    ranks = pd.DataFrame(matrix).rank()
    scores = ((ranks - ranks.mean()) / ranks.std()).fillna(0).to_numpy(np.float32)
    candidates = np.flatnonzero(dense)
    strengths = np.abs(scores[:, columns].T @ scores[:, candidates])
    strengths[np.equal.outer(columns, candidates)] = -1
    best = np.argsort(-strengths, kind="stable")[:, :_CLOSEST]
    return dict(zip(columns, np.sort(candidates[best]), strict=True))


@dataclass(frozen=True)
class Imputer:
    coding: Coding
    bounds: Floats  # (2, columns); values beyond them are outliers
    typical: Floats  # (columns,); the median or mode, for a column without a model
    dense: Bools  # (columns,); filled in the first pass, and the only predictors in both
    models: dict[int, xgboost.Booster]
    chosen: dict[int, Ints]  # a model's predictors, unless they are all the dense columns

    @classmethod
    def fit(cls, coding: Coding, matrix: Floats, settings: Impute, seed: int) -> "Imputer":
        """`matrix` is `coding.encode` of the training patients."""
        bounds = np.full((2, matrix.shape[1]), [[-np.inf], [np.inf]])
        typical = np.zeros(matrix.shape[1], np.float32)
        for index, numeric in enumerate(coding.numeric):
            seen = matrix[~np.isnan(matrix[:, index]), index]
            low, median, high = np.percentile(seen, [25, 50, 75])
            typical[index] = median if numeric else np.bincount(seen.astype(int)).argmax()
            # Where the quartiles meet, the rule would call every other value an outlier.
            if numeric and settings.replace_outliers and high > low:
                bounds[:, index] = (
                    low - settings.outlier_iqr * (high - low),
                    high + settings.outlier_iqr * (high - low),
                )
        imputer = cls(coding, bounds, typical, np.isnan(matrix).mean(axis=0) <= settings.sparse_above, {}, {})

        matrix = imputer._without_outliers(matrix)
        for columns in (imputer.dense, ~imputer.dense):
            seen = (~np.isnan(matrix)).sum(axis=0)
            due = np.flatnonzero(columns & (seen < len(matrix)) & (seen >= _FEWEST_TO_LEARN)).tolist()
            if due and imputer.dense.sum() > _ALL_UP_TO:
                imputer.chosen.update(_closest(matrix, due, imputer.dense))
            for index in due:
                if len(imputer.predictors(index)):
                    imputer.models[index] = imputer._train(matrix, index, settings, seed)
            matrix = imputer._fill(matrix, columns)
        return imputer

    def complete(self, matrix: Floats) -> Floats:
        """The matrix with every hole and outlier filled. Each row's result depends on that row alone."""
        return self._fill(self._fill(self._without_outliers(matrix), self.dense), ~self.dense)

    def outliers(self, matrix: Floats) -> Bools:
        return (matrix < self.bounds[0]) | (matrix > self.bounds[1])

    def predictors(self, column: int) -> np.ndarray:
        if column in self.chosen:
            return self.chosen[column]
        return np.flatnonzero(self.dense & (np.arange(len(self.dense)) != column))

    def _without_outliers(self, matrix: Floats) -> Floats:
        return np.where(self.outliers(matrix), np.nan, matrix)

    def _train(self, matrix: Floats, column: int, settings: Impute, seed: int) -> xgboost.Booster:
        predictors = self.predictors(column)
        counts = {index: len(self.coding.columns[index].levels or ()) for index in (column, *predictors)}
        options: dict[str, Any] = {"max_depth": settings.depth, "max_bin": 64, "seed": seed}
        options["device"] = "cuda" if has_gpu() else "cpu"
        if counts[column]:
            options |= {"objective": "multi:softmax", "num_class": counts[column]}
        if settings.method == "random_forest":
            options |= {
                "num_parallel_tree": settings.trees,
                "eta": 1,
                "subsample": 0.63,
                "colsample_bynode": 0.5,
            }
        else:
            options |= {"eta": settings.learning_rate, "min_child_weight": 1 if counts[column] else 5}
        kinds = ["c" if counts[index] > 2 else "q" for index in predictors]
        seen = ~np.isnan(matrix[:, column])
        data = xgboost.DMatrix(
            matrix[np.ix_(seen, predictors)], matrix[seen, column], feature_types=kinds, enable_categorical=True
        )
        model = xgboost.train(options, data, 1 if settings.method == "random_forest" else settings.trees)
        model.set_param({"device": "cpu"})
        return model

    def _fill(self, matrix: Floats, columns: Bools) -> Floats:
        filled = np.where(np.isnan(matrix) & columns, self.typical, matrix)
        for index, model in self.models.items():
            holes = np.isnan(matrix[:, index])
            if columns[index] and holes.any():
                filled[holes, index] = model.inplace_predict(matrix[np.ix_(holes, self.predictors(index))])
        return filled

    def importance(self) -> Floats:
        """(columns,): each column's mean share of the gain in the models that fill the others."""
        total = np.zeros(len(self.dense))
        for index, model in self.models.items():
            gains = {
                int(key[1:]): float(np.sum(gain)) for key, gain in model.get_score(importance_type="total_gain").items()
            }
            if gains:
                total[self.predictors(index)[list(gains)]] += np.array(list(gains.values())) / sum(gains.values())
        return total / max(len(self.models), 1)

    def save(self, path: Path) -> None:
        models = {f"{_MODEL}{i}": as_array(model.save_raw("ubj")) for i, model in self.models.items()}
        models |= {f"{_CHOSEN}{index}": own for index, own in self.chosen.items()}
        write_arrays(path, {"bounds": self.bounds, "typical": self.typical, "dense": self.dense, **models}.items())

    @classmethod
    def load(cls, path: Path, coding: Coding) -> "Imputer":
        arrays = read_arrays(path)
        models = {
            int(name.removeprefix(_MODEL)): xgboost.Booster(model_file=bytearray(raw.tobytes()))
            for name, raw in arrays.items()
            if name.startswith(_MODEL)
        }
        chosen = {int(name.removeprefix(_CHOSEN)): own for name, own in arrays.items() if name.startswith(_CHOSEN)}
        return cls(coding, arrays["bounds"], arrays["typical"], arrays["dense"], models, chosen)
