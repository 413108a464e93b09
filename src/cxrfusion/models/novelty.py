"""What the training data looked like, so that prediction can say when an input does not."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from cxrfusion.cohort.tables.declared import FEWEST_VALUES, QUANTILES
from cxrfusion.pipeline.arrays import Bools, Floats
from cxrfusion.prepare.films import Films

_SIDE = 32
_COMPONENTS = 12
_MOST_FILMS = 3000
FEWEST_NEW = 10  # new values, for their median to mean something
_MIDDLE_WIDTH = 3.29  # of a normal's middle 90%, in standard deviations
_MEDIAN_ERROR = 1.25  # a median's standard error, over a mean's


def _thumbnails(films: Films) -> Floats:
    # Equalised after shrinking, or noise would shrink to an even grey, which is close to any mean.
    return Films.of(films.at(_SIDE)).at(_SIDE, equalise=True).reshape(len(films), -1).astype(np.float32) / 255


@dataclass(frozen=True)
class FilmRange:
    """The principal components of the training films, and how far those films lie from and along them."""

    mean: Floats
    axes: Floats
    limits: Floats  # of the distance from the components, and of the distance from the mean

    @classmethod
    def fit(cls, films: Films) -> "FilmRange":
        thumbnails = _thumbnails(films.take(np.random.default_rng(0).permutation(len(films))[:_MOST_FILMS]))
        # Fitted on half, so that the other half shows how far an ordinary new film lies.
        fitted, other = thumbnails[::2], thumbnails[1::2]
        pca = PCA(min(_COMPONENTS, len(fitted) // 2), random_state=0).fit(fitted)
        distances = cls(pca.mean_, pca.components_, np.zeros(2))._distances(other)
        return cls(pca.mean_, pca.components_, 1.1 * np.quantile(distances, 0.98, axis=0))

    def _distances(self, thumbnails: Floats) -> Floats:
        centred = thumbnails - self.mean
        return np.linalg.norm([centred - centred @ self.axes.T @ self.axes, centred], axis=2).T

    def unlike(self, films: Films) -> Bools:
        return np.any(self._distances(_thumbnails(films)) > self.limits, axis=1)


def column_ranges(table: pd.DataFrame) -> dict[str, list[float]]:
    numeric = (cells for _, cells in table.items() if cells.dtype != object and cells.count() >= FEWEST_VALUES)
    return {str(cells.name): cells.quantile(QUANTILES).tolist() for cells in numeric}


def unlike_values(table: pd.DataFrame, ranges: dict[str, list[float]]) -> pd.DataFrame:
    """For each cell of these columns, whether it is far from the training values, as another unit would put it."""
    found = {}
    for name, (lowest, low, high, highest) in ranges.items():
        cells, span = table[name], highest - lowest
        far = (cells > highest + 2 * span) | (cells < max(lowest - 2 * span, lowest / 4 if lowest > 0 else -np.inf))
        # A whole column that has moved shows a smaller change of unit than one value can.
        moved = cells.count() >= FEWEST_NEW and not low <= cells.median() <= high
        found[name] = cells.notna() & (far | moved) & (span > 0)
    return pd.DataFrame(found, index=table.index)


def is_rescaled(cells: pd.Series, quantiles: list[float], centre: float | None) -> bool:
    """Whether a column lies where another unit would put it, and not merely where sicker patients would.

    Either nearly all of it is outside the training range and well away, or it is off centre by a large factor.
    `centre` is the training median, if the model recorded it.
    """
    lowest, low, high, highest = quantiles
    if cells.nunique() < 3 or lowest == highest:
        return False
    lower, median, upper = cells.quantile([0.25, 0.5, 0.75])
    outside = cells.count() >= FEWEST_NEW / 2 and (lower > highest or upper < lowest)
    if min(low, median) <= 0:
        return outside
    shift = abs(np.log(median / (centre or np.sqrt(low * high))))
    # A skewed lab's range spans more than a change of unit, so there the median's own precision decides.
    error = _MEDIAN_ERROR * np.log(high / low) / _MIDDLE_WIDTH / np.sqrt(cells.count())
    is_far = shift > np.log(5) + (2 * error if low <= median <= high else 0)
    return (outside and shift > np.log(1.5)) or (cells.count() >= FEWEST_NEW and is_far)
