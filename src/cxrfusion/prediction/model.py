"""A saved model, as Python's users hold it."""

from pathlib import Path
from typing import Any

import pandas as pd

from cxrfusion.features.extractor import Weights
from cxrfusion.models.saved import SavedModel
from cxrfusion.pipeline.layout import TEMPLATE, Layout
from cxrfusion.pipeline.parameters import load_parameters
from cxrfusion.prediction.export import Export, Given, Place
from cxrfusion.prediction.predict import Prediction, score


class Model:
    """An approach's saved model. It keeps its networks between calls."""

    def __init__(self, saved: SavedModel) -> None:
        self.saved = saved

    def __repr__(self) -> str:
        return f"<Model: {self.saved.manifest.origin}>"

    def predict(
        self,
        table: Given | None = None,
        images: Place | None = None,
        *,
        grad_cam: Place | None = None,
        coverage: float = 0.9,
        why: int = 0,
        **files: Any,
    ) -> pd.DataFrame:
        """A row for each case of the table, with a DataFrame's own index. Labels in it are not read.

        The options are those of `cxrfusion.predict`.
        """
        return score(self.saved, Export(table, images, **files), None, coverage, grad_cam, why).rows


def load_model(folder: Place, *, weights: Place | None = None, fold: str | None = None, trusted: bool = False) -> Model:
    """Open a model folder. The options are those of `cxrfusion.predict`."""
    return Model(_open(folder, weights, fold, trusted))


def _open(folder: Place, weights: Place | None, fold: str | None, trusted: bool) -> SavedModel:
    return SavedModel.load(
        Path(folder), Weights(folder=str(Path(weights).absolute()) if weights else None), fold, trusted
    )


def predict(
    model: Place,
    table: Given | None = None,
    images: Place | None = None,
    *,
    weights: Place | None = None,
    grad_cam: Place | None = None,
    coverage: float = 0.9,
    fold: str | None = None,
    trusted: bool = False,
    why: int = 0,
    **files: Any,
) -> Prediction:
    """Score a table of new patients, laid out like the training cohort's, with a model folder.

    `weights` is a folder of pretrained weights, `grad_cam` a folder to write a map for each case into, and `fold`
    one fold model to use instead of the mean of all. `trusted` lets a model with the user's own estimator use classes
    from any package. `why` adds a column with that many of the values that moved each prediction most.

    The other keywords say where the patients are, and how they are read:

    - `measurements` and `join`: the further tables, as files or DataFrames, if they do not lie beside `table`
    - `masks`: a folder of lung masks
    - `dates`, `decimal`, `sheet` and `encoding`: as in a cohort's description
    - `cohort`: instead of all those, a cohort's name or a dict like its description
    - `same_units`: the columns and tests whose unit is right, however far their values lie from the training ones
    """
    saved, defaults = _open(model, weights, fold, trusted), load_parameters(Layout(TEMPLATE).params)
    return score(saved, Export(table, images, **files), defaults, coverage, grad_cam, why)
