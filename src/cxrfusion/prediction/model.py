"""A saved model, as Python's users hold it."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from cxrfusion.features.extractor import Weights
from cxrfusion.models.saved import SavedModel
from cxrfusion.prediction.intake import Export
from cxrfusion.prediction.predict import Prediction, score

Place = str | Path


class Model:
    """The mean of an approach's fold models. It keeps its networks between calls."""

    def __init__(self, saved: SavedModel) -> None:
        self._saved = saved

    def __repr__(self) -> str:
        return f"<Model: {self._saved.manifest.origin}>"

    def predict(
        self,
        table: pd.DataFrame | Place,
        images: Place | None = None,
        *,
        masks: Place | None = None,
        grad_cam: Place | None = None,
        coverage: float = 0.9,
        dates: str | None = None,
        decimal: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        same_units: Collection[str] = (),
    ) -> pd.DataFrame:
        """A row for each row of the table, with a DataFrame's own index. Labels in it are not read.

        The options are those of `cxrfusion.predict`.
        """
        export = Export(table, images, masks, dates, decimal, sheet, encoding, same_units, labelled=False)
        return score(self._saved, export, coverage, grad_cam).rows


def _open(folder: Place, weights: Place | None, fold: str | None, trusted: bool) -> SavedModel:
    return SavedModel.load(
        Path(folder), Weights(folder=str(Path(weights).absolute()) if weights else None), fold, trusted
    )


def load_model(folder: Place, *, weights: Place | None = None, fold: str | None = None, trusted: bool = False) -> Model:
    """Open a model folder. The options are those of `cxrfusion.predict`."""
    return Model(_open(folder, weights, fold, trusted))


def predict(
    model: Place,
    table: pd.DataFrame | Place,
    images: Place | None = None,
    *,
    masks: Place | None = None,
    weights: Place | None = None,
    grad_cam: Place | None = None,
    coverage: float = 0.9,
    fold: str | None = None,
    dates: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    same_units: Collection[str] = (),
    trusted: bool = False,
) -> Prediction:
    """Score a table of new patients, laid out like the training cohort's, with a model folder.

    `weights` is a folder of pretrained weights, `grad_cam` a folder to write a map for each case into, and `fold`
    one fold model to use instead of the mean of all. `dates`, `decimal`, `sheet` and `encoding` are as in a cohort's
    description. `same_units` names columns whose unit is right, however far their values lie from the training ones.
    `trusted` lets a model with the user's own estimator use classes from any package.
    """
    export = Export(table, images, masks, dates, decimal, sheet, encoding, same_units, labelled=True)
    return score(_open(model, weights, fold, trusted), export, coverage, grad_cam)
