"""XGBoost as a classifier of leaves, which copes with a leaf that its training cases lack."""

from typing import Any

import numpy as np
import xgboost

from cxrfusion.pipeline.arrays import Floats, Ints
from cxrfusion.pipeline.runtime import has_gpu


def boost(
    matrix: Floats, labels: Ints, leaves: int, rounds: int, weights: Floats | None = None, **options: Any
) -> xgboost.Booster:
    objective = {"objective": "multi:softprob", "num_class": leaves} if leaves > 2 else {"objective": "binary:logistic"}
    data = xgboost.QuantileDMatrix(matrix, labels, weight=weights, max_bin=options.get("max_bin"))
    model = xgboost.train(objective | options | {"device": "cuda" if has_gpu() else "cpu"}, data, rounds)
    model.set_param({"device": "cpu"})
    return model


def boosted_probabilities(model: xgboost.Booster, matrix: Floats) -> Floats:
    given = model.inplace_predict(matrix)
    return np.column_stack([1 - given, given]) if given.ndim == 1 else given
